package kernel

import (
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// The entries of a call, and of its result. There are none for a call that a tool makes.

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
	return s.commitOwn(event.Action, extra, l.replies.claimCode(call.Content))
}

// CommitCall writes the entry that calls a tool. Its arguments are at most [MaxEntry].
func (s *Span) CommitCall(call payload.ToolCall) error {
	if s.IsInTool() {
		return nil
	}
	l := s.Load()
	return s.commitOwn(event.ActionTool, l.payloadUpTo(maxEffect, call), l.replies.claimCall(call))
}

// CommitResult writes the entry that answers the effect's call. Its content is at most [MaxEntry].
func (e *Effect) CommitResult(result payload.Result) error {
	if e.parent.IsInTool() {
		return nil
	}
	return e.CommitLateResult(result)
}

// CommitLateResult is [Effect.CommitResult] in any span, for a call whose own has ended.
func (s *Span) CommitLateResult(result payload.Result) error {
	l := s.Load()
	_, err := l.commit(s.Signal(), s, event.ActionResult, l.payloadUpTo(maxEffect, result))
	return err
}
