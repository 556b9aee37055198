package sessionlog_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// startEcho runs a brain that says each message back, and has it answer a first one.
func startEcho(t *testing.T) *Rig {
	rig := Start(t, Brain(func(ctx context.Context, tick *runtime.Tick) error {
		tick.Stop()
		return runtime.Say(ctx, tick.Text())
	}), plainOptions)
	rig.Converse("before")
	return rig
}

func awaitTrouble(t *testing.T, reader *sessionlog.Reader, words string) {
	t.Helper()
	Eventually(t, "word that "+words, func() bool {
		info, _ := reader.Info()
		return info.Status == sessionlog.Live && strings.Contains(info.Trouble, words)
	})
}

// asIfKilled copies a live session's files, and returns what is recovered from them.
func asIfKilled(t *testing.T, path string) (Record, sessionlog.Info) {
	c := corpse{db: read(t, path), spool: read(t, path+"-spool")}
	c.wal, _ = os.ReadFile(path + "-wal")
	return c.recovered(t, c.spool)
}

func TestASpoolThatIsTakenAwayIsSaidAndMadeAgain(t *testing.T) {
	for words, damage := range map[string]func(spool string) error{
		"was deleted or moved": os.Remove,
		// Writing to the mapping is then a SIGBUS, as on a full copy-on-write filesystem.
		"could not be written to": func(spool string) error { return os.Truncate(spool, 0) },
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			rig := startEcho(t)
			path := rig.Log.Path()
			Eventually(t, "an idle log", rig.Log.IsIdle)
			Check(t, damage(path+"-spool"))
			rig.Converse("after")
			awaitTrouble(t, rig.Reader, words)
			other, _ := Open(t, path)
			awaitTrouble(t, other, words)

			release := holdLock(t, path)
			Check(t, rig.Send(t.Context(), "uncommitted"))
			killed, _ := asIfKilled(t, path)
			Holds(t, killed.Lines("stimulus"), "uncommitted")
			release()

			rig.Await("output:text uncommitted", 1)
			Holds(t, rig.Log.Close(), words)
			Equal(t, Read(t, path).Lines("output", "log:gap"), []string{"output:text before", "output:text after", "output:text uncommitted"})
		})
	}
}

func TestEventsThatACutTakesFromALiveSpoolAreCounted(t *testing.T) {
	t.Parallel()
	rig := startEcho(t)
	Eventually(t, "an idle log", rig.Log.IsIdle)
	release := holdLock(t, rig.Log.Path())
	for range 5 {
		rig.Host.Log("doomed", false)
	}
	// A cut takes a moment, in which the writer may see the new size and still save the events.
	spool, err := os.OpenFile(rig.Log.Path()+"-spool", os.O_WRONLY, 0)
	Check(t, err)
	_, err = spool.WriteAt(make([]byte, 64<<10), spoolHeader)
	Check(t, err)
	Check(t, spool.Truncate(spoolHeader))
	Check(t, spool.Close())
	release()
	rig.Await("log:gap", 1)
	Holds(t, rig.Log.Close(), "cost it 5 events")
}

func TestADatabaseThatIsTakenAwayIsSaid(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(path string) error
		words  string
	}{
		"deleted":        {os.Remove, ".db was deleted, moved or replaced"},
		"moved":          {func(path string) error { return os.Rename(path, path+".old") }, ".db was deleted, moved or replaced"},
		"folder deleted": {func(path string) error { return os.RemoveAll(filepath.Dir(path)) }, ".db was deleted, moved or replaced"},
		"wal deleted":    {func(path string) error { return os.Remove(path + "-wal") }, "-wal was deleted, moved or replaced"},
		"wal emptied":    {func(path string) error { return os.Truncate(path+"-wal", 0) }, "something else has written"},
		"emptied":        {func(path string) error { return os.Truncate(path, 0) }, "something else has written"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := startEcho(t)
			Eventually(t, "an idle log", rig.Log.IsIdle)
			Check(t, c.damage(rig.Log.Path()))
			Eventually(t, "word of it", func() bool {
				info, err := rig.Reader.Info()
				return err != nil || strings.Contains(info.Trouble, c.words)
			})
			Holds(t, rig.Log.Close(), c.words)
		})
	}
}

