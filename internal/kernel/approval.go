package kernel

import (
	"context"
	"errors"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

// The two ways for a request to be denied.
var (
	ErrDenied = errors.New("the user did not allow this")
	ErrNobody = errors.New("this needs a person's approval, and nobody is there to ask")
)

// approvals are those that wait for an answer, by the seqs of their starts.
type approvals struct {
	mu      sync.Mutex
	waiting map[int64]question
}

type question struct {
	tool   string
	answer chan steer.Verdict
}

// Ask returns nil if a tool may do what the request shows. Unless the user has allowed the
// tool, that takes an approval, which waits for a person or the wake's abort.
func Ask(ctx context.Context, request payload.Approval) error {
	span, err := From(ctx, "ask")
	if err != nil {
		return err
	}
	l := span.Load()
	if l.isAllowed(request.Tool) {
		return nil
	}
	encoded, err := l.Encode(request)
	if err != nil || len(encoded) > maxEffect {
		return Errorf(CodeTooLarge, "what %s would do is too large to show for approval", request.Tool)
	}
	approval, answer, err := l.beginApproval(ctx, request)
	if err != nil {
		return err
	}
	defer l.forgetApproval(approval)
	verdict, err := l.await(approval.Context(), answer)
	switch {
	case errors.Is(err, ErrNobody):
		approval.EndAs(event.Complete, nil, map[string]any{"answer": steer.No, "unattended": true})
		return err
	case err != nil:
		approval.EndAs(event.Interrupted, nil, nil)
		return err
	}
	approval.EndAs(event.Complete, nil, map[string]any{"answer": verdict})
	if verdict == steer.No {
		return ErrDenied
	}
	return nil
}

func (l *Load) isAllowed(tool string) bool {
	for pattern := range strings.SplitSeq(l.Allow, ",") {
		matches, _ := path.Match(strings.TrimSpace(pattern), tool) // a malformed pattern allows nothing
		if matches {
			return true
		}
	}
	return l.Log.Audience().HasAllowed(tool)
}

// beginApproval is one step, so that no answer can come before its question is known.
func (l *Load) beginApproval(ctx context.Context, request payload.Approval) (*Effect, <-chan steer.Verdict, error) {
	l.approvals.mu.Lock()
	defer l.approvals.mu.Unlock()
	approval, err := Begin(ctx, event.Approval, request)
	if err != nil {
		return nil, nil, err
	}
	if l.approvals.waiting == nil {
		l.approvals.waiting = map[int64]question{}
	}
	answer := make(chan steer.Verdict, 1)
	if l.Log.Audience().HasAllowed(request.Tool) {
		answer <- steer.Always // it was said just now
	} else {
		l.approvals.waiting[approval.record.Seq] = question{request.Tool, answer}
	}
	return approval, answer, nil
}

func (l *Load) forgetApproval(approval *Effect) {
	l.approvals.mu.Lock()
	defer l.approvals.mu.Unlock()
	delete(l.approvals.waiting, approval.record.Seq)
}

// await gives up once no screen is left that could answer.
func (l *Load) await(ctx context.Context, answer <-chan steer.Verdict) (steer.Verdict, error) {
	for ctx.Err() == nil {
		if len(answer) == 0 && !l.hasScreen() {
			return steer.No, ErrNobody
		}
		select {
		case verdict := <-answer:
			return verdict, context.Cause(ctx)
		case <-ctx.Done():
		case <-time.After(steer.WatchingEvery):
		}
	}
	return steer.No, context.Cause(ctx)
}

// Answer answers the approval that starts at a seq, if that still waits. Always
// answers the tool's other approvals too.
func (l *Load) Answer(seq int64, verdict steer.Verdict) {
	l.approvals.mu.Lock()
	defer l.approvals.mu.Unlock()
	asked, isWaiting := l.approvals.waiting[seq]
	if !isWaiting {
		return
	}
	asked.answer <- verdict
	delete(l.approvals.waiting, seq)
	if verdict != steer.Always {
		return
	}
	l.Log.Audience().Allow(asked.tool)
	for seq, other := range l.approvals.waiting {
		if other.tool == asked.tool {
			other.answer <- verdict
			delete(l.approvals.waiting, seq)
		}
	}
}
