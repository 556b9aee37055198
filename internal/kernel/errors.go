package kernel

import (
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/runtime/event"
)

// Codes that more than one package uses.
const (
	CodeBeforeLoad = "COGNET_ACCESSED_BEFORE_LOAD"
	CodeForbidden  = "COGNET_EMIT_FORBIDDEN"
	CodeUnknown    = "UNKNOWN"
	CodeTooLarge   = "LIMIT_EXCEEDED"
	codePanic      = "PANIC"
)

// ErrExited is the error of a callback that neither returned nor panicked. A
// wrapper holds it while the callback runs.
var ErrExited = errors.New("the callback called runtime.Goexit")

// ErrDismissed cancels a call whose caller has had enough of it. That is no failure.
var ErrDismissed = errors.New("the caller stopped listening")

// Errorf makes a coded error. A %w in the format becomes its cause.
func Errorf(code, format string, args ...any) *event.Error {
	err := fmt.Errorf(format, args...)
	return &event.Error{Code: code, Message: err.Error(), Cause: errors.Unwrap(err)}
}

// Panicked turns a recovered value into an error. Call it from the deferred
// function, while the stack is still that of the panic.
func Panicked(value any) *event.Error {
	cause, _ := value.(error)
	return &event.Error{Code: codePanic, Message: fmt.Sprint("panic: ", value), Stack: brainStack(), Cause: cause}
}

// PanicIn returns the panic that err stems from, or nil. A panic is a bug even
// during an abort, so an interrupted span records it.
func PanicIn(err error) *event.Error {
	if coded, ok := errors.AsType[*event.Error](err); ok && coded.Code == codePanic {
		return coded
	}
	return nil
}

// wrap returns what to record for a failure, and what to pass outward: the
// error itself if it is or holds a coded one, else a new coded one around it.
func wrap(err error) (*event.Error, error) {
	coded, ok := errors.AsType[*event.Error](err)
	if !ok {
		failure := &event.Error{Code: CodeUnknown, Message: fmt.Sprint(err), Stack: brainStack(), Cause: err}
		return failure, failure
	}
	failure := *coded
	failure.Message = fmt.Sprint(err) // the brain may have added context on the way out
	if failure.Stack == "" {
		failure.Stack = brainStack()
	}
	return &failure, err
}

// Describe returns what to record for err.
func Describe(err error) *event.Error {
	failure, _ := wrap(err)
	return failure
}

const module = "github.com/brainflame/brainflame/"

// runtimePrefixes begin the names of the functions that run a brain, or that it calls.
var runtimePrefixes = []string{"runtime.", module + "runtime.", module + "runtime/", module + "internal/kernel.", module + "internal/web."}

// brainStack lists the calling goroutine's frames, without Go's and this runtime's own.
func brainStack() string {
	callers := make([]uintptr, 64)
	frames := goruntime.CallersFrames(callers[:goruntime.Callers(2, callers)])
	var lines []string
	for more := true; more; {
		var frame goruntime.Frame
		frame, more = frames.Next()
		name := frame.Function
		if slices.ContainsFunc(runtimePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		if strings.HasPrefix(name, "github.com/dop251/goja") || strings.HasPrefix(name, module+"internal/") {
			break // from here outward is the host
		}
		lines = append(lines, fmt.Sprintf("at %s (%s:%d)", name[strings.LastIndexByte(name, '/')+1:], frame.File, frame.Line))
	}
	return strings.Join(lines, "\n")
}
