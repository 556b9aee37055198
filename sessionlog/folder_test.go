package sessionlog_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

func read(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	Check(t, err)
	return data
}

func TestBadFilesAreNamedLeftAloneAndHideNothing(t *testing.T) {
	dir := t.TempDir()
	good := read(t, Store(t, dir, Ticks{Count: 500, PerWake: 500}.Events))
	bad := map[string]struct {
		data     []byte
		sql, why string
	}{
		"empty":   {nil, "", "not a brainflame session"},
		"text":    {[]byte("dear diary, this is no database at all"), "", "not a brainflame session"},
		"foreign": {nil, "CREATE TABLE photos (id)", "not a brainflame session"},
		"newer":   {good, "PRAGMA user_version = 99", "format version 99"},
		"cut":     {good[:len(good)/2], "", "damaged or cut short"},
		"corrupt": {append(good[:4096:4096], bytes.Repeat([]byte{0xa5}, len(good)-4096)...), "", "damaged"},
	}
	for name, file := range bad {
		path := filepath.Join(dir, "sessions", name+".db")
		Check(t, os.WriteFile(path, file.data, 0o600))
		if file.sql != "" {
			_, err := openSQL(t, path).Exec(file.sql)
			Check(t, err)
		}
		before := read(t, path)
		_, err := sessionlog.Open(path)
		Holds(t, err, name+".db", file.why)
		_, err = sessionlog.Resume(dir, path, sessionlog.Options{})
		Holds(t, err, file.why)
		Equal(t, bytes.Equal(read(t, path), before), true)
	}
	sessions, unreadable, err := sessionlog.List(dir)
	Check(t, err)
	files, _ := os.ReadDir(filepath.Join(dir, "sessions"))
	Equal(t, []int{len(sessions), len(unreadable), len(files)}, []int{1, len(bad), len(bad) + 1})
}

func TestAClosedSessionIsOnePrivateFileThatOpensAnywhere(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new data?#%20é")
	log, err := sessionlog.Create(dir, "test", sessionlog.Options{})
	Check(t, err)
	rig := StartOn(t, log, ticking(3, quiet), runtime.Options{}, "go")
	record := rig.Wait()
	Check(t, rig.Reader.Close())
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(dir), "*", "sessions", "*"))
	Equal(t, len(files), 1)
	for _, path := range []string{dir, record.Path} {
		stat, err := os.Stat(path)
		Check(t, err)
		Equal(t, stat.Mode().Perm()&0o077, 0)
	}

	locked := t.TempDir()
	copied := filepath.Join(locked, "copy.db")
	Check(t, errors.Join(os.WriteFile(copied, read(t, record.Path), 0o444), os.Chmod(locked, 0o555)))
	defer os.Chmod(locked, 0o755)
	Equal(t, Read(t, copied).Events, record.Events)
	files, _ = filepath.Glob(filepath.Join(locked, "*"))
	Equal(t, files, []string{copied})
}

func TestALiveSessionCannotBeResumedOrRemoved(t *testing.T) {
	log := create(t, sessionlog.Options{})
	dir := filepath.Dir(filepath.Dir(log.Path()))
	_, err := sessionlog.Resume(dir, log.Path(), sessionlog.Options{})
	Equal(t, []bool{errors.Is(err, sessionlog.ErrLive), errors.Is(sessionlog.Remove(dir, log.Path()), sessionlog.ErrLive)}, []bool{true, true})
	Check(t, errors.Join(log.Close(), sessionlog.Remove(dir, log.Path())))
}

func TestOfManyWhoResumeAtOnceOneWins(t *testing.T) {
	log := create(t, sessionlog.Options{})
	Check(t, log.Close())
	for range 10 {
		winners := make(chan *sessionlog.Writer, 4)
		var rivals sync.WaitGroup
		for range cap(winners) {
			rivals.Go(func() {
				resumed, err := sessionlog.Resume(t.TempDir(), log.Path(), sessionlog.SmallRing)
				if err == nil {
					winners <- resumed
				} else if !errors.Is(err, sessionlog.ErrLive) {
					t.Error(err)
				}
			})
		}
		rivals.Wait()
		if len(winners) != 1 {
			t.Fatalf("%d of them got the session", len(winners))
		}
		Check(t, (<-winners).Close())
	}
}

func namesIn(t *testing.T, folder string) (names []string) {
	entries, err := os.ReadDir(folder)
	Check(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAnImportHasNoFileUntilItIsWhole(t *testing.T) {
	dir := t.TempDir()
	Store(t, dir, func(yield func(event.Event, error) bool) {
		Ticks{Count: 10, PerWake: 10}.Events(yield)
		Equal(t, namesIn(t, filepath.Join(dir, "sessions")), nil)
	})
	Equal(t, len(namesIn(t, filepath.Join(dir, "sessions"))), 1)
}

func TestWhatAKilledStartLeavesIsSweptUp(t *testing.T) {
	dir := Files(t, map[string]string{
		"sessions/.draft-dead":     "half a session",
		"sessions/.draft-at-work":  "half a session",
		"sessions/unborn.db-spool": string(make([]byte, 4096)),
		"sessions/moved.db-spool":  strings.Repeat("events", 100),
	})
	atWork, err := os.Open(filepath.Join(dir, "sessions/.draft-at-work"))
	Check(t, err)
	defer atWork.Close()
	Check(t, syscall.Flock(int(atWork.Fd()), syscall.LOCK_EX))
	_, _, err = sessionlog.List(dir)
	Check(t, err)
	Equal(t, namesIn(t, filepath.Join(dir, "sessions")), []string{".draft-at-work", "moved.db-spool"})
}

func TestFind(t *testing.T) {
	dir := Files(t, map[string]string{"sessions/abc1.db": "", "sessions/abd2.db": ""})
	path, err := sessionlog.Find(dir, "abd")
	Check(t, err)
	Equal(t, filepath.Base(path), "abd2.db")
	for session, why := range map[string]string{"ab": "abc1, abd2", "zz": "no session", "last": "no sessions", "": "no session"} {
		_, err := sessionlog.Find(dir, session)
		Holds(t, err, why)
	}
}

func TestSearchGoesThroughTheWholeSession(t *testing.T) {
	reader, _ := Open(t, Store(t, t.TempDir(), Ticks{Count: 3000, PerWake: 3000, Failed: 2900}.Events))
	var lines []string
	for from := int64(0); from != event.None; {
		found, next, err := reader.Search("NEEDLE", from, false, 2)
		Check(t, err)
		lines, from = append(lines, Record{Events: found}.Lines("")...), next
	}
	Equal(t, lines, []string{"system:failed move UNKNOWN", "phase:failed act UNKNOWN", "tick:failed UNKNOWN", "run:failed UNKNOWN"})
}
