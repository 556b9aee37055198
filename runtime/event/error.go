package event

import (
	"encoding/json"
	"errors"
	"fmt"
)

// An Error is a failure as the log records it.
type Error struct {
	// Code is UNKNOWN for an ordinary error; docs/events.md lists the others.
	Code    string
	Message string
	// Stack says where it happened, innermost first. It may be empty.
	Stack string
	// Cause is what [errors.Is] and [errors.As] go on to. It may be nil.
	Cause error
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Cause }

// maxCauses ends a chain of causes that is cyclic, or too long to be of use.
const maxCauses = 8

type wireError struct {
	Code    string     `json:"code"`
	Message string     `json:"message"`
	Stack   string     `json:"stack,omitempty"`
	Cause   *wireError `json:"cause,omitempty"`
}

// MarshalJSON writes {code, message, stack?, cause?}. It leaves out causes that
// only repeat the message before them.
func (e *Error) MarshalJSON() ([]byte, error) {
	root := &wireError{Code: e.Code, Message: e.Message, Stack: e.Stack}
	last := root
	for cause, n := e.Cause, 0; cause != nil && n < maxCauses; cause, n = errors.Unwrap(cause), n+1 {
		next := &wireError{Code: "UNKNOWN", Message: fmt.Sprint(cause)}
		if coded, ok := cause.(*Error); ok { //nolint:errorlint // each link is described by itself
			next.Code, next.Stack = coded.Code, coded.Stack
		}
		if next.Message != last.Message {
			last.Cause, last = next, next
		}
	}
	return marshal(root)
}

// UnmarshalJSON reads an error object, or a bare string as its message. Other
// runtimes put anything in these fields, so what is no string is kept as JSON.
func (e *Error) UnmarshalJSON(data []byte) error {
	var wire struct {
		Code, Message, Stack json.RawMessage
		Cause                *Error
	}
	if len(data) == 0 || data[0] != '{' {
		*e = Error{Code: "UNKNOWN", Message: loose(data)}
		return nil
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	*e = Error{Code: loose(wire.Code), Message: loose(wire.Message), Stack: loose(wire.Stack)}
	if wire.Cause != nil {
		e.Cause = wire.Cause
	}
	return nil
}