func TestNothingIsLostWithTheWriteAheadLog(t *testing.T) {
	t.Parallel()
	rig := startEcho(t)
	Check(t, os.Remove(rig.Log.Path()+"-wal"))
	rig.Converse("after")
	Eventually(t, "an idle log", rig.Log.IsIdle)
	killed, info := asIfKilled(t, rig.Log.Path())
	Equal(t, killed.Lines("output"), []string{"output:text before", "output:text after"})
	Equal(t, info.Loss, "")
}

func TestEventsThatAnotherProgramDeletesAreCounted(t *testing.T) {
	t.Parallel()
	rig := startEcho(t)
	_, err := openSQL(t, rig.Log.Path()).Exec("DELETE FROM log WHERE seq IN (4, 6)")
	Check(t, err)
	Holds(t, rig.Log.Close(), "has taken 2 events out")
	Equal(t, gapsIn(t, Read(t, rig.Log.Path())), gap{Events: 2, Reason: "deleted"})
}

func TestAnotherProgramThatHarmsNothingIsNoTrouble(t *testing.T) {
	t.Parallel()
	rig := startEcho(t)
	_, err := openSQL(t, rig.Log.Path()).Exec("CREATE INDEX mine ON log (tick); PRAGMA wal_checkpoint(TRUNCATE)")
	Check(t, err)
	rig.Converse("after")
	Check(t, rig.Stop().Err)
}

func TestAnIndexThatIsCutWhileIdleKillsNothing(t *testing.T) {
	t.Parallel()
	rig := startEcho(t)
	Eventually(t, "an idle log", rig.Log.IsIdle)
	Check(t, os.Truncate(rig.Log.Path()+"-shm", 0))
	rig.Host.Log("after", false)
	Holds(t, rig.Log.Close(), "-shm was cut short")
	Equal(t, Read(t, rig.Log.Path()).Lines("output", "log"), []string{"output:text before", "log:info after"})
}

func TestASpoolThatItsWriterLeftSaysThatMoreMayBeLost(t *testing.T) {
	c := newCorpse(t)
	got, info := c.recovered(t, append(c.spool, 0))
	Equal(t, got.Events[:len(c.events)], c.events)
	Holds(t, info.Loss, "may be lost")
}

func TestAFaultLosesNothingThatCanStillBeRead(t *testing.T) {
	t.Parallel()
	rig := startEcho(t)
	path := rig.Log.Path()
	Eventually(t, "an idle log", rig.Log.IsIdle)
	spool, err := os.OpenFile(path+"-spool", os.O_RDWR, 0)
	Check(t, err)
	defer spool.Close()
	release := holdLock(t, path)
	rig.Host.Log("waiting", false)
	// With the mutex held between the cut and the write, the drain cannot mend the spool first.
	journal := rig.Log.Journal()
	journal.Mutex().Lock()
	Check(t, spool.Truncate(spoolHeader+int64(os.Getpagesize())))
	long := event.Event{Label: event.Label{Type: "cognet:long"}, Ref: event.None, Extra: fmt.Appendf(nil, `{"value":%q}`, strings.Repeat("x", 100_000))}
	journal.Append(long, 0)
	_, killed := asIfKilled(t, path)
	journal.Mutex().Unlock()
	release()

	Holds(t, killed.Loss, "may be lost")
	Holds(t, rig.Log.Close(), "could not be written to")
	record := Read(t, path)
	Equal(t, record.Lines("log"), []string{"log:info waiting"})
	Equal(t, countOf(record, "cognet:long"), 1)
}

func TestAWriterWhoseSessionIsResumedElsewhereStopsAndSaysSo(t *testing.T) {
	t.Parallel()
	rig := startEcho(t)
	_, err := openSQL(t, rig.Log.Path()).Exec("UPDATE session SET opened_ns = opened_ns + 1") // as a resume does
	Check(t, err)
	rig.Host.Log("unheard", false)
	awaitTrouble(t, rig.Reader, "another process has resumed")
	Holds(t, rig.Log.Close(), "another process has resumed")
}
