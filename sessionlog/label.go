package sessionlog

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/brainflame/brainflame/internal/plain"
)

// A session's label is the user's name for it, and has nothing to do with those of its events.
// It is in the session's own file, so that it goes wherever that does. The table is made with the
// first label, in a file of any format: a release that does not know it passes it by.

// maxLabelLength is in characters.
const maxLabelLength = 200

// SetLabel gives the session at path a label: one line of up to 200 characters, less the spaces
// around it. An empty one removes it. The session may be live, in this process or another.
func SetLabel(path, label string) error {
	label = strings.TrimSpace(label)
	if err := checkLabel(label); err != nil {
		return err
	}
	info, err := Stat(path)
	if err != nil || info.Label == label {
		return err
	}
	if !isWritable(info.Path) || !isWritable(filepath.Dir(info.Path)) {
		return fmt.Errorf("cannot label %s: it or its folder is read-only", info.Path)
	}
	err = writeLabel(info.Path, label)
	if isBusy(err) {
		return fmt.Errorf("cannot label %s: another program keeps it locked, so try again", info.Path)
	}
	if err != nil {
		return fmt.Errorf("cannot label %s: %w", info.Path, err)
	}
	return nil
}

func checkLabel(label string) error {
	length := utf8.RuneCountInString(label)
	switch {
	case length > maxLabelLength:
		return fmt.Errorf("the label has %s, and the limit is %d", plain.Count(length, "character"), maxLabelLength)
	case !utf8.ValidString(label):
		return errors.New("the label is not UTF-8")
	case plain.Line(label) != label:
		return errors.New("a label is one line, with no tabs or control characters")
	default:
		return nil
	}
}

// writeLabel takes the write lock for one small transaction. A live session's events wait in its spool meanwhile.
func writeLabel(path, label string) error {
	return changeFile(path, func(db *conn) error {
		return db.transact(func() error {
			if err := db.script("CREATE TABLE IF NOT EXISTS session_label (text TEXT NOT NULL); DELETE FROM session_label"); err != nil {
				return err
			}
			return db.exec("INSERT INTO session_label VALUES (?)", label)
		})
	})
}

func readLabel(db *conn) (label string, err error) {
	tables, err := db.countTables("session_label")
	if err != nil || tables == 0 {
		return "", err
	}
	err = db.query("SELECT text FROM session_label", func(r row) bool {
		label = r.text(0)
		return false
	})
	return label, err
}
