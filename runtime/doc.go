// Package runtime runs a brain and records how it thinks.
//
// A brain is a loop. The runtime wakes it, on a message or on a clock, and calls
// the loop once per tick until it stops. The brain names the stages of a tick
// with [Phase] and the units of work in them with [System]; those names are the
// trace.
//
//	func loop(ctx context.Context, tick *runtime.Tick) error {
//		defer tick.Stop()
//		answer, err := runtime.Phase(ctx, "think", func(ctx context.Context) (string, error) {
//			return think(ctx, tick.Text())
//		})
//		if err != nil {
//			return err
//		}
//		return runtime.Say(ctx, answer)
//	}
//
// # Context
//
// Every call takes the context that the runtime passed in, or one derived from
// it. That is how a span finds its parent, so goroutines may fan out freely, and
// any number of brains may run in one process.
//
// # Interrupted is not failed
//
// An abort cancels the wake's context. A callback that returns an error after
// that is recorded as interrupted, whatever the error is; one that returns an
// error without it has failed, even if the error is [context.Canceled]. A wake
// that ends normally never cancels its context.
//
// # Running a brain
//
// Hand the brain to cli.Main to get the whole tool around it, or embed it with
// [NewHost] and a log from package sessionlog.
package runtime
