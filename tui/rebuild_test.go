package tui

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
)

// rebuildingFromHome opens a session that has lost its index, and stops at the first report of the rebuild.
func rebuildingFromHome(t *testing.T) (d driver, path string) {
	before := quietRebuild
	quietRebuild = 0
	t.Cleanup(func() { quietRebuild = before })
	dir := t.TempDir()
	path = testkit.Store(t, dir, testkit.Ticks{Count: 1000, PerWake: 1000}.Events)
	db, err := sql.Open("sqlite3", path)
	testkit.Check(t, err)
	_, err = db.Exec("DELETE FROM rollups")
	testkit.Check(t, errors.Join(err, db.Close()))

	d = driveHome(t, dir, termenv.TrueColor, 80, 24)
	d.press("\t")
	d.Update(keyOf('\r'))
	d.await("Rebuilding")
	return d, path
}

func TestARebuildIsShownAndThenTheSession(t *testing.T) {
	d, _ := rebuildingFromHome(t)
	matchGolden(t, "rebuilding", strings.Join(rebuilding{done: 1, all: 5}.draw(d.theme, 80, 24), "\n"))
	testkit.Holds(t, d.text("2"), "×1,000")
}

func TestEscapeCancelsARebuild(t *testing.T) {
	d, path := rebuildingFromHome(t)
	before, err := os.ReadFile(path)
	testkit.Check(t, err)
	testkit.Holds(t, d.text("\x1b"), "Brains", "Sessions")
	d.stop()
	after, err := os.ReadFile(path)
	testkit.Check(t, err)
	if !bytes.Equal(after, before) {
		t.Error("the rebuild went on, and changed the file")
	}
}

func TestLargeOutputsAreShownInPartAndCopiedWhole(t *testing.T) {
	d := driveEvents(t, testkit.LargeOutputs(1), 120, 30)
	testkit.Holds(t, d.text("1"), "… and 4.1 MB more")
	for _, keys := range []string{"", toConversation, "4jjj"} {
		d.press(keys)
		testkit.Equal(t, strings.Count(d.copied(t), "word"), 838_000)
	}
}
