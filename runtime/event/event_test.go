package event_test

import (
	"encoding/json"
	"slices"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

func TestEnvelopesComeBackAsTheyWere(t *testing.T) {
	for _, line := range []string{
		`{"type":"cognet:system:complete","time":{"seq":9,"ms":5,"ns":7},"context":{"runId":"3","span":8},"data":{"tick":1,"phase":null,"system":"a\"b","durationMs":0.42}}`,
		`{"type":"cognet:tick:failed","time":{"seq":9,"ms":5,"ns":7},"context":{"runId":"x","span":0},"data":{"tick":2,"durationMs":1,"error":{"code":"A","message":"<b>"}}}`,
		`{"type":"cognet:entity:add","time":{"seq":9,"ms":5,"ns":7},"context":{"parent":0},"data":{"tick":0,"phase":"p","entity":"é"}}`,
		`{"type":"cognet:mine","time":{"seq":0,"ms":5,"ns":0},"context":{},"data":[1,2]}`,
	} {
		var e event.Event
		Check(t, json.Unmarshal([]byte(line), &e))
		if e.RunID != "" {
			e.Wake = 1
		}
		again, err := e.MarshalJSON()
		Check(t, err)
		Equal(t, string(again), line)
	}
}

func TestValidateNamesEachBreach(t *testing.T) {
	var good []event.Event
	for e, err := range (Ticks{Count: 1, PerWake: 1}).Events {
		Check(t, err)
		good = append(good, e)
	}
	Check(t, event.Validate(good))
	for want, spoil := range map[string]func(e *event.Event){
		"stands in place":          func(e *event.Event) { e.Seq++ },
		"goes back in time":        func(e *event.Event) { e.Ns = 0 },
		"has no error":             func(e *event.Event) { e.Type = "cognet:system:failed" },
		"names no start":           func(e *event.Event) { e.Ref = event.None },
		"does not match its start": func(e *event.Event) { e.System = "other" },
	} {
		events := slices.Clone(good)
		spoil(&events[6])
		Holds(t, event.Validate(events), want)
	}
}
