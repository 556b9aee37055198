// Package knowledge keeps a brain's text files: what it knows across sessions.
//
// They lie in the folder that the user named, or else in knowledge/ in the brain's own
// folder, or else in the data folder. A name is a path in that folder, with forward
// slashes. No name leads out of it or to a dotfile, by a symbolic link either.
package knowledge

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/textfile"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/internal/dotfile"
)

// An Item describes one file.
type Item struct {
	Name string `json:"name"`
	// Description is the "description:" of its front matter, or else its first line of text.
	Description string `json:"description"`
	Size        int64  `json:"size"`
}

// List returns, by name, the files whose name or description holds match in any
// case. It returns at most limit, if that is positive.
func List(ctx context.Context, match string, limit int) ([]Item, error) {
	span, err := kernel.From(ctx, "knowledge")
	if err != nil {
		return []Item{}, err
	}
	request := kernel.Reading{From: "catalogue", Name: match, Limit: limit}
	return kernel.Read(span, request, func() ([]Item, error) { return list(ctx, match, limit) })
}

func list(ctx context.Context, match string, limit int) ([]Item, error) {
	items := []Item{}
	err := inFolder(ctx, "list", ".", false, func(_ *kernel.Span, root *os.Root) error {
		return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if hidden := name != "." && path.Base(name)[0] == '.'; err != nil || hidden || entry.IsDir() {
				if hidden && entry.IsDir() {
					return fs.SkipDir
				}
				return err
			}
			if stat, err := root.Stat(name); err == nil && stat.Mode().IsRegular() && !linksToDotfile(root, name, entry) {
				item := Item{name, describe(root, name), stat.Size()}
				if strings.Contains(strings.ToLower(name+"\n"+item.Description), strings.ToLower(match)) {
					items = append(items, item)
				}
			}
			return nil
		})
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(a.Name, b.Name) })
	if limit > 0 {
		items = items[:min(len(items), limit)]
	}
	return items, err
}

func linksToDotfile(root *os.Root, name string, entry fs.DirEntry) bool {
	return entry.Type() == fs.ModeSymlink && dotfile.Reached(root.Name(), name)
}

func describe(root *os.Root, name string) string {
	file, err := root.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()                                                  //nolint:errcheck // read only
	head, _ := io.ReadAll(textfile.Decode(io.LimitReader(file, 4<<10))) // Read says what is wrong with it
	inMatter := false
	for i, line := range strings.Split(string(head), "\n") {
		line = strings.TrimSpace(line)
		value, described := strings.CutPrefix(line, "description:")
		switch text := strings.TrimLeft(line, "# "); {
		case line == "---":
			inMatter = i == 0
		case inMatter && described:
			return fmt.Sprintf("%.200s", strings.Trim(value, ` "'`))
		case !inMatter && text != "":
			return fmt.Sprintf("%.200s", text)
		}
	}
	return ""
}

// Read returns a file's text. For one that is absent the error is [fs.ErrNotExist].
func Read(ctx context.Context, name string) (text string, err error) {
	span, err := kernel.From(ctx, "knowledge")
	if err != nil {
		return "", err
	}
	return kernel.Read(span, kernel.Reading{From: "knowledge", Name: name}, func() (string, error) { return read(ctx, name) })
}

func read(ctx context.Context, name string) (text string, err error) {
	err = inFolder(ctx, "read", name, false, func(_ *kernel.Span, root *os.Root) error {
		// Without O_NONBLOCK, opening a named pipe would wait for a writer.
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			text, err = textfile.Read(file, kernel.MaxEntry)
		}
		return err
	})
	return text, err
}

// Write replaces a file with at most 4 MiB of text. Whatever happens, a reader finds the old text or the new.
func Write(ctx context.Context, name, text string) error {
	if len(text) > kernel.MaxEntry {
		return kernel.Errorf(kernel.CodeTooLarge, "the knowledge %q is %d bytes, over the limit of 4 MiB", name, len(text))
	}
	return inFolder(ctx, "write", name, true, func(span *kernel.Span, root *os.Root) error {
		if _, err := root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err // such as a link that leads out
		}
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		draft := path.Join(path.Dir(name), ".draft-"+rand.Text())
		file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		defer root.Remove(draft) //nolint:errcheck // it is gone unless something has failed
		_, err = file.WriteString(span.Load().Keys.Redact(text))
		if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
			return err
		}
		if err := root.Rename(draft, name); err != nil {
			return err
		}
		return record(span, event.KnowledgeWrite, name)
	})
}

// Remove deletes a file. Removing one that is absent does nothing.
func Remove(ctx context.Context, name string) error {
	err := inFolder(ctx, "remove", name, false, func(span *kernel.Span, root *os.Root) error {
		if err := root.Remove(name); err != nil {
			return err
		}
		return record(span, event.KnowledgeRemove, name)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func record(span *kernel.Span, typ, name string) error {
	return span.Record(event.Label{Type: typ}, map[string]string{"name": name}, journal.Notable)
}

// inFolder checks a name and calls do with the brain's folder, which it makes if asked to.
func inFolder(ctx context.Context, verb, name string, create bool, do func(*kernel.Span, *os.Root) error) error {
	span, err := kernel.From(ctx, "knowledge")
	if err != nil {
		return err
	}
	if verb != "list" && (!fs.ValidPath(name) || dotfile.InName(name)) {
		return kernel.Errorf("KNOWLEDGE_BAD_NAME", "cannot %s the knowledge %q: a name is a path inside the folder, and no part of it starts with a dot", verb, name)
	}
	load := span.Load()
	if load.IsDry() { // a rerun's reads do not come here
		return record(span, "cognet:knowledge:"+verb, name)
	}
	folder := cmp.Or(load.Options.Knowledge, load.InSource("knowledge"), load.Log.KnowledgeDir(load.Brain))
	if create {
		err = os.MkdirAll(folder, 0o700)
	}
	var root *os.Root
	if err == nil {
		root, err = os.OpenRoot(folder)
	}
	if err == nil {
		defer root.Close() //nolint:errcheck // a folder
		if dotfile.Reached(folder, name) {
			return kernel.Errorf("KNOWLEDGE_BAD_NAME", "cannot %s the knowledge %q: a link leads out of the folder, or to a dotfile", verb, name)
		}
		err = do(span, root)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return kernel.Errorf(kernel.CodeNotFound, "there is no knowledge %q in %s: %w", name, folder, fs.ErrNotExist)
	} else if err != nil {
		return fmt.Errorf("cannot %s the knowledge %q: %w", verb, name, err)
	}
	return nil
}
