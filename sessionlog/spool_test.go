package sessionlog_test

import (
	"context"
	"sync"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/sessionlog"
)

func TestALogThatOpenSpansHaveFilledRestsUntilTheyEnd(t *testing.T) {
	t.Parallel()
	const crowd = 3000
	allOpen, disperse := make(chan struct{}), make(chan struct{})
	rig := StartOn(t, create(t, sessionlog.SmallRing), Once(func(ctx context.Context) error {
		var opened sync.WaitGroup
		opened.Add(crowd)
		wait := func(context.Context) error {
			opened.Done()
			<-disperse
			return nil
		}
		for range crowd {
			go func() { _ = runtime.RunSystem(ctx, "crowd", wait) }()
		}
		opened.Wait()
		return runtime.RunSystem(ctx, "last", func(ctx context.Context) error {
			close(allOpen)
			return untilAbort(ctx)
		})
	}), plainOptions, "go")
	<-allOpen
	Eventually(t, "the log at rest", rig.Log.IsIdle)
	Equal(t, Read(t, rig.Log.Path()).Lines("system:start last"), nil)
	close(disperse)
	rig.Await("system:start last", 1)
	Check(t, rig.Stop().Err)
}
