package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

// lockPatience is how long Apply waits for another process to let go of a folder.
const lockPatience = 5 * time.Second

// applying keeps this process's changes apart even where folders cannot be locked.
var applying sync.Mutex

// Apply writes the change whole or not at all, and says what it did. It refuses if the
// file is no longer as it was when the change was planned.
func (c *Change) Apply() (summary string, err error) {
	applying.Lock()
	defer applying.Unlock()

	if _, err := c.checkUnchanged(); err != nil {
		return "", err
	}
	if c.before != nil && c.before.text == c.after.text {
		return fmt.Sprintf("Left %s as it was: it has that content already", c.place), nil
	}
	folder, err := c.place.makeFolder()
	if err != nil {
		return "", c.place.explain(err)
	}
	defer folder.Close() //nolint:errcheck // a folder
	locked, err := lock(folder)
	if err != nil {
		return "", c.place.explain(err)
	}
	defer locked.Close() //nolint:errcheck // a folder

	if err := c.write(folder); err != nil {
		return "", err
	}
	_ = locked.Sync() // the change is made, whether or not this filesystem syncs folders
	return c.summary, nil
}

func (c *Change) write(folder *os.Root) error {
	draft, err := renameio.NewPendingFile(filepath.Base(c.place.target),
		renameio.WithRoot(folder), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return c.place.explain(err)
	}
	defer draft.Cleanup() //nolint:errcheck // the error that led here matters more
	if _, err := draft.WriteString(c.after.encode()); err != nil {
		return c.place.explain(err)
	}
	// An editor takes no lock, so the slow step comes before the last look at the file.
	if err := draft.Sync(); err != nil {
		return c.place.explain(err)
	}
	current, err := c.checkUnchanged()
	if err != nil {
		return err
	}
	if current != nil {
		owner, hasOwner := current.Sys().(*syscall.Stat_t)
		if hasOwner {
			_ = draft.Chown(int(owner.Uid), int(owner.Gid)) // only root may give a file away
		}
		_ = draft.Chmod(current.Mode()) // for setuid and the like; the draft has the permissions already
	}
	if err := draft.CloseAtomicallyReplace(); err != nil {
		return c.place.explain(err)
	}
	return nil
}

// checkUnchanged describes the file as it is now, with nil if there is none.
func (c *Change) checkUnchanged() (fs.FileInfo, error) {
	stale := func(what string) error {
		return fmt.Errorf("%s %s since this change was planned, so nothing was written: look at it again, and redo the change", c.place.name, what)
	}
	place, err := locate(c.place.root, c.place.name)
	if err != nil {
		return nil, err
	}
	if place != c.place {
		return nil, stale("has been relinked")
	}
	current, info, err := place.read()
	switch {
	case err != nil:
		return nil, err
	case current == nil && c.before != nil:
		return nil, stale("has vanished")
	case current != nil && c.before == nil:
		return nil, stale("has appeared")
	case current != nil && *current != *c.before:
		return nil, stale("has changed")
	}
	return info, nil
}

// makeFolder opens the folder that the file belongs in, and makes it if need be.
func (p place) makeFolder() (*os.Root, error) {
	root, err := os.OpenRoot(p.root)
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // a folder
	name := filepath.Dir(p.target)
	if err := root.MkdirAll(name, 0o777); err != nil {
		return nil, err
	}
	return root.OpenRoot(name)
}

// lock keeps other sessions' changes out of a folder until the file that it returns is
// closed. On a filesystem that has no locks it does without.
func lock(folder *os.Root) (*os.File, error) {
	file, err := folder.Open(".")
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(lockPatience)
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		if time.Now().After(deadline) {
			_ = file.Close()
			return nil, errors.New("another program has locked its folder")
		}
		time.Sleep(5 * time.Millisecond)
	}
	return file, nil
}
