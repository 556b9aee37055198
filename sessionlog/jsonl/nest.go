package jsonl

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// maxDepth is the runtime's limit too. Each path of names repeats its parent's, so
	// totals grow with the square of the depth.
	maxDepth = 256
	// lookBack bounds the search among open spans, of which a log may leave any number.
	lookBack = 512
)

var errTooDeep = errors.New("starts a span that is nested over the limit of 256 deep")

// A nester gives imported events what a recorded one has: a wake's number, a time in
// nanoseconds, the span that it refers to, and that span's stamp.
//
// Our own envelopes have the first three. Axon's have no ns and no references, so
// there they are worked out from the payloads.
type nester struct {
	wakes    map[string]int
	lastWake int
	firstMs  int64
	lastNs   int64
	started  bool

	open map[int64]*openSpan
	// Only Axon's spans are in these: by run, oldest first, and by what their ends must match.
	runs  map[string][]*openSpan
	alike map[likeness][]*openSpan
	// actions holds where each action was, since Axon's capsule names only its id.
	actions map[string]int64

	// fold tells how deep the session's readers will find each span.
	fold    flame.Fold
	deepest int
}

type openSpan struct {
	event.Event
	kind event.Kind
	run  string
	identity
}

type identity struct{ id, name, spanID string }

type likeness struct {
	run, family, system string
	tick                int
}

func newNester() *nester {
	n := &nester{
		wakes: map[string]int{}, open: map[int64]*openSpan{}, runs: map[string][]*openSpan{},
		alike: map[likeness][]*openSpan{}, actions: map[string]int64{},
	}
	n.fold.OnStart = func(s *flame.Span) { n.deepest = max(n.deepest, s.Depth+1) }
	return n
}

func (n *nester) place(e *event.Event, line []byte) error {
	switch {
	case e.Ns >= 0 && e.Ns < n.lastNs:
		return errors.New(`its "time.ns" is less than that of an event before it`)
	case !n.started:
		n.started, n.firstMs = true, e.Ms-max(e.Ns, 0)/1e6
	}
	if e.RunID != "" {
		if n.wakes[e.RunID] == 0 {
			n.wakes[e.RunID] = n.lastWake + 1
		}
		e.Wake = n.wakes[e.RunID]
	}
	n.lastWake = max(n.lastWake, e.Wake)

	kind, outcome := e.Span()
	var s *openSpan
	if e.Ns < 0 || kind != event.NoSpan && outcome == event.Running {
		s = &openSpan{kind: kind}
	}
	if e.Ns < 0 {
		e.Ns = max(min(e.Ms-n.firstMs, maxMs)*1e6, n.lastNs)
		n.infer(e, s, line)
	}
	n.lastNs = e.Ns
	if from := n.open[e.Ref]; from != nil {
		inherit(e, kind, &from.Event)
	}
	if outcome != event.Running {
		delete(n.open, e.Ref)
	} else if kind != event.NoSpan {
		s.Event, n.open[e.Seq] = *e, s
		s.Extra = nil
	}
	n.fold.Add(e)
	if n.deepest > maxDepth {
		return errTooDeep
	}
	return nil
}

// inherit fills in the parts of a stamp that an event's payload does not carry.
func inherit(e *event.Event, kind event.Kind, from *event.Event) {
	if e.Wake == 0 {
		e.Wake, e.RunID = from.Wake, from.RunID
	}
	if stamped := kind == event.Tick || kind == event.Phase || kind == event.System; !stamped {
		if e.System = from.System; e.Entity == "" {
			e.Tick, e.Phase = from.Tick, from.Phase
		}
	}
}

func (n *nester) infer(e *event.Event, s *openSpan, line []byte) {
	var wire struct {
		Context struct{ RunID, SpanID string }
		Data    struct{ ID, Name json.RawMessage }
	}
	_ = json.Unmarshal(line, &wire) // a payload that is no object has no identity
	s.run, s.identity = wire.Context.RunID, identity{string(wire.Data.ID), string(wire.Data.Name), wire.Context.SpanID}
	like := likeness{s.run, e.Type[:max(strings.LastIndexByte(e.Type, ':'), 0)], e.System, e.Tick}
	if e.IsEnd() {
		if start := n.startOf(e, s.identity, n.alike[like]); start != nil {
			e.Ref, e.Duration = start.Seq, cmp.Or(e.Duration, time.Duration(e.Ns-start.Ns))
			forget(n.alike, like, start)
			forget(n.runs, s.run, start)
		}
		return
	}
	if parent := n.parentOf(e, s); parent != nil {
		e.Ref = parent.Seq
	}
	if s.kind != event.NoSpan {
		n.runs[s.run], n.alike[like] = append(n.runs[s.run], s), append(n.alike[like], s)
	} else if e.Type == event.Action || e.Type == event.ActionTool {
		n.actions[s.id] = e.Ref
	}
}

func forget[K comparable](lists map[K][]*openSpan, key K, s *openSpan) {
	list := lists[key]
	from := max(len(list)-lookBack, 0)
	if lists[key] = list[:from+len(slices.DeleteFunc(list[from:], func(o *openSpan) bool { return o == s }))]; len(lists[key]) == 0 {
		delete(lists, key)
	}
}

// startOf prefers a start in the end's own phase, though a system that outlives its
// phase ends with the next one's name. Among twins, the duration decides.
func (n *nester) startOf(e *event.Event, end identity, candidates []*openSpan) (best *openSpan) {
	differs := func(a, b string) bool { return a != "" && b != "" && a != b }
	misfit := func(s *openSpan) time.Duration {
		off := (time.Duration(e.Ns-s.Ns) - e.Duration).Abs()
		if s.kind == event.System && s.Phase != e.Phase {
			off += time.Hour
		}
		return off
	}
	for _, s := range candidates[max(len(candidates)-lookBack, 0):] {
		if differs(s.id, end.id) || differs(s.name, end.name) || differs(s.spanID, end.spanID) || s.kind == event.Phase && s.Phase != e.Phase {
			continue
		}
		if best == nil || misfit(s) <= misfit(best) {
			best = s
		}
	}
	return best
}

// parentOf never picks a system, since systems run side by side, nor anything that is known to be left open.
func (n *nester) parentOf(e *event.Event, s *openSpan) *openSpan {
	if at, ok := n.actions[s.id]; ok && s.id != "" && s.run == "" {
		return n.open[at]
	}
	run := n.runs[s.run]
	for _, o := range slices.Backward(run[max(len(run)-lookBack, 0):]) {
		var holds bool
		switch s.kind {
		case event.Wake, event.Load, event.Unload:
		case event.Tick:
			holds = o.kind == event.Wake
		case event.Phase, event.System:
			holds = o.kind == event.Wake || o.Tick == e.Tick &&
				(o.kind == event.Tick || o.kind == event.Phase && (s.kind == event.Phase || o.Phase == e.Phase))
		default:
			holds = o.kind == event.Wake || o.kind == event.Tick || o.kind == event.Phase || o.kind == event.Load || o.kind == event.Unload ||
				s.kind == event.NoSpan && s.spanID != "" && o.spanID == s.spanID ||
				s.run == "" && o.Type != e.Type && strings.HasPrefix(o.Type, "axon:")
		}
		if holds {
			return o
		}
	}
	return nil
}
