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

// docs/architecture.md gives the reasons.
func TestPackagesKeepToTheirPlaces(t *testing.T) {
	const heavy = `charmbracelet|goja|esbuild|^net/http$|grpc`
	for format, rules := range map[string]map[string]string{
		"Deps": {
			"./runtime/event":    `\.`,
			"./runtime":          heavy + `|sql|^\./(flame|sessionlog)`,
			"./sessionlog":       heavy + `|^\./runtime$`,
			"./flame":            heavy + `|sql|^\./(runtime$|sessionlog)`,
			"./flame/export":     `charmbracelet|sqlite|^\./(runtime$|sessionlog)`,
			"./sessionlog/jsonl": heavy,
			"./runtime/script":   `charmbracelet|sqlite`,
		},
		"Imports": {"./brains": `internal|^\./(flame|sessionlog|tui|cli)`, "./tui": `sql|^\./runtime$`, "./cli": `sql|bubbletea`},
	} {
		packages := list(t, format)
		for name, forbidden := range rules {
			Equal(t, len(packages[name]) > 0, true)
			for _, imported := range packages[name] {
				if regexp.MustCompile(forbidden).MatchString(imported) && !strings.HasPrefix(imported, "vendor/") && !strings.HasPrefix(imported, "crypto/") {
					t.Errorf("%s must not import %s", name, imported)
				}
			}
		}
	}
}
