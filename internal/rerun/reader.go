package rerun

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A reader turns events into steps.
type reader struct {
	record *Record
	// load is nil between loads.
	load *Load
	open map[int64]openSpan
	// owners has the outermost effect around each span that is or lies in one.
	owners map[int64]*Effect
	// reads has the payload of the load's latest read of each thing.
	reads map[string]json.RawMessage
	// crossings counts the starts and ends of spans: see [Pass.Cross].
	crossings int64
	lastNs    int64
	// abort is that of the open wake, if it has one.
	abort *step
	// tick is the start of a continuous brain's open tick, if there is one.
	tick *step
}

type openSpan struct {
	kind  event.Kind
	place Place
}

func newReader(inherited int64) *reader {
	return &reader{record: &Record{Inherited: inherited, lastSeq: inherited}}
}

func (r *reader) add(given *event.Event) error {
	if err := r.check(given); err != nil {
		return err
	}
	r.record.lastSeq = given.Seq
	kind, outcome := given.Span()
	if kind == event.Load && outcome == event.Running {
		if err := r.beginLoad(given); err != nil {
			return err
		}
	}
	// What an earlier rerun has found is none of the brain's doing.
	if r.load == nil || payload.IsDifference(*given) {
		return nil
	}
	r.lastNs = given.Ns
	e := *given
	if e.Type == event.Read {
		if err := r.resolveRead(&e); err != nil {
			return err
		}
	}
	place := r.track(&e, kind, outcome)
	owner := r.owners[e.Ref]
	switch {
	case owner != nil && outcome != event.Running && e.Ref == owner.Start.Seq:
		return r.endEffect(owner, e)
	case owner != nil:
		r.addInner(owner, e)
	case kind == event.NoSpan:
		return r.addPoint(e, place)
	case outcome == event.Running:
		return r.addStart(e, kind, place)
	default:
		r.addEnd(e, kind, outcome, place)
	}
	return nil
}

func (r *reader) push(kind stepKind, e *event.Event, place Place) *step {
	s := &step{kind: kind, ns: r.lastNs, place: place, event: e}
	r.load.steps = append(r.load.steps, s)
	return s
}

// track keeps the open spans, and returns the event's place. A file has no stamp on most events.
func (r *reader) track(e *event.Event, kind event.Kind, outcome event.Outcome) Place {
	place := r.open[e.Ref].place
	place.Wake = e.Wake
	switch {
	case kind == event.NoSpan:
		return place
	case outcome != event.Running:
		delete(r.open, e.Ref)
		return place
	case kind == event.Tick, kind == event.Phase:
		place = Place{Wake: e.Wake, Tick: e.Tick, Phase: e.Phase}
	case kind == event.System:
		place.System = e.System
	}
	r.open[e.Seq] = openSpan{kind, place}
	return place
}

func (r *reader) beginLoad(start *event.Event) error {
	r.closeLoad()
	loads := r.record.Loads
	// Code that did not load, and was mended, is not the code that a rerun is given.
	if len(loads) > 0 && loads[len(loads)-1].isVoid() {
		r.record.Loads = loads[:len(loads)-1]
	}
	r.load = &Load{Load: payload.LoadOf(*start), startMs: start.Ms, IsCutShort: true}
	if r.load.Seed == "" {
		return errOldRelease
	}
	r.record.Loads = append(r.record.Loads, r.load)
	r.tick = nil
	r.open = map[int64]openSpan{}
	r.owners = map[int64]*Effect{}
	r.reads = map[string]json.RawMessage{}
	return nil
}

func (l *Load) isVoid() bool { return l.failed && !slices.ContainsFunc(l.steps, (*step).isEntry) }

// resolveRead gives a read that is the same as the last its result again.
func (r *reader) resolveRead(e *event.Event) error {
	thing := keyOfRead(e.Extra)
	if gjson.GetBytes(e.Extra, "same").Bool() {
		e.Extra = r.reads[thing]
	}
	if e.Extra == nil {
		return fmt.Errorf("event %d repeats a read that is not there", e.Seq)
	}
	r.reads[thing] = e.Extra
	return nil
}

func (r *reader) addPoint(e event.Event, place Place) error {
	switch {
	case e.Type == event.Stimulus:
		r.push(delivery, &e, place)
	case e.Type == event.Action, e.Type == event.ActionTool:
		r.push(call, &e, place)
	case e.Type == event.ActionResult: // of an effect that the unload had ended
		r.push(delivery, &e, place)
	case e.IsEntry():
		r.push(output, &e, place)
	case e.Type == event.Read:
		r.push(read, &e, place)
		return CheckWhole(&e)
	case e.Type == event.Interrupt:
		r.abort = r.push(abort, &e, place)
		r.abort.count = r.crossings
	}
	return nil
}

