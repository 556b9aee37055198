// Package braintest makes a recorded session a test for a brain in Go.
//
// Save a good session with `brainflame events last > testdata/refund.jsonl`, and then:
//
//	func TestRefund(t *testing.T) {
//		braintest.Rerun(t, "testdata/refund.jsonl", brain, runtime.Options{})
//	}
package braintest

import (
	"cmp"
	"testing"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime"
)

// Rerun does what `brainflame rerun` does, and fails the test with the diff at the first request
// or output that differs from the record at path. It needs no server, key, tool or person.
//
// options are for what the file does not choose, such as the Base that the session was run with.
func Rerun(t testing.TB, path string, brain runtime.Brain, options runtime.Options) {
	t.Helper()
	brain.Name = cmp.Or(brain.Name, "brain")
	launcher := &launch.Launcher{Dir: t.TempDir(), Brains: []runtime.Brain{brain}, Options: options}
	running, err := launcher.PrepareRerun(t.Context(), path, brain.Name, false)
	if err != nil {
		t.Fatal(plain.Text(err.Error()))
	}
	running.Start()
	<-running.Done()
	if err := cmp.Or(running.Unload(), running.Close()); err != nil {
		t.Errorf("rerun of %s: %s", path, plain.Text(err.Error()))
	}
}
