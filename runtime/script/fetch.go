package script

import (
	"context"
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/internal/kernel"
)

// fetchHost is what prelude/fetch.ts may call. prelude/transfer.d.ts declares it.
func (m *machine) fetchHost() map[string]any {
	return map[string]any{"fetch": m.fetch, "watchWake": m.watchWake}
}

func (m *machine) fetch(input string, body []byte, answered, ended goja.Callable) map[string]any {
	asked := decode[fetchRequest](m, "fetch", input)
	f := m.current
	ctx, cancel := context.WithCancelCause(f.ctx)
	unwatch := context.AfterFunc(m.life, func() { cancel(kernel.ErrDismissed) })
	ctx, result := awaitEffect(ctx)
	tell := func(listener goja.Callable, args ...any) {
		m.post(f, func() error {
			result.noteNews()
			return m.callListener(listener, args)
		})
	}
	send := asked.begin(ctx, body) //nolint:bodyclose // receive closes it
	received := newDownload()
	m.operations.Add(1)
	go func() {
		defer cancel(kernel.ErrDismissed)
		defer unwatch()
		response, err := send()
		m.operations.Add(-1)
		if err == nil {
			err = receive(response, received, func(head fetchHead) { tell(answered, encode(head)) })
		} else {
			tell(answered, nil, problemOf(f.ctx, err))
		}
		received.finish(err)
		tell(ended)
	}()

	// This waits, so that the span ends inside the caller's.
	stop := func(reason goja.Value) {
		cancel(causeOf(reason))
		<-received.done
	}
	read := func(listener goja.Callable) { m.readBody(received, cancel, listener) }
	return map[string]any{"cancel": stop, "read": read}
}

// readBody heeds the wake that reads, which need not be the one that fetched.
func (m *machine) readBody(received *download, cancel context.CancelCauseFunc, listener goja.Callable) {
	f := m.current
	m.operations.Add(1)
	go func() {
		defer m.operations.Add(-1)
		chunk, err := received.take(f.ctx)
		switch {
		case errors.Is(err, io.EOF):
			m.tell(f, listener)
		case err != nil:
			cancel(kernel.ErrDismissed)
			<-received.done
			m.tell(f, listener, nil, problemOf(f.ctx, err))
		default:
			m.post(f, func() error {
				_, err := listener(nil, m.vm.ToValue(m.vm.NewArrayBuffer(chunk)))
				return err
			})
		}
	}()
}

func (m *machine) watchWake(listener goja.Callable) (unwatch func() bool) {
	f := m.current
	return context.AfterFunc(f.ctx, func() { m.tell(f, listener, problemOf(f.ctx, context.Cause(f.ctx))) })
}

// tell has a listener called in a frame. Any goroutine may call it.
func (m *machine) tell(f *frame, listener goja.Callable, args ...any) {
	m.post(f, func() error { return m.callListener(listener, args) })
}

func (m *machine) callListener(listener goja.Callable, args []any) error {
	values := make([]goja.Value, len(args))
	for i, arg := range args {
		values[i] = m.vm.ToValue(arg)
	}
	_, err := listener(nil, values...)
	return err
}

// nodeCodes are the codes that libraries look for in a failure's cause, by the words of the
// failure. A recorded one has nothing else to go by.
var nodeCodes = map[string]string{
	syscall.ECONNREFUSED.Error(): "ECONNREFUSED",
	syscall.ECONNRESET.Error():   "ECONNRESET",
	syscall.EPIPE.Error():        "EPIPE",
	syscall.ENETUNREACH.Error():  "ENETUNREACH",
	syscall.EHOSTUNREACH.Error(): "EHOSTUNREACH",
	"i/o timeout":                "ETIMEDOUT",
	"no such host":               "ENOTFOUND",
	io.EOF.Error():               "UND_ERR_SOCKET",
}

// problemOf describes an error to code that runs in ctx.
func problemOf(ctx context.Context, err error) map[string]any {
	failure := kernel.Describe(err)
	problem := map[string]any{"code": failure.Code, "message": failure.Message}
	for words, code := range nodeCodes {
		if strings.HasSuffix(failure.Message, words) {
			problem["code"] = code
		}
	}
	if reason, ok := errors.AsType[kernel.Abort](context.Cause(ctx)); ok {
		problem["abort"] = string(reason)
	}
	return problem
}
