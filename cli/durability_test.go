package cli_test

import (
	"errors"
	"io"
	"os"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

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
