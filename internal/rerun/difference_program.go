package rerun

import (
	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// The differences of a watched program, whose requests are matched by package watch. Each takes the starts of their spans.

// RequestIsMissing is for a recorded request that the program has ended without.
func RequestIsMissing(recorded event.Event) *Difference { return isMissing(stepOf(recorded)) }

// RequestIsExtra is for a request when the record has none like it left.
func RequestIsExtra(made event.Event) *Difference { return isExtra(actOf(made), nil) }

// RequestDiffers is for a request in the place of another.
func RequestDiffers(recorded, made event.Event) *Difference {
	before, after := stepOf(recorded), actOf(made)
	d := differs(after, before)
	switch {
	case made.Type != event.Engine.Type(event.Running):
	case len(d.lines) == 0:
		d.hint = "The change is in what is recorded only as a digest, such as an image, a file or a cache mark."
	case hasOtherResult(recorded, made):
		d.hint = "The program's own tools run in a rerun, and one has given another result."
	default:
		d.hint = ""
	}
	return d
}

func hasOtherResult(recorded, made event.Event) bool {
	before, _ := payload.ModelCallOf(recorded) // what does not fit has no results
	after, _ := payload.ModelCallOf(made)
	for i, message := range after.Messages[:min(len(before.Messages), len(after.Messages))] {
		if !isSameMessage(before.Messages[i], message) {
			return message.Role == "tool" && before.Messages[i].Role == "tool"
		}
	}
	return false
}

// EndDiffers takes how the program has failed in the record and now. One of them may be nil.
func EndDiffers(recorded, now *event.Error) *Difference {
	switch {
	case recorded == nil:
		return &Difference{Summary: "the program has failed, and in the record it did not", lines: marked("+ ", plain.Failure(now))}
	case now == nil:
		return &Difference{Summary: "the program failed in the record, and now it does not", lines: marked("- ", plain.Failure(recorded))}
	default:
		return &Difference{Summary: "the program fails otherwise than in the record", lines: changes(recorded.Message, now.Message)}
	}
}

func stepOf(start event.Event) *step {
	start.Extra = without(start.Extra, isBookkeeping)
	return &step{event: &start, place: Place{Wake: start.Wake}}
}

func actOf(start event.Event) *Act {
	return &Act{Type: start.Type, Extra: without(start.Extra, isBookkeeping), Place: Place{Wake: start.Wake}}
}

func isBookkeeping(name string, _ gjson.Result) bool { return payload.IsBookkeeping(name) }
