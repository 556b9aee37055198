package launch

import (
	"context"
	"fmt"
	"slices"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// storeNotRewound is the code of the notice that a fork begins with.
const storeNotRewound = "STORE_NOT_REWOUND"

// PrepareFork makes a fork of the session at path, just before a wake, and prepares the brain's
// current code on it. It returns the messages which that wake took, and does not send them.
func (l *Launcher) PrepareFork(path string, wake int) (*Running, []string, error) {
	return l.fork(path, wake, l.Options)
}

// Fork is PrepareFork for the UI. The feed stays with the brain that it was meant for.
func (l *Launcher) Fork(path string, wake int) (brain steer.Brain, messages []string, err error) {
	options := l.Options
	for _, r := range slices.Backward(l.prepared()) {
		if r.Path() == path {
			options = r.options
			break
		}
	}
	options.Feed = nil
	running, messages, err := l.fork(path, wake, options)
	if err != nil {
		return nil, nil, err
	}
	return running, messages, nil
}

func (l *Launcher) fork(path string, wake int, options runtime.Options) (*Running, []string, error) {
	if err := l.checkSettings(); err != nil {
		return nil, nil, err
	}
	reader, err := l.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close() //nolint:errcheck // read only
	point, err := inside.Of(reader).ForkPoint(wake)
	if err != nil {
		return nil, nil, err
	}
	if point.Load.Mode == payload.Watched {
		return nil, nil, fmt.Errorf("cannot fork %[1]s: it is of a watched program. `brainflame rerun %[1]s --live -- COMMAND` goes on from its first change", point.Session.ID)
	}
	before := past{Info: point.Session, load: point.Load, lastSeq: point.LastSeq}
	before.load.Source = point.LatestLoad.Source // the brain may have moved since
	brain, options, err := l.choose("", options, before)
	if err != nil {
		return nil, nil, err
	}
	log, err := point.Fork(l.Dir, sessionlog.Options{Keep: l.Keep})
	if err != nil {
		return nil, nil, err
	}
	if point.UsesStore {
		brain = warningOfStore(brain, wake)
	}
	return l.adopt(log, brain, options, before), point.Messages, nil
}

// warningOfStore has a brain's load say in the conversation that a fork does not rewind everything.
func warningOfStore(brain runtime.Brain, wake int) runtime.Brain {
	text := fmt.Sprintf("the brain's store and knowledge are as they are now, not as they were at wake %d", wake)
	load := brain.New
	if load == nil {
		return brain // its load fails, and says why
	}
	brain.New = func(ctx context.Context) (runtime.Program, error) {
		_ = runtime.Emit(ctx, event.LogWarning, payload.Notice{Code: storeNotRewound, Value: text}) // only an unload refuses it
		return load(ctx)
	}
	return brain
}
