package runtime

import (
	"context"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/runtime/event"
)

// Phase runs fn as a named stage of the current tick and returns what it returns.
//
// An error from fn is never swallowed. After an abort it comes back unchanged;
// otherwise it comes back inside one [event.Error], however many spans it passes
// through. A panic in fn becomes such an error, with the code PANIC. Outside a
// live wake fn is not called.
//
// Keep names the same from tick to tick: totals are kept by name.
func Phase[T any](ctx context.Context, name string, fn func(context.Context) (T, error)) (T, error) {
	return bracket(ctx, event.Phase, name, fn)
}

// System is [Phase] for a unit of work. It is stamped with the phase that ctx is in, if any.
func System[T any](ctx context.Context, name string, fn func(context.Context) (T, error)) (T, error) {
	return bracket(ctx, event.System, name, fn)
}

// RunPhase is [Phase] for a stage that has no result.
func RunPhase(ctx context.Context, name string, fn func(context.Context) error) error {
	return run(ctx, event.Phase, name, fn)
}

// RunSystem is [System] for work that has no result.
func RunSystem(ctx context.Context, name string, fn func(context.Context) error) error {
	return run(ctx, event.System, name, fn)
}

// Annotate adds attributes to the end of the span that ctx runs in. It is the place for
// ids, which would split a name's totals. A span has at most 64 KiB of them, as JSON.
func Annotate(ctx context.Context, attributes map[string]any) error {
	span, err := kernel.From(ctx, "annotate")
	if err != nil {
		return err
	}
	return span.Annotate(attributes)
}

// Breakpoint holds the brain until a person lets it go or the wake is aborted. With no
// screen on the session, and outside a wake, it does nothing.
func Breakpoint(ctx context.Context) { kernel.Breakpoint(ctx) }

func bracket[T any](ctx context.Context, kind event.Kind, name string, fn func(context.Context) (T, error)) (value T, err error) {
	span, err := kernel.Enter(ctx, kind, name)
	if err != nil {
		return value, err
	}
	defer span.Settle(&err)
	err = kernel.ErrExited
	return fn(span.Context())
}

// run is bracket with no value. It saves the closure that would join the two.
func run(ctx context.Context, kind event.Kind, name string, fn func(context.Context) error) (err error) {
	span, err := kernel.Enter(ctx, kind, name)
	if err != nil {
		return err
	}
	defer span.Settle(&err)
	err = kernel.ErrExited
	return fn(span.Context())
}
