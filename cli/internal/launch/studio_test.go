package launch_test

import (
	"testing"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
)

var escape = steer.Interrupt{Wake: steer.AnyWake}

// A studio records sessions and reruns them, in one data folder.
type studio struct {
	t      testing.TB
	dir    string
	brains []runtime.Brain
}

func newStudio(t testing.TB, brains ...runtime.Brain) *studio {
	return &studio{t: t, dir: t.TempDir(), brains: brains}
}

func feedOf(messages []string) chan string {
	feed := make(chan string, len(messages))
	for _, message := range messages {
		feed <- message
	}
	close(feed)
	return feed
}

// prepare makes a brain that is unloaded after its messages, if it has any.
func (s *studio) prepare(ref, resume string, options runtime.Options, messages ...string) *launch.Running {
	s.t.Helper()
	options.Feed = feedOf(messages)
	options.Unattended = len(messages) > 0
	running, err := (&launch.Launcher{Dir: s.dir, Brains: s.brains, Options: options, Reload: options.Attended}).Prepare(ref, resume)
	Check(s.t, err)
	s.t.Cleanup(func() { _ = running.Close() })
	return running
}

func (s *studio) finish(running *launch.Running) Record {
	s.t.Helper()
	running.Start()
	<-running.Done()
	return s.stop(running)
}

func (s *studio) stop(running *launch.Running) Record {
	s.t.Helper()
	err := running.Unload()
	Check(s.t, running.Close())
	record := Read(s.t, running.Path())
	record.Err = err
	Check(s.t, event.Validate(record.Events))
	return record
}

func (s *studio) record(ref string, options runtime.Options, messages ...string) Record {
	s.t.Helper()
	return s.finish(s.prepare(ref, "", options, messages...))
}

func (s *studio) prepareRerun(path, ref string, options runtime.Options, live bool) (*launch.Running, error) {
	return (&launch.Launcher{Dir: s.dir, Brains: s.brains, Options: options}).PrepareRerun(s.t.Context(), path, ref, live)
}

func (s *studio) rerun(path, ref string) Record {
	s.t.Helper()
	running, err := s.prepareRerun(path, ref, runtime.Options{}, false)
	Check(s.t, err)
	return s.finish(running)
}
