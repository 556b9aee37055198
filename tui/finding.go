package tui

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// differenceCode is that of the notice that holds a rerun's diff.
	differenceCode = "difference"
	// findingPoll is how often a rerun is asked for its finding, which no event need announce.
	findingPoll = 50 * time.Millisecond
	// findingReach is how many highlights from its end a recorded difference is looked for.
	findingReach = 1024
)

func isDifference(e event.Event) bool {
	return payload.IsNotice(e.Type, e.Extra) && gjson.GetBytes(e.Extra, "notice").Str == differenceCode
}

// awaitsFinding is true for a rerun in this process that has not come to one.
func (s *session) awaitsFinding() bool {
	return s.runsHere && inside.Of(s.info).RerunOf != "" && s.finding == nil
}

// untilFinding returns a context that also ends when the brain has one.
func (o *traceOwner) untilFinding(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	brain := o.running
	go func() {
		defer cancel()
		for ctx.Err() == nil && brain.State().Rerun == nil {
			time.Sleep(findingPoll)
		}
	}()
	return ctx, cancel
}

// recordedFinding is the difference that a rerun in another process has met, or nil.
func (o *traceOwner) recordedFinding() *steer.Finding {
	if inside.Of(o.known.info).RerunOf == "" {
		return nil
	}
	highlights, _ := o.reader.Highlights(event.None, o.trace.LastSeq()+1, findingReach) // the trace reports a file that cannot be read
	at := slices.IndexFunc(highlights, isDifference)
	if at < 0 {
		return nil
	}
	summary, _, _ := strings.Cut(payload.EntryOf(highlights[at]).Text, "\n")
	return &steer.Finding{Summary: summary, Differs: true, At: highlights[at].Seq}
}

// findingBanner is neither red nor amber: a difference is no failure and no interruption.
func (s scene) findingBanner() run {
	if s.finding.Differs {
		return run{s.chip, "≠ " + s.finding.Summary}
	}
	return run{s.states[event.Running].fill, "✓ " + s.finding.Summary}
}

// goToDifference does so once, when the log has it.
func (s *session) goToDifference() intent {
	if s.hasPassedDifference || s.finding == nil || !s.finding.Differs || s.lastSeq < s.finding.At {
		return nil
	}
	s.hasPassedDifference = true
	at := goal{seq: s.finding.At}
	// The conversation has most room while it has the focus.
	takeFocus := doing(func() {
		if s.focus != inApproval && s.message.text() == "" && s.layout.reachable(s.scene, inConversation) {
			s.focus = inConversation
		}
	})
	return lookup(func(from source) intent { return several{from.arrivalAt(at), takeFocus} })
}

// differenceLines colours a difference's notice, line by line. The first is its summary.
func (t *theme) differenceLines(text string) (lines []run) {
	for line := range strings.Lines(text) {
		tint := t.plain
		switch {
		case len(lines) == 0:
			tint = t.bold
		case strings.HasPrefix(line, "+ "):
			tint = t.added
		case strings.HasPrefix(line, "- "):
			tint = t.code
		case strings.HasPrefix(line, "@ "):
			tint = t.dim
		}
		lines = append(lines, run{tint, line})
	}
	return lines
}
