package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

const module = "github.com/brainflame/brainflame/"

func list(t *testing.T, format string) map[string][]string {
	output, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+format+` " "}}`, "./...").Output()
	Check(t, err)
	packages := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, "./")) {
		packages[strings.Fields(line)[0]] = strings.Fields(line)[1:]
	}
	return packages
}

const heavy = `charmbracelet|goja|esbuild|^net/http$|grpc`

// mustNotLink goes by all that a package brings into a program, through any other.
// docs/architecture.md gives the reasons.
var mustNotLink = map[string]string{
	"./runtime/event":    `\.`,
	"./runtime":          heavy + `|sql|^\./(flame|sessionlog)`,
	"./sessionlog":       heavy + `|^\./runtime$`,
	"./flame":            heavy + `|sql|^\./(runtime$|sessionlog)`,
	"./flame/export":     `charmbracelet|goja|sqlite|grpc|^\./(runtime$|sessionlog)`,
	"./sessionlog/jsonl": heavy,
	"./runtime/script":   `charmbracelet|sqlite`,
	"./tui":              `goja|esbuild|^net/http$|grpc|otel|otlp|^\./(runtime$|cli|flame/export)`,
	"./brains":           `charmbracelet|sqlite|^\./(flame|sessionlog|tui|cli)`,
}

// mustNotName is for what a package may link, but only through the one whose job it is.
var mustNotName = map[string]string{"./brains": `internal`, "./tui": `sql`, "./cli": `sql|bubbletea`}

func forbid(t *testing.T, packages map[string][]string, name, forbidden string) {
	t.Helper()
	used, ok := packages[name]
	if !ok {
		t.Errorf("there is no package %s", name)
	}
	for _, other := range used {
		standard := strings.HasPrefix(other, "vendor/") || strings.HasPrefix(other, "crypto/")
		if !standard && regexp.MustCompile(forbidden).MatchString(other) {
			t.Errorf("%s must not use %s", name, other)
		}
	}
}

func TestPackagesKeepToTheirPlaces(t *testing.T) {
	linked := list(t, "Deps")
	for name, forbidden := range mustNotLink {
		forbid(t, linked, name, forbidden)
	}
	for name := range linked {
		if strings.HasPrefix(name, "./internal/") && !strings.HasPrefix(name, "./internal/testkit") {
			forbid(t, linked, name, `^\./(runtime$|runtime/[^e]|runtime/engine|sessionlog|flame|tui|cli)`)
		}
	}
	named := list(t, "Imports")
	for name, forbidden := range mustNotName {
		forbid(t, named, name, forbidden)
	}
}
