package testkit

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
)

func (s *script) wait(d time.Duration) { s.ns += int64(d) }

// endWith ends a span with a payload.
func (s *script) endWith(start event.Event, outcome event.Outcome, extra string) {
	kind, _ := start.Span()
	e := inSpan(start, kind.Type(outcome), extra)
	e.Duration = time.Duration(s.ns - start.Ns)
	s.add(e)
}

func (s *script) loadAgent() {
	load := s.add(inSpan(nowhere, "cognet:load:start", `{"name":"clerk","mode":"invocation","options":{"values":true}}`))
	s.wait(3 * time.Millisecond)
	s.end(load, event.Complete)
}

// A turn is a wake with one tick and one phase.
type turn struct{ wake, tick, phase event.Event }

func (s *script) beginTurn(number int, message string) (t turn) {
	s.wait(time.Second)
	s.add(inSpan(nowhere, event.Stimulus, `{"content":`+quote(message)+`}`))
	t.wake = s.start(nowhere, event.Wake, "", number)
	t.tick = s.start(t.wake, event.Tick, "", 1)
	t.phase = s.start(t.tick, event.Phase, "answer", 0)
	s.wait(time.Millisecond)
	return t
}

func (s *script) endTurn(t turn, outcome event.Outcome, extra string) {
	for _, start := range []event.Event{t.phase, t.tick, t.wake} {
		s.wait(time.Millisecond)
		s.endWith(start, outcome, extra)
	}
}

func (s *script) write(parent event.Event, typ, entity, component, value string) {
	e := inSpan(parent, typ, `{"value":`+cmp.Or(value, "null")+`}`)
	e.Entity = entity
	e.Component = component
	s.add(e)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

// Agent makes a support agent's session: a wake that calls a model, runs code and answers in
// chunks, one that fails, one that is interrupted, and one whose end was never written.
func Agent(yield func(event.Event, error) bool) {
	s := &script{yield: yield}
	s.loadAgent()

	t := s.beginTurn(1, "Where is order 1042?")
	call := s.add(inSpan(t.phase, event.Engine.Type(event.Running),
		`{"model":"small","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Where is order 1042?"}]}`))
	s.wait(420 * time.Millisecond)
	s.endWith(call, event.Complete,
		`{"text":"I will look.","calls":[{"id":"a","content":"orders.find(1042)"}],"tokens":{"input":1204,"output":31},"firstTokenMs":120.5}`)
	s.add(inSpan(t.phase, event.Action, `{"id":"a","content":"orders.find(1042)"}`))
	s.add(inSpan(t.phase, event.ActionResult, `{"for":"a","ok":true,"content":"{ status: \"shipped\" }"}`))
	searches := []event.Event{s.start(t.phase, event.System, "ask-carrier", 0), s.start(t.phase, event.System, "ask-depot", 0)}
	for _, search := range searches {
		s.wait(90 * time.Millisecond)
		s.add(inSpan(search, event.LogInfo, `{"value":"asked"}`))
		s.end(search, event.Complete)
	}
	s.write(t.phase, event.EntityAdd, "order-1042", "", "")
	s.write(t.phase, event.ComponentAdd, "order-1042", "status", `"shipped"`)
	s.add(inSpan(t.phase, event.Output, `{"content":"It was shipped ","chunk":{"of":"r1"}}`))
	s.add(inSpan(t.phase, event.Output, `{"content":"on Monday, 荷物 and all.","chunk":{"of":"r1","final":true}}`))
	s.endTurn(t, event.Complete, "")

	const failure = `{"error":{"code":"NO_REFUND","message":"the order has left","stack":"at refund (/brain/src/main.ts:12:3)"}}`
	t = s.beginTurn(2, "Refund it.")
	refund := s.start(t.phase, event.System, "refund", 0)
	s.wait(35 * time.Millisecond)
	s.endWith(refund, event.Failed, failure)
	s.endTurn(t, event.Failed, failure)

	t = s.beginTurn(3, "List every order.")
	list := s.start(t.phase, event.System, "list", 0)
	s.wait(800 * time.Millisecond)
	s.add(inSpan(t.wake, event.Interrupt, `{"reason":"user"}`))
	s.end(list, event.Interrupted)
	s.endTurn(t, event.Interrupted, "")

	t = s.beginTurn(4, "Are you there?")
	wait := s.start(t.phase, event.System, "wait", 0)
	s.wait(60 * time.Millisecond)
	s.add(inSpan(wait, event.LogWarning, `{"value":"this is slow"}`))
}
