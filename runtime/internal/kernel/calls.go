package kernel

import (
	"crypto/rand"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// The entries of a call, and of its result. There are none for a call that a tool makes.

// NewCallID has nine characters, since some servers take no other length.
func NewCallID() string { return rand.Text()[:9] }

// CommitCode writes the entry that asks for code to be run.
func (s *Span) CommitCode(call payload.Call) error {
	if s.IsInTool() {
		return nil
	}
	l := s.Load()
	extra, err := l.value(event.Action, call)
	if err != nil {
		return err
	}
	_, err = l.commit(s.Signal(), s, event.Action, l.withOrigin(extra, l.replies.claimCode(call.Content)))
	return err
}

// CommitCall writes the entry that calls a tool. Its arguments are at most [MaxEntry].
func (s *Span) CommitCall(call payload.ToolCall) error {
	if s.IsInTool() {
		return nil
	}
	l := s.Load()
	extra := l.withOrigin(l.payloadUpTo(maxEffect, call), l.replies.claimCall(call))
	_, err := l.commit(s.Signal(), s, event.ActionTool, extra)
	return err
}

// CommitResult writes the entry that answers the effect's call. Its content is at most [MaxEntry].
func (e *Effect) CommitResult(result payload.Result) error {
	if e.parent.IsInTool() {
		return nil
	}
	l := e.Load()
	_, err := l.commit(e.Signal(), e.Span, event.ActionResult, l.payloadUpTo(maxEffect, result))
	return err
}
