package sessionlog_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/match"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/sessionlog"
)

func labelIn(t *testing.T, path string) string {
	t.Helper()
	info, err := sessionlog.Stat(path)
	Check(t, err)
	return info.Label
}

func TestALabelIsInTheSessionsOneFileAndIsFound(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := Store(t, dir, Support{Turns: 2}.Events)
	Check(t, sessionlog.SetLabel(path, "first"))
	Check(t, sessionlog.SetLabel(path, " Größe of A-7002\n"))
	files, _ := filepath.Glob(path + "*")
	Equal(t, files, []string{path})
	Equal(t, labelIn(t, copyOf(t, path)), "Größe of A-7002")

	found := slices.Collect(folders.SearchAll(t.Context(), dir, "a-7002", 2))
	Equal(t, found[0].Hits[0], match.Hit{Type: "label", Text: "Größe of A-7002"})
	Equal(t, len(found[0].Hits), 2)
	Equal(t, len(slices.Collect(folders.SearchAll(t.Context(), dir, "GRÖSSE", 0))), 1)

	Check(t, sessionlog.SetLabel(path, ""))
	Equal(t, labelIn(t, path), "")
}

func TestALabelLeavesFormat1AsItIsAndOutlivesTheUpgrade(t *testing.T) {
	t.Parallel()
	path := copyOf(t, "testdata/format-1/sessions/flock.db")
	Check(t, sessionlog.SetLabel(path, "birds"))
	Equal(t, numberIn(t, path, "PRAGMA user_version"), 1)
	reader, _ := Open(t, path)
	Equal(t, numberIn(t, path, "PRAGMA user_version"), 2)
	info, err := reader.Info()
	Check(t, err)
	Equal(t, info.Label, "birds")
}

func TestLabellingCostsABusySessionNothing(t *testing.T) {
	t.Parallel()
	log := create(t, sessionlog.Options{})
	rig := StartOn(t, log, ticking(2000, func(context.Context, *runtime.Tick) error { return nil }), plainOptions)
	for i := range 5 {
		Check(t, rig.Send(t.Context(), "go"))
		Check(t, sessionlog.SetLabel(log.Path(), fmt.Sprint("try ", i)))
		rig.Await("run:complete", i+1)
	}
	info, err := rig.Reader.Info()
	Check(t, err)
	Equal(t, fmt.Sprint(info.Label, " is ", info.Status, info.Trouble, info.Loss), "try 4 is live")
	Equal(t, len(rig.Stop().Find("tick:complete")), 10_000)
	Equal(t, labelIn(t, log.Path()), "try 4")
}

func TestALabelIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	path := Store(t, t.TempDir(), Support{Turns: 1}.Events)
	longest := strings.Repeat("é", 200)
	Check(t, sessionlog.SetLabel(path, longest))
	for label, why := range map[string]string{longest + "e": "201 characters", "a\nb": "one line", "\x1b[31mred": "control", "\xff": "UTF-8"} {
		Holds(t, sessionlog.SetLabel(path, label), why)
	}

	db := openSQL(t, path)
	_, err := db.Exec("BEGIN IMMEDIATE")
	Check(t, err)
	Holds(t, sessionlog.SetLabel(path, "x"), "keeps it locked")
	Check(t, errors.Join(db.Close(), os.Chmod(path, 0o400)))
	Holds(t, sessionlog.SetLabel(path, "x"), "read-only")
	Equal(t, labelIn(t, path), longest)
	Holds(t, sessionlog.SetLabel(filepath.Join(Files(t, map[string]string{"a.db": "text"}), "a.db"), "x"), "not a brainflame session")
}
