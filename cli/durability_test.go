package cli_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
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

func TestPeerAFullCopyOnWriteDiskKillsNothing(t *testing.T) {
	disk := optIn(t, "BRAINFLAME_TEST_SMALL_DISK")
	u := newUser(t)
	var err error
	u.dir, err = os.MkdirTemp(disk, "")
	Check(t, err)
	defer os.RemoveAll(u.dir)
	s := u.show("run", "flock")
	s.press("", "Timeline", "p50")

	filler, err := os.Create(filepath.Join(u.dir, "filler"))
	Check(t, err)
	defer filler.Close()
	Eventually(t, "word of the full disk", func() bool {
		for err = nil; err == nil; {
			_, err = filler.Write(make([]byte, 4096))
		}
		syscall.Sync() // after which each mapped page needs a new block
		return strings.Contains(s.Text(), "✗ the log")
	})
	Check(t, filler.Truncate(0))
	syscall.Sync()
	before := len(u.last().Events)
	Eventually(t, "commits again", func() bool { return len(u.last().Events) > before+5000 })
	s.Type(ctrlC)
	_, err = s.Wait()
	Check(t, err)
	Check(t, event.Validate(u.last().Events))
	Equal(t, u.last().Lines("log:gap", "unload:c"), []string{"unload:complete"})
}
