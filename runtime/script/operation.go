package script

import (
	"context"
	"errors"
	"sync"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/internal/kernel"
)

// An operation is work that a script has asked Go for, and that has a goroutine of its own.
type operation struct {
	machine  *machine
	frame    *frame
	listener goja.Callable
	ctx      context.Context
	cancel   context.CancelCauseFunc
	done     chan struct{}
	*awaited
}

// awaited follows the first effect under a context, until the script has been given its result.
type awaited struct {
	// begun is closed once the effect is on record.
	begun  chan struct{}
	effect *kernel.Effect
}

func awaitEffect(ctx context.Context) (context.Context, *awaited) {
	a := &awaited{begun: make(chan struct{})}
	var first sync.Once
	return kernel.WhenBegun(ctx, func(effect *kernel.Effect) {
		first.Do(func() {
			a.effect = effect
			close(a.begun)
		})
	}), a
}

// noteNews comes before the script hears anything of the effect, on the script's thread.
func (a *awaited) noteNews() {
	if a.effect != nil && a.effect.NoteResult() {
		a.effect = nil
	}
}

// operate starts work. The function that it returns cancels the work and waits for it, so
// that its span ends inside the caller's.
//
// It returns once the work is on record, so that equal requests stand in the order that they were made.
func (m *machine) operate(listener goja.Callable, work func(ctx context.Context, send func(any)) error) func(reason goja.Value) {
	o := m.newOperation(listener)
	o.start(work)
	select {
	case <-o.begun:
	case <-o.done:
	}
	return func(reason goja.Value) {
		o.stop(reason)
		<-o.done
	}
}

func (m *machine) newOperation(listener goja.Callable) *operation {
	ctx, cancel := context.WithCancelCause(m.current.ctx)
	o := &operation{machine: m, frame: m.current, listener: listener, cancel: cancel, done: make(chan struct{})}
	o.ctx, o.awaited = awaitEffect(ctx)
	return o
}

func (o *operation) start(work func(ctx context.Context, send func(any)) error) {
	m := o.machine
	unwatch := context.AfterFunc(m.life, func() { o.cancel(kernel.ErrDismissed) })
	m.operations.Add(1)
	go func() {
		defer close(o.done)
		defer m.operations.Add(-1)
		defer o.cancel(nil)
		defer unwatch()
		err := work(o.ctx, func(piece any) {
			encoded := encode(piece)
			o.tell(func() []goja.Value { return []goja.Value{m.vm.ToValue(encoded)} })
		})
		o.tell(func() []goja.Value {
			if err == nil {
				return nil
			}
			return []goja.Value{goja.Undefined(), m.thrown(err)}
		})
	}()
}

func (o *operation) tell(args func() []goja.Value) {
	o.machine.post(o.frame, func() error {
		o.noteNews()
		_, err := o.listener(nil, args()...)
		return err
	})
}

func (o *operation) stop(reason goja.Value) { o.cancel(causeOf(reason)) }

// causeOf gives why a script cancels: for its signal's reason, or else as no longer wanted.
func causeOf(reason goja.Value) error {
	if reason == nil || goja.IsUndefined(reason) {
		return kernel.ErrDismissed
	}
	return errors.New("the call's signal was aborted: " + reason.String())
}
