package sessionlog_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/sessionlog"
)

// copyMidTransaction returns a database as a kill would leave it: half changed, with a journal.
func copyMidTransaction(t *testing.T, path string) string {
	change, err := openSQL(t, path).Begin()
	Check(t, err)
	defer change.Rollback()
	_, err = change.Exec("PRAGMA cache_size = 1; UPDATE log SET ns = 0")
	Check(t, err)
	copied := filepath.Join(t.TempDir(), "killed.db")
	for _, suffix := range []string{"", "-journal"} {
		Check(t, os.WriteFile(copied+suffix, read(t, path+suffix), 0o600))
	}
	return copied
}

func TestASessionWithAHotJournalOpensAndResumes(t *testing.T) {
	rig := Start(t, ticking(500, quiet), plainOptions, "go")
	record := rig.Wait()
	Check(t, rig.Reader.Close())

	Equal(t, Read(t, copyMidTransaction(t, record.Path)).Events, record.Events)

	log, err := sessionlog.Resume(t.TempDir(), copyMidTransaction(t, record.Path), sessionlog.Options{})
	Check(t, err)
	resumed := StartOn(t, log, ticking(1, quiet), plainOptions, "go").Wait()
	Equal(t, resumed.Events[:len(record.Events)], record.Events)
}

func TestAnotherProgramsHotJournalIsLeftAlone(t *testing.T) {
	path := Store(t, t.TempDir(), Ticks{Count: 500, PerWake: 500}.Events)
	_, err := openSQL(t, path).Exec("PRAGMA application_id = 7")
	Check(t, err)
	foreign := copyMidTransaction(t, path)
	before := read(t, foreign)
	_, err = sessionlog.Open(foreign)
	Holds(t, err, "not a brainflame session")
	if !bytes.Equal(read(t, foreign), before) {
		t.Error("the file was changed")
	}
}
