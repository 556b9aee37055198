package kernel

import (
	"context"
	"time"
)

// A spanContext is a span as brain code sees it. It shares the span's memory, which keeps
// a span to one allocation, and none of its methods, which would let a brain write the
// kernel's records.
type spanContext Span

type spanKey struct{}

// Context returns the context of the code inside the span.
func (s *Span) Context() context.Context { return (*spanContext)(s) }

func (c *spanContext) Deadline() (time.Time, bool) { return c.outer.Deadline() }
func (c *spanContext) Done() <-chan struct{}       { return c.outer.Done() }
func (c *spanContext) Err() error                  { return c.outer.Err() }

// Value gives the context and not the span, since a context of the brain's own can learn the key.
func (c *spanContext) Value(key any) any {
	if key == (spanKey{}) {
		return c
	}
	return c.outer.Value(key)
}

// From returns the span that ctx runs in. call names the caller in the error.
func From(ctx context.Context, call string) (*Span, error) {
	c := contextIn(ctx)
	if c == nil {
		return nil, errNoContext(call)
	}
	return (*Span)(c), nil
}

// contextIn returns the nearest span's context, or nil.
func contextIn(ctx context.Context) *spanContext {
	c, ok := ctx.(*spanContext)
	if !ok {
		c, _ = ctx.Value(spanKey{}).(*spanContext)
	}
	return c
}

func errNoContext(call string) error {
	return Errorf(CodeBeforeLoad, "%s needs the context that the runtime gave the brain", call)
}
