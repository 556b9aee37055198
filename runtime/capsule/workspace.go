package capsule

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/brainflame/brainflame/internal/textfile"
	"github.com/brainflame/brainflame/runtime/internal/dotfile"
)

const (
	fileLimit  = 4 << 20
	matchLimit = 200
)

// A workspace is the folder that capsule code may read. Its methods give that code
// only strings, numbers and plain errors: a Go value would bring its methods along.
type workspace string

// open returns a file or folder, unless it or a link on the way leads out or to a dotfile.
func (w workspace) open(name string) (*os.File, error) {
	refused := fmt.Errorf("%s is outside the workspace, or a dotfile", name)
	if name = path.Clean(name); !filepath.IsLocal(name) || dotfile.InName(name) {
		return nil, refused
	}
	root, err := os.OpenRoot(string(w))
	if err != nil {
		return nil, errors.New("the workspace cannot be read")
	}
	defer root.Close() //nolint:errcheck // a folder
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %s", name, failure.Err.Error())
	} else if err != nil {
		return nil, refused
	}
	if dotfile.Reached(string(w), name) {
		_ = file.Close()
		return nil, refused
	}
	return file, nil
}

func (w workspace) entries(folder string) ([]fs.DirEntry, error) {
	file, err := w.open(folder)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // read only
	entries, err := file.ReadDir(-1)
	if err != nil {
		return nil, fmt.Errorf("%s is not a folder", folder)
	}
	return entries, nil
}

func (w workspace) list(folder string) ([]string, error) {
	entries, err := w.entries(folder)
	names := []string{}
	for _, entry := range entries {
		if !dotfile.InName(entry.Name()) {
			names = append(names, entry.Name()+map[bool]string{true: "/"}[entry.IsDir()])
		}
	}
	return names, err
}

func (w workspace) read(name string) (string, error) {
	file, err := w.open(name)
	if err != nil {
		return "", err
	}
	text, err := textfile.Read(file, fileLimit)
	if err != nil {
		return "", errors.New(err.Error())
	}
	return text, nil
}

// searchText finds a text in any case, without a call into the engine for each line.
func (w workspace) searchText(text, folder string) ([]map[string]any, error) {
	expression, err := regexp.Compile("(?i)" + regexp.QuoteMeta(text))
	if err != nil {
		return nil, errors.New(err.Error())
	}
	return w.search(expression.MatchString, folder)
}

// search follows no links, and passes over what is large, binary or unreadable.
func (w workspace) search(wanted func(line string) bool, folder string) ([]map[string]any, error) {
	if _, err := w.entries(folder); err != nil {
		return nil, err
	}
	matches := []map[string]any{}
	err := fs.WalkDir(os.DirFS(string(w)), path.Clean(folder), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && dotfile.InName(name) && entry.IsDir() {
			return fs.SkipDir
		} else if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		text, _ := w.read(name)
		if strings.Contains(text, "\x00") {
			return nil
		}
		number := 0
		for line := range strings.Lines(text) {
			number++
			line = strings.TrimRight(line, "\r\n")
			if wanted(line) {
				matches = append(matches, map[string]any{"path": name, "line": number, "text": fmt.Sprintf("%.300s", line)})
			}
			if len(matches) == matchLimit {
				return fs.SkipAll
			}
		}
		return nil
	})
	return matches, err
}
