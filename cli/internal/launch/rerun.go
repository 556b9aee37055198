package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// ErrNoBrain refuses to rerun a record that may not choose its brain.
var ErrNoBrain = errors.New("a file chooses no code, so name the brain after it")

// rerunning is what a Running has if it follows a record.
type rerunning struct {
	*rerun.Run
	// options are for each of the record's loads.
	options map[*rerun.Load]runtime.Options
	// carriesOn means that the brain is loaded for real once the record is over.
	carriesOn bool
}

// PrepareRerun makes a session that follows the record at path: a session's file, or one that
// `events` wrote. For the first, ref may be empty. With live, effects are real after a difference.
func (l *Launcher) PrepareRerun(ctx context.Context, path, ref string, live bool) (*Running, error) {
	from, err := originAt(path)
	if err != nil {
		return nil, err
	}
	running, err := l.prepareRerun(ctx, from, ref, live)
	if err != nil {
		return nil, fmt.Errorf("cannot rerun %s: %w", from.name, err)
	}
	return running, nil
}

func (l *Launcher) prepareRerun(ctx context.Context, from origin, ref string, live bool) (*Running, error) {
	if from.isForeign && ref == "" {
		return nil, ErrNoBrain
	}
	if err := l.checkSettings(); err != nil {
		return nil, err
	}
	record, err := from.record(ctx)
	if err != nil {
		return nil, err
	}
	following := &rerunning{options: map[*rerun.Load]runtime.Options{}, carriesOn: live && (inside.Of(l.Options).Attended || len(l.Options.Feed) > 0)}
	for _, load := range record.Loads {
		following.options[load], err = l.optionsFor(load.Options, from.isForeign)
		if err != nil {
			return nil, err
		}
	}
	last := record.Loads[len(record.Loads)-1]
	brain, err := l.find(cmp.Or(ref, last.Source, last.Name))
	if err != nil {
		return nil, err
	}
	log, err := l.beginRerun(ctx, from, brain.Name, record.Inherited)
	if err != nil {
		return nil, err
	}
	following.Run = rerun.New(record, log.Journal(), live)
	r := newRunning(log, brain, following.options[last], following.carriesOn && l.Reload && brain.Source != "")
	r.rerun = following
	l.keep(r, record.Inherited)
	return r, nil
}

func (l *Launcher) optionsFor(recorded payload.Options, isForeign bool) (runtime.Options, error) {
	if isForeign {
		recorded = payload.Options{Values: recorded.Values, Model: recorded.Model, Budget: recorded.Budget}
	}
	options, err := withServer(withRecorded(l.Options, recorded), recorded)
	if options.Workspace == "" {
		options.Workspace, _ = os.Getwd() // without one, it stays the current folder
	}
	return options, err
}

// beginRerun makes the new session, with what the record has inherited and where it came from.
func (l *Launcher) beginRerun(ctx context.Context, from origin, brain string, inherited int64) (log *sessionlog.Writer, err error) {
	options := sessionlog.Options{Keep: l.Keep}
	if inherited == event.None {
		log, err = sessionlog.Create(l.Dir, brain, options)
	} else {
		log, err = inside.Of(sessionlog.Options{}).Continue(l.Dir, brain, from.inherited(ctx, inherited), options)
	}
	if err != nil {
		return nil, err
	}
	lineage, _ := json.Marshal(payload.Lineage{Session: from.name}) // it has only a text
	writer := log.Journal()
	writer.Mutex().Lock()
	defer writer.Mutex().Unlock()
	writer.Append(event.Event{Label: event.Label{Type: payload.RerunType}, Ref: event.None, Extra: lineage}, journal.Lifecycle)
	return log, nil
}

// runRecord runs one host for each of the record's loads. A failure that the record has too is none of the rerun's.
func (r *Running) runRecord() error {
	var liveFailure error
	for pass := range r.rerun.Passes() {
		options := r.rerun.options[pass.Load]
		options.Feed = nil
		options.Unattended = false
		host := r.replaceHost(runtime.NewHost(inMode(r.brain, pass.Load), pass, options))
		err := host.Run(r.lifetime)
		if r.rerun.HasFailedLive() {
			liveFailure = cmp.Or(liveFailure, err)
		}
		if r.lifetime.Err() != nil {
			pass.Stop()
			break
		}
	}
	difference, _ := r.rerun.Difference()
	switch {
	case r.rerun.IsLive():
		return liveFailure
	case difference != nil:
		return difference
	case r.rerun.HasStopped():
		r.conclude("The rerun was stopped before the end of its record.")
		return errors.New("the rerun was stopped before the end of its record")
	}
	record := r.rerun.Record()
	r.conclude(fmt.Sprintf("No difference in %s: %s and %s are as recorded.",
		plain.Count(record.Wakes, "wake"), plain.Count(record.Requests, "request"), plain.Count(record.Outputs, "output")))
	return nil
}

// inMode makes a brain that ticks otherwise than the record did fail its load, unless that fails by itself.
func inMode(brain runtime.Brain, load *rerun.Load) runtime.Brain {
	if brain.Continuous == load.IsContinuous() || brain.New == nil {
		return brain
	}
	begin := brain.New
	brain.New = func(ctx context.Context) (runtime.Program, error) {
		program, err := begin(ctx)
		return program, cmp.Or(err, fmt.Errorf("the record is of a brain in %.40s mode, and this one is not", load.Mode))
	}
	return brain
}

func (r *Running) replaceHost(host *runtime.Host) *runtime.Host {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.host = inside.Of(host)
	return host
}

func (r *Running) conclude(summary string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conclusion = &steer.Finding{Summary: summary}
}

// finding is nil until a rerun has one. r.mu is held.
func (r *Running) finding() *steer.Finding {
	if r.rerun == nil {
		return nil
	}
	_, atDifference := r.rerun.Difference()
	return cmp.Or(atDifference, r.conclusion)
}
