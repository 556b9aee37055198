package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/brainflame/brainflame/internal/bundle"
)

const (
	// settleFor is how long the brain's files must be quiet, since an editor's save is several
	// changes. One that is never quiet is loaded after settleAtMost.
	settleFor    = 60 * time.Millisecond
	settleAtMost = time.Second
	// surveyAfter paces the builds that find out whether another file matters.
	surveyAfter = 200 * time.Millisecond
)

// A watcher watches folders and not files, since many editors save by renaming.
type watcher struct {
	*fsnotify.Watcher
	source string
	// used holds the files that builds have read. Saving one always counts. Any other file
	// counts if it changes built, which is the latest build's code or its error.
	used  map[string]bool
	built string
}

func newWatcher(source string) (*watcher, error) {
	notices, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	w := &watcher{Watcher: notices, source: source, used: map[string]bool{}}
	w.survey()
	return w, nil
}

// survey takes in the folders and imports that have appeared, and reports whether the brain
// builds differently. A folder that cannot be watched is tried again next time.
func (w *watcher) survey() (changed bool) {
	layout, err := bundle.Find(w.source)
	dir, _ := filepath.EvalSymlinks(layout.Dir)
	w.watchFolders(dir, layout.Dir == layout.Source)
	built := fmt.Sprint(err)
	if err == nil {
		main, _ := filepath.Rel(layout.Dir, layout.Main)
		w.used[filepath.Join(dir, main)] = true
		built = w.build(layout.Brain)
	}
	if layout.Dir == layout.Source {
		w.used[filepath.Join(dir, "mcp.json")] = true
	}
	if layout.Config != "" {
		built += w.build(layout.Configuration)
	}
	changed = built != w.built
	w.built = built
	return changed
}

func (w *watcher) watchFolders(dir string, below bool) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // passed over
		}
		name := entry.Name()
		if path != dir && (!below || name[0] == '.' || name == "node_modules" || name == "knowledge") {
			return fs.SkipDir
		}
		_ = w.Add(path)
		return nil
	})
}

// build watches the files of a bundle, and returns its code or its error.
func (w *watcher) build(compile func() (*bundle.Bundle, error)) string {
	built, err := compile()
	if err != nil {
		return err.Error()
	}
	for _, file := range built.Files {
		w.used[file.Path] = true
		if !strings.Contains(file.Path, "/node_modules/") {
			_ = w.Add(filepath.Dir(file.Path))
		}
	}
	return built.Code
}

// mayMatter reports whether a change could be to a plugin, a missing import or a new folder of those.
func mayMatter(change fsnotify.Event) bool {
	extension := filepath.Ext(change.Name)
	return bundle.IsScript(change.Name) || extension == ".json" || extension == "" && !change.Has(fsnotify.Write)
}

// wait returns after a save, or false once ctx is done.
func (w *watcher) wait(ctx context.Context) bool {
	var settled, surveyDue <-chan time.Time
	var firstSave time.Time
	for {
		var doubtful bool
		select {
		case <-ctx.Done():
			return false
		case err := <-w.Errors:
			doubtful = errors.Is(err, fsnotify.ErrEventOverflow)
		case change := <-w.Events:
			if change.Op == fsnotify.Chmod {
				continue
			}
			doubtful = mayMatter(change)
			if w.used[change.Name] {
				if settled == nil {
					firstSave = time.Now()
				}
				settled = time.After(min(settleFor, settleAtMost-time.Since(firstSave)))
			}
		case <-settled:
			w.survey()
			return true
		case <-surveyDue:
			surveyDue = nil
			if settled == nil && w.survey() {
				return true
			}
		}
		if doubtful && surveyDue == nil {
			surveyDue = time.After(surveyAfter)
		}
	}
}
