package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// maxResult limits the JSON that the brain is given. kernel.MaxEntry of it is recorded.
	maxResult = 64 << 20
	// maxMessage limits an error's message, and its stack.
	maxMessage = 16 << 10

	codeInvalid = "TOOL_INVALID"
	// CodeTimeout marks an error of a tool's own as a timeout.
	CodeTimeout = "TOOL_TIMEOUT"
)

// A Result is how a call went.
type Result struct {
	OK    bool            `json:"ok"`
	Value json.RawMessage `json:"value,omitempty"`
	Error *payload.Fault  `json:"error,omitempty"`
}

// Invalidf is the error for a mistake of the model's.
func Invalidf(format string, args ...any) error { return kernel.Errorf(codeInvalid, format, args...) }

// Misfit is the error for arguments that a check has refused.
func Misfit(why string) error {
	return Invalidf("the arguments do not fit the tool's input: %.2000s", why)
}

// record commits the result, and ends the span.
func (c *Call) record(ended ending) (Result, error) {
	fault, failure := c.judge(ended.err)
	result := Result{OK: fault == nil, Error: fault}
	if result.OK {
		result.Value = ended.value
	}
	text := c.fit(cmp.Or(ended.output.Text, textOf(ended.value)))
	err := c.effect.CommitResult(payload.Result{For: c.ID, OK: result.OK, Content: text, Error: fault})

	fields := map[string]any{"id": c.ID, "name": c.Name}
	switch {
	case len(ended.value) > kernel.MaxEntry:
		fields["result"] = c.fit(textOf(ended.value))
		fields["cut"] = true
	case len(ended.value) > 0:
		fields["result"] = ended.value
	}
	if failure != nil {
		fields["error"] = withKind(failure, fault.Kind)
	}
	if errors.Is(ended.err, kernel.ErrNobody) {
		c.effect.Notify("denied", fmt.Sprintf("%s was denied, since nobody is there to ask. --allow %[1]s lets it act", c.Name))
	}
	c.effect.EndAs(fault.Outcome(), nil, fields)
	return result, err
}

func playBack(playback *kernel.Playback) Result {
	recorded := playback.FinishCall()
	if !recorded.OK {
		return Result{Error: recorded.Error}
	}
	var end struct{ Result json.RawMessage }
	_ = json.Unmarshal(playback.End().Extra, &end) // the record has been checked
	return Result{OK: true, Value: end.Result}
}

// judge returns what the brain is told of an ending that is no success, and what the span records, if anything.
// Whether the call was stopped decides, and never the shape of its error.
func (c *Call) judge(err error) (*payload.Fault, *event.Error) {
	stoppedBy := context.Cause(c.effect.Context())
	var kind string
	switch {
	case c.effect.Aborted(), stoppedBy != nil && !errors.Is(stoppedBy, context.DeadlineExceeded):
		message := "the call was interrupted before it acted"
		if c.mayHaveActed.Load() {
			message = "the call was interrupted, and may be half done"
		}
		return &payload.Fault{Kind: payload.Interrupt, Message: message}, kernel.PanicIn(err)
	case stoppedBy != nil:
		kind = payload.Timeout
		err = &event.Error{Message: stoppedBy.Error()}
	case err == nil:
		return nil, nil
	default:
		kind = kindOf(err)
	}
	failure := kernel.Describe(err)
	secrets := c.effect.Load().Secrets()
	failure.Message = journal.Cut(secrets.Redact(failure.Message), maxMessage)
	failure.Stack = journal.Cut(secrets.Redact(failure.Stack), maxMessage)
	if kind != payload.Exception {
		failure.Stack = "" // no line of the brain's is to blame
	}
	if kind != payload.Exception || failure.Code == kernel.CodeUnknown {
		failure.Code = "TOOL_" + strings.ToUpper(kind)
	}
	return &payload.Fault{Kind: kind, Message: failure.Message}, failure
}

func kindOf(err error) string {
	code := kernel.Describe(err).Code
	switch {
	case errors.Is(err, kernel.ErrDenied), errors.Is(err, kernel.ErrNobody):
		return payload.Denied
	case code == codeInvalid:
		return payload.Invalid
	case code == CodeTimeout, errors.Is(err, context.DeadlineExceeded):
		return payload.Timeout
	default:
		return payload.Exception
	}
}

// withKind gives an error as any span records it, with the kind that the brain is told.
func withKind(failure *event.Error, kind string) json.RawMessage {
	encoded, _ := failure.MarshalJSON() // it has only strings
	return fmt.Appendf(nil, `{"kind":%q,%s`, kind, encoded[1:])
}

// textOf gives a string as itself, and any other value as its JSON.
func textOf(value json.RawMessage) string {
	var text string
	if len(value) > 0 && value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// fit cuts the middle from a text that is too long to record. A secret goes first, or the cut could leave a half of it.
func (c *Call) fit(text string) string {
	if len(text) > kernel.MaxEntry {
		text = c.effect.Load().Secrets().Redact(text)
		plain.Fit([]*string{&text}, kernel.MaxEntry)
	}
	return text
}
