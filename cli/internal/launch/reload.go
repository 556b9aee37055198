package launch

import (
	"context"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/script"
)

// runReloading runs one load after another, a new one for each save that compiles.
func (r *Running) runReloading() error {
	w, err := newWatcher(r.brain.Source)
	if err != nil {
		r.complain("Saves will not be loaded: " + err.Error())
		return r.host.Run(r.lifetime)
	}
	defer w.Close() //nolint:errcheck // read only
	for {
		ctx, unload := context.WithCancel(r.lifetime)
		host := r.host
		ended := make(chan error, 1)
		go func() { ended <- host.Run(ctx) }()
		brain, ok := r.nextBrain(w)
		r.mu.Lock()
		unload()
		if ok {
			// The new host takes the messages that are sent meanwhile.
			r.host = inside.Of(runtime.NewHost(brain, r.Log, r.options))
			r.brain = brain
			r.problem = ""
		}
		r.mu.Unlock()
		err := <-ended
		if !ok || r.lifetime.Err() != nil {
			return err
		}
	}
}

// nextBrain waits for a save that compiles. It reports false once the brain is being unloaded.
func (r *Running) nextBrain(w *watcher) (runtime.Brain, bool) {
	for w.wait(r.lifetime) {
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
