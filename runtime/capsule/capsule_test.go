package capsule_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/capsule"
)

// run gives each result as its output, and then its value or its fault.
func run(t *testing.T, workspace string, limit time.Duration, code ...string) (got []string, record Record) {
	t.Helper()
	record = Run(t, Once(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		results, err := capsule.Run(ctx, code...)
		for _, result := range results {
			if got = append(got, result.Stdout+string(result.Value)); !result.OK {
				got[len(got)-1] += result.Error.Kind + ": " + result.Error.Message
			}
		}
		return err
	}), runtime.Options{Workspace: workspace})
	Check(t, record.Err)
	return got, record
}

func check(t *testing.T, workspace string, cases [][2]string) {
	t.Helper()
	var code []string
	for _, c := range cases {
		code = append(code, c[0])
	}
	got, _ := run(t, workspace, time.Minute, code...)
	for i, c := range cases {
		if !strings.HasPrefix(got[i], c[1]) {
			t.Errorf("%s\ngave  %.300s\nwants %s", c[0], got[i], c[1])
		}
	}
}

func TestCodeGivesItsLastValueOrItsFault(t *testing.T) {
	t.Parallel()
	check(t, ".", [][2]string{
		{`console.log("adding"); const n: number = await Promise.resolve(2); n + 3 // five`, "adding\n5"},
		{"({ a: 1,\n b: [2] })", `{"a":1,"b":[2]}`},
		{`if (true) return "early"`, `"early"`},
		{`"only a string"`, `"only a string"`},
		{`console.log("so far"); null.x`, "so far\nexception: TypeError"},
		{"\nconst = 1", "exception: SyntaxError: Expected identifier but found \"=\", on line 2"},
		{`import fs from "fs"`, "exception: SyntaxError: the capsule has nothing to import"},
		{`await new Promise(() => {})`, "exception: the code awaits a promise"},
		{`const f = () => f() + 1; f()`, "exception: RangeError: Maximum call stack"},
		{`const a = []; a.join = a.toString; String(a)`, "exception: the capsule crashed: stack overflow"},
		{`const all = []; for (;;) all.push(new ArrayBuffer(1 << 26))`, "exception: the run was stopped at its memory limit"},
		{`Object.keys(globalThis)`, `["console","files"]`},
	})
}

func TestCodeReadsOnlyTheWorkspace(t *testing.T) {
	t.Parallel()
	dir := Files(t, map[string]string{
		"outside.txt": "secret", "work/.env": "secret", "work/.git/config": "secret", "work/notes/a.txt": "\uFEFFone\r\nTwo secrets\r\n",
	})
	workspace := filepath.Join(dir, "work")
	for link, to := range map[string]string{"out": "../outside.txt", "up": dir, "env": ".env", "git": ".git", "fine": "notes/a.txt"} {
		Check(t, os.Symlink(to, filepath.Join(workspace, link)))
	}
	Check(t, syscall.Mkfifo(filepath.Join(workspace, "pipe"), 0o600))
	check(t, workspace, [][2]string{
		{`files.list()`, `["env","fine","git","notes/","out","pipe","up"]`},
		{`files.read("fine").slice(0, 3)`, `"one"`},
		{`files.search("SECRET")`, `[{"path":"notes/a.txt","line":2,"text":"Two secrets"}]`},
		{`files.search(/^o.e$/, "notes").length`, `1`},
		{`const tries = ["../outside.txt", "` + dir + `/outside.txt", ".env", "notes/../.env", ".git/config", "out", "up/outside.txt", "env", "git/config", "pipe"]
		  tries.filter(path => [files.read, files.list, p => files.search("", p)].some(call => { try { call(path); return true } catch {} }))`, `[]`},
		{`["..", "up", "git", ".git"].filter(path => { try { files.list(path); return true } catch {} })`, `[]`},
	})
}

func TestOutputIsCutAndMarked(t *testing.T) {
	t.Parallel()
	got, record := run(t, ".", time.Minute, `for (let i = 0; i < 1000; i++) console.log("é".repeat(99))`, `"x".repeat(1e6)`)
	for _, text := range append(got, record.Find("action:result")[0].Text()) {
		Holds(t, text[len(text)-100:], "[cut")
		Equal(t, len([]rune(text))/100, 400)
	}
}

func TestALimitKillsABusyLoop(t *testing.T) {
	t.Parallel()
	got, record := run(t, ".", 300*time.Millisecond, `while (true) {}`)
	Holds(t, got, "timeout: ")
	Equal(t, record.Lines("capsule", "run:c"), []string{"capsule:start", "capsule:failed CAPSULE_TIMEOUT", "run:complete"})
}
