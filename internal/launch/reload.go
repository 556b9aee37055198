package launch

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/brainflame/brainflame/internal/bundle"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/script"
)

// settleFor is how long the files must be quiet. An editor's save is several changes.
const settleFor = 60 * time.Millisecond

// runReloading runs one load after another, a new one for each save that compiles.
func (r *Running) runReloading() error {
	w, err := newWatcher(r.brain.Source)
	if err != nil {
		r.complain("Saves will not be loaded: " + err.Error())
		return r.host.Run(r.wanted)
	}
	defer w.Close() //nolint:errcheck // read only
	for {
		ctx, unload := context.WithCancel(r.wanted)
		host, ended := r.host, make(chan error, 1)
		go func() { ended <- host.Run(ctx) }()
		brain, ok := r.nextBrain(w)
		r.mu.Lock()
		unload()
		if ok {
			// The new host takes the messages that are sent meanwhile.
			r.brain, r.host, r.problem = brain, runtime.NewHost(brain, r.Log, r.options), ""
		}
		r.mu.Unlock()
		if err := <-ended; !ok || r.wanted.Err() != nil {
			return err
		}
	}
}

// nextBrain waits for a save that compiles. It reports false if the brain is no longer wanted.
func (r *Running) nextBrain(w *watcher) (runtime.Brain, bool) {
	for w.wait(r.wanted) {
		brain, err := script.Compile(w.source)
		if err == nil {
			return brain, true
		}
		r.complain("Not reloaded: " + err.Error())
	}
	return runtime.Brain{}, false
}

func (r *Running) complain(problem string) {
	r.mu.Lock()
	r.problem = problem
	r.mu.Unlock()
	r.currentHost().Log(problem, true)
}

// A watcher watches folders and not files, since many editors save by renaming.
type watcher struct {
	*fsnotify.Watcher
	source string
	// used holds the files that builds have read. Any other script counts too if anyScript is
	// set: in a brain's own folder, and while the build is broken.
	used      map[string]bool
	anyScript bool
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

// survey takes in the folders and imports that have appeared. One that cannot be watched is tried again next time.
func (w *watcher) survey() {
	layout, err := bundle.Find(w.source)
	dir, _ := filepath.EvalSymlinks(layout.Dir)
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // passed over
		}
		if name := entry.Name(); path != dir && (layout.Dir != layout.Source || name[0] == '.' || name == "node_modules" || name == "knowledge") {
			return fs.SkipDir
		}
		_ = w.Add(path)
		return nil
	})
	var built *bundle.Bundle
	if err == nil {
		built, err = layout.Brain()
	}
	if w.anyScript = err != nil || layout.Dir == layout.Source; err != nil {
		return
	}
	w.used[filepath.Join(dir, filepath.Base(layout.Main))] = true
	for _, file := range built.Files {
		if w.used[file.Path] = true; !strings.Contains(file.Path, "/node_modules/") {
			_ = w.Add(filepath.Dir(file.Path))
		}
	}
}

// wait returns after a save, or false once ctx is done.
func (w *watcher) wait(ctx context.Context) bool {
	var quiet <-chan time.Time
	for saved := false; ; {
		select {
		case <-ctx.Done():
			return false
		case err := <-w.Errors:
			saved, quiet = saved || errors.Is(err, fsnotify.ErrEventOverflow), time.After(settleFor)
		case change := <-w.Events:
			name := filepath.Base(change.Name)
			counts := change.Op != fsnotify.Chmod && (w.used[change.Name] || w.anyScript && (bundle.IsScript(name) || filepath.Ext(name) == ".json"))
			// What has no extension may be a new folder, with scripts already in it.
			if saved = saved || counts || change.Has(fsnotify.Create) && (name == "plugins" || name == "src"); saved || filepath.Ext(name) == "" {
				quiet = time.After(settleFor)
			}
		case <-quiet:
			if w.survey(); saved {
				return true
			}
		}
	}
}