func (r *reader) addStart(e event.Event, kind event.Kind, place Place) error {
	switch {
	case kind == event.Load:
	case kind == event.Unload:
		r.push(unload, nil, place)
	case kind == event.Wake:
		r.push(wakeStart, nil, place)
		r.abort = nil
		r.crossings = 0
	case kind == event.Tick && r.load.IsContinuous():
		r.tick = r.push(tickStart, nil, place)
		r.crossings = 0
	case kind == event.Tick, kind == event.Phase, kind == event.System:
		r.crossings++
	default:
		effect := &Effect{Start: e}
		effect.request = r.push(request, &effect.Start, place)
		effect.request.effect = effect
		r.owners[e.Seq] = effect
		return checkRequest(&e, kind)
	}
	return nil
}

func (r *reader) addEnd(e event.Event, kind event.Kind, outcome event.Outcome, place Place) {
	if kind != event.Phase && kind != event.System {
		r.addTape(payload.TapeOf(e), EndOf(kind, e.Wake, e.Tick))
	}
	switch {
	case kind == event.Tick, kind == event.Phase, kind == event.System:
		r.crossings++
	case kind == event.Load && outcome == event.Interrupted:
		r.closeLoad()
		r.record.Loads[len(r.record.Loads)-1].failed = true
	case kind == event.Unload, kind == event.Load && outcome == event.Failed:
		r.push(rootEnd, &e, place)
		r.load.failed = kind == event.Load
		r.load.IsCutShort = false
		r.closeLoad()
	default:
		r.push(rootEnd, &e, place)
		if kind == event.Wake && outcome == event.Failed && r.abort != nil {
			r.abort.count = math.MaxInt64 // it came too late for the brain to see
		}
	}
}

func (r *reader) addTape(tape payload.Tape, until Place) {
	if len(tape.Dates) > 0 {
		r.load.dates = append(r.load.dates, dates{until, tape.Dates})
	}
	if tape.CalledNs > 0 && r.tick != nil {
		r.tick.lateCall = r.push(lateCall, nil, r.tick.place)
		r.tick.lateCall.ns = min(max(tape.CalledNs, r.tick.ns), r.lastNs)
	}
	r.tick = nil
	for _, fired := range tape.Timers {
		s := r.push(timer, nil, Place{})
		s.count = fired[0]
		s.ns = min(fired[1], r.lastNs)
	}
	for _, given := range tape.Results {
		effect := r.owners[given[0]]
		if effect != nil && effect.Start.Seq == given[0] && effect.end != nil && effect.end.kind == answer {
			effect.answerAt(min(given[1], r.lastNs))
		}
	}
}

// answerAt moves the effect's end, which stays after all else of it.
func (e *Effect) answerAt(ns int64) {
	e.end.ns = max(ns, e.request.ns)
	for _, s := range e.entries {
		s.ns = min(s.ns, e.end.ns)
	}
	if e.beginning != nil {
		e.beginning.ns = min(e.beginning.ns, e.end.ns)
	}
}

func (r *reader) addInner(owner *Effect, e event.Event) {
	owner.Inner = append(owner.Inner, e)
	kind, outcome := e.Span()
	if kind != event.NoSpan && outcome == event.Running {
		r.owners[e.Seq] = owner
	}
	if !e.IsEntry() {
		return
	}
	if owner.entries == nil {
		owner.entries = map[int64]*step{}
	}
	s := r.push(answer, &e, owner.request.place)
	s.effect = owner
	owner.entries[e.Seq] = s
}

func (r *reader) endEffect(effect *Effect, end event.Event) error {
	effect.End = end
	place := effect.request.place
	beginsMs := payload.BeginningOf(end.Extra).Num
	if beginsMs > 0 {
		effect.beginning = r.push(answer, nil, place)
		effect.beginning.effect = effect
		effect.beginning.ns = effect.Start.Ns + int64(min(beginsMs*1e6, float64(end.Ns-effect.Start.Ns)))
	}
	switch {
	case payload.WasCancelled(end):
		effect.end = r.push(cancel, &effect.End, place)
	case effect.Outcome() == event.Interrupted:
		return nil // the abort or the unload will end it again
	default:
		effect.end = r.push(answer, &effect.End, place)
	}
	effect.end.effect = effect
	return checkResult(effect)
}

// closeLoad ends one that is cut short where its record does.
func (r *reader) closeLoad() {
	if r.load == nil {
		return
	}
	if r.load.IsCutShort {
		r.deliverLostReplies()
		r.push(abort, nil, Place{}).count = r.crossings
	}
	r.load.arrange()
	r.load = nil
}

// deliverLostReplies is for a process that died in a stream. The reply is not on record, so
// the outputs that were made of it are written for the brain.
func (r *reader) deliverLostReplies() {
	isLost := false
	for _, s := range r.load.steps {
		switch {
		case s.kind == request && s.effect.End.Type == "":
			isLost = true
		case s.kind == output && isLost:
			s.kind = delivery
		}
	}
}
