package sessionlog_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

func read(t *testing.T, path string) []byte {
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
