package remote

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// missingName is that of a parent that never came.
const missingName = "(missing parent)"

// A span is a record in our own terms, from when its start is due until its end is.
type span struct {
	entry *entry
	kind  event.Kind
	// family is the type of its events, without the outcome, if it is of kind Other.
	family string
	verdict
	// ofChildren is the gravest of its children's so far.
	ofChildren verdict
	// stamp has the wake, tick, phase and system that it lies in.
	stamp      event.Event
	start, end object
	notes      []note
	trace      [16]byte
	resource   *resource
	// attributes are those that it has kept, for its children to look at.
	attributes Attributes
	call       *modelCall
	tool       *toolCall
	isDenied   bool

	parent *span
	// seq is that of its start, and ns its time.
	seq, ns int64
}

// A note is a log line in a span.
type note struct {
	time      int64
	typ, text string
}

func (s *span) typeOf(outcome event.Outcome) string {
	switch {
	case s.kind != event.Other:
		return s.kind.Type(outcome)
	case outcome == event.Running:
		return s.family + ":start"
	default:
		return s.family + ":" + outcome.String()
	}
}

// familyOf keeps a span's name from passing for one of our own types.
func familyOf(name string) string {
	name = cmp.Or(spanName(name), unnamed)
	kind, _ := event.Label{Type: name + ":start"}.Span()
	if kind != event.Other || strings.HasPrefix(name, "kernel:") {
		return "span " + name
	}
	return name
}

// read makes a span of a node, with its logs.
func (w *writer) read(n int32, parent *span) (*span, error) {
	s := &span{entry: w.tree.span(n), kind: event.Other, parent: parent, stamp: parent.stamp}
	var r Record
	var err error
	s.resource, err = w.reader.record(s.entry.at, &r)
	if err != nil {
		return nil, err
	}
	s.trace = r.Trace
	shift := s.entry.start - int64(min(r.Start, latestTime))
	if s.entry.traits.has(isMissing) { // what was read is its child
		r = Record{Name: missingName}
		shift = 0
	}
	for _, log := range w.tree.logsOf(s.entry.id) {
		var logged Record
		if _, err := w.reader.record(log.at, &logged); err != nil {
			return nil, err
		}
		r.Events = append(r.Events, logged.Events...)
	}
	s.describe(&r, shift)
	return s, nil
}

// describe takes a record whose times have been moved by shift.
func (s *span) describe(r *Record, shift int64) {
	isOurs := s.entry.traits.has(isOwn)
	if isOurs {
		s.start, s.end = s.takeOwn(r, s.resource.service)
	}
	switch {
	case s.outcome == event.Failed:
		s.verdict = takeFailure(r)
	case s.outcome != event.Running:
	case s.entry.traits.has(isOpen):
		s.outcome = event.Unfinished
	default:
		s.verdict = takeVerdict(r)
	}
	s.describeRole(r)
	s.attributes = r.Attributes

	for i := range r.Events {
		typ, text := noteOf(&r.Events[i])
		time := int64(min(r.Events[i].Time, latestTime)) + shift
		s.notes = append(s.notes, note{min(max(time, s.entry.start), s.entry.end), typ, text})
	}
	// A span without an end has only its start to say things in.
	rest := &s.end
	if s.outcome == event.Unfinished {
		rest = &s.start
	}
	*rest = s.addVerdict(*rest)
	if !isOurs {
		*rest = s.addOrigin(*rest, r, shift)
	}
	*rest = rest.attributes("attributes", r.Attributes)
}

func (s *span) describeRole(r *Record) {
	switch {
	case s.entry.traits.has(isModelCall):
		s.kind = event.Engine
		s.call = takeModelCall(r, s.parent.attributes)
		s.start = s.call.start()
		s.end = s.end.join(s.call.end())
	case s.entry.traits.has(isTool):
		s.kind = event.Tool
		s.tool = takeToolCall(r)
		s.tool.ID = cmp.Or(s.tool.ID, hexID(s.entry.id))
		s.end = s.end.text("id", s.tool.ID).text("name", s.tool.Name)
		if s.outcome == event.Failed && s.tool.result.Text == "{}" { // LangSmith's word for none
			s.tool.result = Value{}
		}
		if s.tool.result.Text != "" {
			s.end = appendValue(s.end.key("result"), s.tool.result)
		}
		if s.isDenied {
			s.end = s.end.raw("error", objectOf(deniedFault).text("code", "TOOL_DENIED").done())
		}
	case s.kind == event.Other:
		s.family = familyOf(r.Name)
	}
}

var deniedFault = payload.Fault{Kind: payload.Denied, Message: "it was not allowed"}

var spanKinds = map[int]string{2: "server", 3: "client", 4: "producer", consumerKind: "consumer"}

// addOrigin adds what OpenTelemetry says of any span.
func (s *span) addOrigin(o object, r *Record, shift int64) object {
	o = o.text("spanId", hexID(s.entry.id)).text("spanKind", spanKinds[r.Kind]).text("scope", r.Scope)
	if s.kind != event.Other {
		o = o.text("spanName", spanName(r.Name))
	}
	if s.outcome == event.Complete {
		o = o.text("status", cut(r.Message, maxValue))
	}
	if r.Start != 0 && (shift >= clockGrain || shift <= -clockGrain) {
		o = o.number("clockSkewMs", float64(-shift)/1e6)
	}
	if !bytes.Equal(s.resource.object, s.parent.resource.object) {
		o = o.raw("resource", s.resource.object)
	}
	return o
}

// wakeAround makes up the wake of a trace, from its first span.
func wakeAround(first *span, isSequel bool) object {
	o := object(nil).text("traceId", hex.EncodeToString(first.trace[:]))
	if isSequel {
		o = o.raw("continued", []byte("true"))
	}
	return o.raw("resource", first.resource.object)
}

// The least severity of each level of OpenTelemetry's logs.
const (
	warningSeverity = 13
	errorSeverity   = 17
)

func noteOf(e *Event) (typ, text string) {
	typ, text, isOurs := ownNote(e)
	if isOurs {
		return typ, cut(text, maxValue)
	}
	switch {
	case e.Severity >= errorSeverity:
		typ = event.LogError
	case e.Severity >= warningSeverity:
		typ = event.LogWarning
	default:
		typ = event.LogInfo
	}
	parts := []string{e.Name, e.Body.Text, string(appendAttributes(nil, e.Attributes))}
	return typ, cut(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " "), maxValue)
}
