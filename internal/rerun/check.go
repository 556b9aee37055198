package rerun

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

var errOldRelease = errors.New("it is from an earlier release or another runtime, which did not record all that a brain gets: record it again")

// ErrWatched refuses to give a brain the record of a watched program.
var ErrWatched = errors.New("it is of a watched program, and a record chooses no command: name that after --")

// check refuses an event that cannot follow those before it.
func (r *reader) check(e *event.Event) error {
	kind, outcome := e.Span()
	if err := CheckOrder(e, r.record.lastSeq); err != nil {
		return err
	}
	switch {
	case kind == event.Load && payload.LoadOf(*e).Mode == payload.Watched:
		return ErrWatched
	case e.Ns < 0:
		return errOldRelease
	case r.load == nil && (e.IsEntry() || kind != event.NoSpan && kind != event.Load):
		return fmt.Errorf("event %d (%s) lies outside any load of a brain", e.Seq, e.Type)
	case kind == event.Other:
		return fmt.Errorf("event %d (%s) is no span of a brain's", e.Seq, e.Type)
	case kind != event.Load && r.load != nil && e.Ns < r.lastNs:
		return fmt.Errorf("event %d (%s) goes back in time", e.Seq, e.Type)
	case outcome != event.Running && r.open[e.Ref].kind != kind:
		return fmt.Errorf("event %d (%s) ends no span that is open", e.Seq, e.Type)
	case outcome == event.Failed && e.Failure() == nil:
		return fmt.Errorf("event %d (%s) has no error", e.Seq, e.Type)
	case e.Type == event.Stimulus && gjson.GetBytes(e.Extra, "content").Type != gjson.String:
		return fmt.Errorf("event %d (%s) has no text", e.Seq, e.Type)
	default:
		return nil
	}
}

// CheckOrder refuses an event unless nothing is missing between it and the one before.
func CheckOrder(e *event.Event, before int64) error {
	next := before + 1
	switch {
	case e.Seq < next:
		return fmt.Errorf("event %d stands after event %d: its lines are repeated or out of order", e.Seq, before)
	case e.Seq > next:
		return fmt.Errorf("it lacks %s before event %d: --keep has gated them, or lines were deleted or moved", plain.Count(e.Seq-next, "event"), e.Seq)
	case e.Type == event.Gap:
		return gapError(e)
	default:
		return nil
	}
}

func gapError(gap *event.Event) error {
	events := plain.Count(gjson.GetBytes(gap.Extra, "events").Int(), "event")
	reason := gjson.GetBytes(gap.Extra, "reason").Str
	switch reason {
	case "":
		return fmt.Errorf("its log could not keep up, and shed %s before event %d", events, gap.Seq)
	case "keep":
		return fmt.Errorf("it lacks %s before event %d: --keep has gated them", events, gap.Seq)
	default:
		return fmt.Errorf("it has lost %s before event %d (%s)", events, gap.Seq, reason)
	}
}

// CheckWhole refuses a payload that a limit has cut.
func CheckWhole(e *event.Event) error {
	isOmitted := gjson.GetBytes(e.Extra, "omitted").Bool() || gjson.GetBytes(e.Extra, "error.code").Str == "LOG_FULL"
	if isOmitted || gjson.GetBytes(e.Extra, "cut").Bool() {
		return fmt.Errorf("event %d (%s) was too large to be recorded whole", e.Seq, e.Type)
	}
	return nil
}

// The fields that an effect's start must have, and its end if it is complete.
var (
	requestFields = map[event.Kind]string{event.Engine: "model", event.Tool: "name", event.Capsule: "code", event.Fetch: "url"}
	resultFields  = map[event.Kind]string{event.Engine: "text", event.Tool: "name", event.Capsule: "id"}
)

func checkRequest(start *event.Event, kind event.Kind) error {
	if requestFields[kind] == "" {
		return fmt.Errorf("event %d (%s) lies outside a tool", start.Seq, start.Type)
	}
	if err := CheckWhole(start); err != nil {
		return err
	}
	return checkText(start, requestFields[kind])
}

func checkText(e *event.Event, field string) error {
	if field != "" && gjson.GetBytes(e.Extra, field).Type != gjson.String {
		return fmt.Errorf("event %d (%s) has no text for its %q", e.Seq, e.Type, field)
	}
	return nil
}

func checkResult(effect *Effect) error {
	end := &effect.End
	if err := CheckWhole(end); err != nil || effect.Outcome() != event.Complete {
		return err
	}
	kind, _ := end.Span()
	var fits bool
	switch kind {
	case event.Engine:
		_, fits = payload.ModelReplyOf(*end)
	case event.Fetch:
		var fetched payload.Fetched
		fetched, fits = payload.FetchedOf(*end)
		fits = fits && (fetched.Status > 0 || effect.WasCancelled())
	default:
		_, fits = effect.Result()
	}
	if !fits {
		return fmt.Errorf("event %d (%s) does not have the result of a %s", end.Seq, end.Type, nouns[kind])
	}
	return checkText(end, resultFields[kind])
}
