package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/brainflame/brainflame/runtime/internal/dotfile"
)

const fileLimit = 4 << 20

// A place is where a file is, or will be.
type place struct {
	// root is absolute, and has no links in it.
	root string
	// name is the path that was asked for, and target the one that its links lead to. Both are relative to root.
	name, target string
}

func (p place) String() string {
	if p.name == p.target {
		return p.name
	}
	return fmt.Sprintf("%s (which %s leads to)", p.target, p.name)
}

// locate refuses a path that leads out of root, or to a dotfile.
func locate(root, path string) (place, error) {
	if path == "" || strings.HasSuffix(path, "/") {
		return place{}, fmt.Errorf("%q names no file: give a file's path, relative to the workspace", path)
	}
	// A line break in a name could pass for a line of the diff.
	if strings.ContainsFunc(path, unicode.IsControl) {
		return place{}, fmt.Errorf("%q has a control character: give a path without one", path)
	}
	root, err := filepath.Abs(root)
	if err != nil {
		return place{}, fmt.Errorf("the workspace cannot be found: %w", err)
	}
	realRoot, err := filepath.EvalSymlinks(root)
	if err != nil {
		return place{}, fmt.Errorf("the workspace cannot be found: %w", err)
	}

	name := filepath.Clean(path)
	if filepath.IsAbs(name) {
		name = relative(name, root, realRoot)
	}
	if !filepath.IsLocal(name) {
		return place{}, fmt.Errorf("%s is outside the workspace: give a path inside %s", path, root)
	}
	if dotfile.InName(name) {
		return place{}, fmt.Errorf("%s is a dotfile, or lies in one: ask the user to change it", name)
	}
	target, err := followLinks(realRoot, name)
	if err != nil {
		return place{}, err
	}
	if dotfile.Reached(realRoot, name) {
		return place{}, fmt.Errorf("%s leads, by a link, outside the workspace or to a dotfile: ask the user to change it", name)
	}
	return place{root: realRoot, name: name, target: relative(target, realRoot)}, nil
}

// relative gives path from the first of the folders that holds it, and else as it is.
func relative(path string, folders ...string) string {
	for _, folder := range folders {
		inside, err := filepath.Rel(folder, path)
		if err == nil && filepath.IsLocal(inside) {
			return inside
		}
	}
	return path
}

// followLinks gives the absolute path that name leads to. Its last parts need not exist.
func followLinks(root, name string) (string, error) {
	missing := ""
	for known := name; known != "."; known = filepath.Dir(known) {
		path := filepath.Join(root, known)
		found, err := filepath.EvalSymlinks(path)
		if err == nil {
			return filepath.Join(found, missing), nil
		}
		if _, err := os.Readlink(path); err == nil {
			return "", fmt.Errorf("%s is a link that leads nowhere: give the path of the file itself", known)
		}
		missing = filepath.Join(filepath.Base(known), missing)
	}
	return filepath.Join(root, missing), nil
}

// read returns a file that may be changed, or nil if there is none yet.
func (p place) read() (*document, fs.FileInfo, error) {
	root, err := os.OpenRoot(p.root)
	if err != nil {
		return nil, nil, p.explain(err)
	}
	defer root.Close() //nolint:errcheck // a folder

	// This comes before the opening, which a device or the writer of a named pipe would notice.
	info, err := root.Lstat(p.target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, p.explain(err)
	}
	if err := p.checkChangeable(info); err != nil {
		return nil, nil, err
	}

	file, err := root.OpenFile(p.target, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, p.explain(err)
	}
	defer file.Close() //nolint:errcheck // read only
	content, err := io.ReadAll(io.LimitReader(file, fileLimit+1))
	if err != nil {
		return nil, nil, p.explain(err)
	}
	if len(content) > fileLimit {
		return nil, nil, p.tooLarge()
	}
	decoded, isText := decode(string(content))
	if !isText {
		return nil, nil, fmt.Errorf("%s is binary, not text: use the shell to change it", p.name)
	}
	return &decoded, info, nil
}

func (p place) checkChangeable(info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return fmt.Errorf("%s is a folder: give the path of a file", p.name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file: give the path of one", p.name)
	case info.Size() > fileLimit:
		return p.tooLarge()
	}
	// A rename heeds neither: it needs only the folder to be writable.
	marked := info.Mode()&0o222 == 0
	forbidden := unix.Access(filepath.Join(p.root, p.target), unix.W_OK) != nil
	if marked || forbidden {
		return fmt.Errorf("%s is read-only: ask the user whether it may be changed", p.name)
	}
	return nil
}

func (p place) tooLarge() error {
	return fmt.Errorf("%s is over the limit of %d MiB: use the shell to change it", p.name, fileLimit>>20)
}

// explain words the system's error with the name that the model knows.
func (p place) explain(err error) error {
	if errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("%s has a file where it needs a folder: check the path", p.name)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%s cannot be changed: %w. Check the path, or tell the user", p.name, err)
}
