package cli_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

func TestNothingIsLostWhenTheProcessDies(t *testing.T) {
	u := newUser(t)
	u.stunts = true
	deaths, _ := strconv.Atoi(os.Getenv("BRAINFLAME_TEST_DEATHS"))
	spans := 0
	for seed := range max(deaths, 8) {
		p := u.start("", "run", "test", "-m", fmt.Sprint("die ", seed))
		p.status()
		returned := strings.Count(p.stderr.String(), "\x01")

		// Two recover it at once.
		id := strings.Fields(p.stderr.String())[1]
		first, second := u.start("", "stats", id, "--json"), u.start("", "stats", id, "--json")
		Equal(t, []int{first.status(), second.status()}, []int{0, 0})
		Equal(t, first.stdout.String()+first.stderr.String(), second.stdout.String())

		record := u.last()
		Check(t, event.Validate(record.Events))
		if logged := len(record.Find("system:complete")); logged != returned && logged != returned+1 {
			t.Errorf("seed %d: %d calls had returned, and the log has %d", seed, returned, logged)
		}
		_, trace := Open(t, record.Path)
		Equal(t, fmt.Sprint(u.sessions()[0].Status, " ", trace.Open()[2].Name, " ", trace.Open()[2].Outcome), "died mortal unfinished")
		if spans += returned; seed > 0 {
			u.run(0, "rm", id)
		}
	}
	t.Logf("%d deaths, %d spans", max(deaths, 8), spans)

	u.run(0, "run", "--resume", "last", "-m", "again")
	Check(t, event.Validate(u.last().Events))
	Holds(t, u.out("show", "last", "--wake", "2"), "✓ wake 2")
	Holds(t, u.out("stats", "last"), "mortal")
	files, _ := filepath.Glob(filepath.Join(u.data(), "sessions", "*"))
	Equal(t, []any{u.sessions()[0].Status, len(files)}, []any{"closed", 1})
}

func TestAFullDiskIsSaidAndStallsNothing(t *testing.T) {
	u := newUser(t)
	u.stunts = true
	stdout, stderr := u.run(1, "run", "test", "-m", "fill", "-m", "next")
	Holds(t, stdout+stderr, "still thinking", "✓ wake 2 complete", "the log is failing")
	// With room again, even what could not be committed is there.
	Equal(t, len(u.last().Find("log:info")), 40)

	s := u.show("run", "test", "-m", "fill")
	s.press("", "the log is failing")
	s.Type(ctrlC)
	s.ends(1)
}

func TestARunWhoseSessionIsDeletedSaysSo(t *testing.T) {
	u := newUser(t)
	p, stdin := u.converse("run", "faulty")
	u.await("load:complete", 1)
	Check(t, os.RemoveAll(u.data()))
	_, err := io.WriteString(stdin, "caught\n")
	Check(t, errors.Join(err, stdin.Close()))
	Equal(t, p.status(), 1)
	Holds(t, &p.stderr, "✓ wake 1 complete", "the log is lost", "was deleted")

	s := u.show("run", "faulty")
	s.press("", "ready")
	Check(t, os.RemoveAll(u.data()))
	s.press("caught"+enter, "the log is lost", "wake 1 ✓ complete")
	s.Type(ctrlC)
	s.ends(1)
}
