package cli_test

import (
	"database/sql"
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
	Eventually(t, "word of it while the run goes on", func() bool { return strings.Contains(p.stderr.String(), "the log is lost") })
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

// holdLock takes the latest session's write lock, as another program might.
func (u *user) holdLock() (release func()) {
	db, err := sql.Open("sqlite3", u.last().Path+"?_txlock=immediate")
	Check(u.t, err)
	lock, err := db.Begin()
	Check(u.t, err)
	return func() { Check(u.t, errors.Join(lock.Rollback(), db.Close())) }
}

// floodUnderLock has a brain emit that many megabytes while nothing can be committed.
func (u *user) floodUnderLock(megabytes string) (p *process, stdin io.Closer, release func()) {
	u.write("floods.ts", `loop(async ({ stop }) => {
		for (let i = 0; i < `+megabytes+`; i++) kernel.emit("cognet:big", { value: "x".repeat(1e6) })
		await kernel.output("cognet:output:text", { content: "done" })
		stop()
	})`)
	p, pipe := u.converse("run", "floods.ts")
	u.await("load:complete", 1)
	release = u.holdLock()
	_, err := io.WriteString(pipe, "go\n")
	Check(u.t, err)
	Eventually(u.t, "the flood", func() bool { return p.stdout.String() != "" })
	return p, pipe, release
}

func TestARunThatShedsSaysHowMuch(t *testing.T) {
	u := newUser(t)
	p, stdin, release := u.floodUnderLock("30")
	release()
	Check(t, stdin.Close())
	Equal(t, p.status(), 0)
	Holds(t, &p.stderr, "shed 5 events")
	Holds(t, u.out("stats", "last"), "5 shed")
}

func TestWhoeverOpensADamagedSessionIsTold(t *testing.T) {
	u := newUser(t)
	p, _, release := u.floodUnderLock("2")
	spools, _ := filepath.Glob(filepath.Join(u.data(), "sessions", "*-spool"))
	Check(t, p.Process.Kill())
	p.status()
	release()
	spool, err := os.OpenFile(spools[0], os.O_WRONLY, 0)
	Check(t, err)
	_, err = spool.WriteAt([]byte("y"), 500_000)
	Check(t, errors.Join(err, spool.Close()))

	for _, command := range []string{"show", "stats", "events"} {
		_, stderr := u.run(0, command, "last")
		Holds(t, stderr, "damage to its files has cost it 1 event")
	}
	Equal(t, u.last().Lines("log:gap", "output"), []string{"log:gap", "output:text done"})
	u.show("open", "last").press("", "This session is not whole", "1 event")
}
