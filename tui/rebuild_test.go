package tui

import (
	"bytes"
	"database/sql"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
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
	terminal, err := os.Create(filepath.Join(t.TempDir(), "terminal"))
	testkit.Check(t, err)
	defer terminal.Close()
	path := testkit.Store(t, t.TempDir(), testkit.LargeOutputs(1))
	d := startDriver(t, Config{Session: path, Output: terminal}, termenv.Ascii, 120, 30)
	testkit.Holds(t, d.text("1"), "… and 4.1 MB more, which brainflame events prints")
	for i, keys := range []string{"y", "4jjjy"} {
		d.press(keys)
		d.await("Copied the details.")
		written, err := os.ReadFile(terminal.Name())
		testkit.Check(t, err)
		encoded := strings.Split(strings.TrimSuffix(string(written), "\a"), ";c;")[i+1]
		copied, err := base64.StdEncoding.DecodeString(encoded)
		testkit.Check(t, err)
		testkit.Equal(t, bytes.Count(copied, []byte("word")), 838_000)
	}
}
