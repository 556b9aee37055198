package event

import (
	"encoding/json"
	"fmt"
)

// Validate checks the rules that every log written by this runtime keeps, and
// returns the first breach. It takes a whole session that neither the gate nor damage has thinned.
// A span may lack its end: the process may have died.
func Validate(events []Event) error {
	ended := map[int64]bool{} // by start
	for i, e := range events {
		if problem := breach(events[:i], e, ended); problem != "" {
			return fmt.Errorf("event %d (%s) %s", e.Seq, e.Type, problem)
		}
	}
	return nil
}

func breach(before []Event, e Event, ended map[int64]bool) string {
	kind, outcome := e.Span()
	switch {
	case e.Seq != int64(len(before)):
		return fmt.Sprintf("stands in place %d", len(before))
	case len(before) > 0 && e.Ns < before[len(before)-1].Ns:
		return "goes back in time"
	case !json.Valid(e.Data()):
		return "has a payload that is not JSON"
	case outcome == Failed && e.Failure() == nil:
		return "has no error"
	case e.Ref == None && outcome != Running:
		return "names no start"
	case e.Ref == None && (kind == Tick || kind == Phase || kind == System):
		return "has no parent"
	case e.Ref == None:
		return ""
	case e.Ref < 0 || e.Ref >= e.Seq:
		return "refers to no earlier event"
	}
	start := before[e.Ref]
	startKind, state := start.Span()
	switch {
	case startKind == NoSpan || state != Running:
		return "refers to an event that starts no span"
	case start.Wake != e.Wake:
		return "refers to a span of another wake"
	case outcome == Running:
		return ""
	case ended[e.Ref]:
		return "ends a span twice"
	case startKind != kind || start.Tick != e.Tick || start.Phase != e.Phase || start.System != e.System:
		return "does not match its start"
	}
	ended[e.Ref] = true
	return ""
}
