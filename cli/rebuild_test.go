package cli_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	. "github.com/brainflame/brainflame/internal/testkit"
)

const gatedRelease = "../sessionlog/testdata/gated-1/"

func (u *user) execute(path, statement string) {
	db, err := sql.Open("sqlite3", path)
	Check(u.t, err)
	_, err = db.Exec(statement)
	Check(u.t, errors.Join(err, db.Close()))
}

// releasedSession copies a session that the first release wrote with --keep.
func (u *user) releasedSession() string {
	data, err := os.ReadFile(gatedRelease + "flock.db")
	Check(u.t, err)
	path := filepath.Join(u.dir, "flock.db")
	Check(u.t, os.WriteFile(path, data, 0o600))
	return path
}

func TestStatsOfAReleasedSessionOutliveItsRollups(t *testing.T) {
	u := newUser(t)
	released, err := os.ReadFile(gatedRelease + "stats.json")
	Check(t, err)
	path := u.releasedSession()
	const releasedFields = "{events,shed,paths}"
	want := gjson.GetBytes(released, releasedFields).Raw
	Equal(t, gjson.Get(u.out("stats", path, "--json"), releasedFields).Raw, want)
	u.execute(path, "DELETE FROM rollups")
	Equal(t, gjson.Get(u.out("stats", path, "--json"), releasedFields).Raw, want)
}

func TestEachCommandSaysThatTotalsAreLost(t *testing.T) {
	u := newUser(t)
	path := u.releasedSession()
	u.execute(path, "DELETE FROM rollups")
	for _, args := range [][]string{
		{"stats", path}, {"show", path}, {"diff", path, path}, {"export", path, "--format", "folded"},
		{"run", "--resume", path, "--for", "50ms"},
	} {
		stdout, stderr := u.run(0, args...)
		Holds(t, stderr, "session flock: the totals of ticks that --keep removed are lost")
		if strings.Contains(stdout, "lost") {
			t.Errorf("%s says so on stdout", args[0])
		}
	}
}

func TestStatsGoOnAfterALossThatOpeningDoesNotMeet(t *testing.T) {
	u := newUser(t)
	path := u.releasedSession()
	u.out("stats", path)
	u.execute(path, "UPDATE thinned SET data = x'00' WHERE key = (1 << 58) + 1") // a block's totals
	stdout, stderr := u.run(0, "stats", path)
	Holds(t, stdout, "neighbours")
	Holds(t, stderr, "are lost")
}

// Another program's lock makes a rebuild last, however fast the machine is.
func (u *user) slowlyRebuiltSession() string {
	path := u.releasedSession()
	u.out("stats", path)
	u.execute(path, "DELETE FROM rollups; PRAGMA journal_mode = WAL")
	db, err := sql.Open("sqlite3", "file:"+path+"?_txlock=immediate")
	Check(u.t, err)
	lock, err := db.Begin()
	Check(u.t, err)
	u.t.Cleanup(func() { _, _ = lock.Rollback(), db.Close() })
	return path
}

func TestALongRebuildIsSaidOnceOnStderr(t *testing.T) {
	u := newUser(t)
	stdout, stderr := u.run(0, "stats", u.slowlyRebuiltSession())
	Equal(t, strings.Count(stderr, "brainflame: rebuilding the session's index"), 1)
	Equal(t, strings.Count(stderr, "\n"), 1)
	Equal(t, strings.HasPrefix(stdout, "PATH"), true)
}

func TestCtrlCCancelsARebuild(t *testing.T) {
	u := newUser(t)
	s := u.show("stats", u.slowlyRebuiltSession())
	s.press("", "rebuilding the session's index 99%")
	s.Type("\x03")
	status, err := s.Wait()
	Check(t, err)
	Equal(t, status, 130)
	s.gone("rebuilding")
	if strings.Contains(s.Text(), "PATH") || strings.Contains(s.Text(), "brainflame:") {
		t.Errorf("it went on to print:\n%s", s.Text())
	}
}
