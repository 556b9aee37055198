package sessionlog

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brainflame/brainflame/internal/index"
)

// draftPrefix starts the name of a file that is not whole yet. Its maker holds a lock on
// it, so one without a lock is what a kill has left.
const draftPrefix = ".draft-"

// createDraftFile returns a new, empty and locked file in the sessions folder.
func createDraftFile(folder string) (*os.File, error) {
	for range 10 {
		file, err := os.CreateTemp(folder, draftPrefix+"*")
		if err != nil {
			return nil, withoutPath(err)
		}
		err = flock(file, unix.LOCK_EX)
		if err == nil && isAt(file, file.Name()) {
			return file, nil
		}
		discardFile(file)
		// Otherwise a sweep has come between the creation and the lock.
		if err != nil && !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, fmt.Errorf("its filesystem has no file locks: %w", err)
		}
	}
	return nil, errors.New("new files there keep disappearing")
}

func discardFile(file *os.File) {
	_ = os.Remove(file.Name())
	_ = file.Close()
}

// sweep removes a file in the sessions folder if it is the start of a session whose maker
// was killed: a draft, or a spool that got neither a database nor an event.
func sweep(path string) {
	session, isSpool := strings.CutSuffix(path, spoolSuffix)
	isDraft := strings.HasPrefix(filepath.Base(path), draftPrefix)
	if !isDraft && (!isSpool || exists(session)) {
		return
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close() //nolint:errcheck // read only
	if flock(file, unix.LOCK_SH) != nil {
		return
	}
	if isDraft || isUnused(file) && !exists(session) {
		_ = os.Remove(path)
	}
}

// A draft is a new session. Nobody sees it until it is whole, and its file has no name
// meanwhile, so that a killed import leaves nothing.
type draft struct {
	db   *conn
	file *os.File
	path string
}

func newDraft(dir, brain string, status Status, startedMs, blockEvents int64) (*draft, error) {
	if errNoCgo != nil {
		return nil, errNoCgo
	}
	folder, err := filepath.Abs(sessionsDir(dir))
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	d := new(draft)
	if err == nil {
		_, _ = sessionFiles(dir) // for its sweep
		d.file, err = createDraftFile(folder)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to the data folder %s (%w): choose another with --data", dir, withoutPath(err))
	}
	for d.path == "" || exists(d.path) {
		id := make([]byte, 4)
		_, _ = rand.Read(id) // never fails
		d.path = filepath.Join(folder, hex.EncodeToString(id)+".db")
	}
	d.db, err = connect(d.file.Name(), "mode=rw&nolock=1&_journal_mode=OFF&_synchronous=OFF")
	_ = os.Remove(d.file.Name()) // it lasts while it is open
	if err == nil {
		err = d.db.script(fmt.Sprintf("BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d; %s %s %s COMMIT;",
			applicationID, formatVersion, schema, compactSchema, indexSchema))
	}
	if err == nil {
		err = d.db.exec("INSERT INTO session (brain, status, started_ms, opened_ns, index_version, block_events) VALUES (?, ?, ?, ?, ?, ?)",
			brain, string(status), startedMs, time.Now().UnixNano(), int64(index.Version), blockEvents)
	}
	if err != nil {
		d.close()
		return nil, fmt.Errorf("cannot create a session in %s: %w", dir, err)
	}
	return d, nil
}

// publish copies the draft to its path, since a file that has lost its name cannot get another.
func (d *draft) publish() error {
	if err := d.db.close(); err != nil {
		return err
	}
	named, err := createDraftFile(filepath.Dir(d.path))
	if err != nil {
		return err
	}
	_, err = io.Copy(named, d.file)
	if err == nil {
		err = os.Rename(named.Name(), d.path)
	}
	if err != nil {
		_ = os.Remove(named.Name())
	}
	return cmp.Or(withoutPath(err), named.Close())
}

func (d *draft) close() {
	_ = d.db.close()
	_ = d.file.Close()
}
