package flame

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// lastLane is shared by all concurrent spans that find no lane free, so it is
	// the only one in which spans overlap.
	lastLane = 15
	// maxDepth is the runtime's limit. Deeper spans of an imported log stay at it.
	maxDepth = 256
	// thrownPrefix is how much of an error's message identifies it in an ancestor's.
	thrownPrefix = 120
)

// A Fold turns a stream of events into spans. It holds only the open ones. The
// zero value is ready for a session's first event.
//
// It takes any stream: an end without a start becomes a span of no length, and
// events of unknown types pass by.
type Fold struct {
	// OnStart and OnEnd, if set, are called as spans open and close. Every span
	// gets both. The span is theirs to read only during the call.
	OnStart, OnEnd func(*Span)
	// onCall, if set, is told what each model call has used, just before it closes.
	onCall func(call *openSpan, used usage.Tally)

	paths *paths
	open  map[int64]*openSpan
	// The open spans are also a list, in the order of their starts.
	oldest, newest *openSpan
	wakes          map[int]*openSpan // the open wakes, by number
	lanes          [maxDepth + 1]uint16
	spare          []*openSpan

	last struct{ seq, ns int64 }
}

type openSpan struct {
	Span
	older, newer *openSpan
	// While children is positive, the time from since on is covered. Else since is where the cover ended.
	children       int
	since, covered int64
	// late means that it started after its parent's end, and covers nobody's time.
	late bool
	// until is when its wake ended, if that has happened: where it stops if it never ends.
	until int64
	// thrown holds the messages of its first and its latest failed child.
	thrown      [2]string
	childFailed bool
	// For a wake: an abort was asked for, and when; a span has been interrupted.
	aborted, stopped bool
	abortedAt        int64
	// model is that of a model call. It is stored apart: see [seed.codeModels].
	model string
}

func (o *openSpan) code(c *codec) {
	o.Span.code(c)
	number(c, &o.children)
	offset(c, &o.since, o.Start)
	number(c, &o.covered)
	number(c, &o.until)
	number(c, &o.abortedAt)
	c.text(&o.thrown[0])
	c.text(&o.thrown[1])
	for _, flag := range []*bool{&o.late, &o.childFailed, &o.aborted, &o.stopped} {
		c.flag(flag)
	}
}

// Add folds in the next event.
func (f *Fold) Add(e *event.Event) {
	kind, outcome := e.Span()
	f.add(e, kind, outcome)
}

// add is Add for a caller who has asked e what it is.
func (f *Fold) add(e *event.Event, kind event.Kind, outcome event.Outcome) {
	switch {
	case kind == event.NoSpan && e.Type == payload.UnfinishedType:
		f.giveUp(e)
	case kind == event.NoSpan:
		if wake := f.wakes[e.Wake]; e.Type == event.Interrupt && wake != nil {
			wake.aborted, wake.abortedAt = true, e.Ns
		}
	case outcome != event.Running:
		f.end(e, kind, outcome)
	case kind == event.Load:
		// Another runtime's own spans, such as its boot, do enclose a load.
		f.abandon(func(o *openSpan) bool { return o.Kind != event.Other })
		fallthrough
	default:
		f.start(e, kind, e.Ref, false)
	}
	f.last.seq, f.last.ns = e.Seq, e.Ns
}

// Close ends the spans that are still open as unfinished.
func (f *Fold) Close() {
	f.abandon(func(*openSpan) bool { return true })
}

func (f *Fold) abandon(which func(*openSpan) bool) {
	for _, o := range slices.Backward(f.sorted()) {
		if which(o) {
			f.countCall(o, nil)
			f.close(o, event.Unfinished, f.last.seq, cmp.Or(o.until, f.last.ns))
		}
	}
}

// giveUp ends the span that an event refers to as unfinished.
func (f *Fold) giveUp(e *event.Event) {
	o := f.open[e.Ref]
	if o != nil {
		f.countCall(o, nil)
		f.close(o, event.Unfinished, e.Seq, e.Ns)
	}
}

// sorted returns the open spans, oldest first.
func (f *Fold) sorted() []*openSpan { return slices.Collect(f.openIn(AllWakes)) }

// openIn yields the open spans of one wake, or of AllWakes, oldest first.
func (f *Fold) openIn(wake int) iter.Seq[*openSpan] {
	return func(yield func(*openSpan) bool) {
		for o := f.oldest; o != nil; o = o.newer {
			if (wake == AllWakes || o.Wake == wake) && !yield(o) {
				return
			}
		}
	}
}

func (f *Fold) link(o *openSpan) {
	o.older = f.newest
	o.newer = nil
	if f.newest == nil {
		f.oldest = o
	} else {
		f.newest.newer = o
	}
	f.newest = o
}

func (f *Fold) unlink(o *openSpan) {
	if o.older == nil {
		f.oldest = o.newer
	} else {
		o.older.newer = o.newer
	}
	if o.newer == nil {
		f.newest = o.older
	} else {
		o.newer.older = o.older
	}
}

func (f *Fold) start(e *event.Event, kind event.Kind, parentSeq int64, orphan bool) *openSpan {
	if f.paths == nil {
		f.paths = &paths{}
	}
	var o *openSpan
	if n := len(f.spare); n > 0 {
		o, f.spare = f.spare[n-1], f.spare[:n-1]
	} else {
		o = new(openSpan)
	}
	*o = openSpan{Span: Span{
		Seq: e.Seq, EndSeq: e.Seq, Parent: event.None, Start: e.Ns, End: e.Ns,
		Kind: kind, Name: spanName(e, kind), Wake: e.Wake, Tick: e.Tick, Orphan: orphan,
	}}

	o.Start -= lateness(e)
	if kind == event.Engine && f.onCall != nil {
		o.model = usage.ModelOf(e.Extra)
	}

	under := noPath
	parent := f.open[parentSeq]
	switch {
	case parent != nil:
		under = parent.path
		o.Start = max(o.Start, parent.Start)
		parent.children++
		if parent.children == 1 {
			parent.since = max(parent.since, o.Start)
		}
	case kind != event.Wake && f.wakes[e.Wake] != nil:
		parent, o.late = f.wakes[e.Wake], true
		under = f.stampedPath(parent.path, e, kind)
	}
	if parent != nil {
		parent.Nested = true
		o.Parent, o.Depth, o.until = parent.Seq, min(parent.Depth+1, maxDepth), parent.until
	}
	o.path = f.paths.intern(path{under, kind, o.Name})
	o.Lane = min(bits.TrailingZeros16(^f.lanes[o.Depth]), lastLane)
	f.admit(o)
	if f.OnStart != nil {
		f.OnStart(&o.Span)
	}
	return o
}

// lateness is how long before its start was recorded a span began.
func lateness(e *event.Event) int64 {
	if len(e.Extra) == 0 || !bytes.Contains(e.Extra, []byte(`"lateMs"`)) {
		return 0
	}
	var data struct{ LateMs float64 }
	_ = json.Unmarshal(e.Extra, &data) // anything else leaves it zero
	return int64(max(min(math.Round(data.LateMs*1e6), float64(e.Ns)), 0))
}

// stampedPath rebuilds the path of a span's lost parent from the span's stamp, so
// that it is totalled with the others of its name.
func (f *Fold) stampedPath(under int, e *event.Event, kind event.Kind) int {
	if e.Tick > 0 && kind != event.Tick {
		under = f.paths.intern(path{under, event.Tick, event.Tick.String()})
	}
	if e.Phase != "" && kind != event.Phase {
		under = f.paths.intern(path{under, event.Phase, e.Phase})
	}
	return under
}

func (f *Fold) admit(o *openSpan) {
	if f.open == nil {
		f.open, f.wakes = map[int64]*openSpan{}, map[int]*openSpan{}
	}
	f.open[o.Seq] = o
	f.link(o)
	if o.holdsLane() {
		f.lanes[o.Depth] |= 1 << o.Lane
	}
	if o.Kind == event.Wake && o.Wake > 0 {
		f.wakes[o.Wake] = o
	}
}

// holdsLane is false for a call that its wake has left open. Axon never ends those, and
// a few would take every lane. A brain's own span may really go on.
func (o *openSpan) holdsLane() bool {
	return o.until == 0 || o.Kind != event.Engine && o.Kind != event.Other
}

func (f *Fold) freeLane(o *openSpan) {
	if o.holdsLane() {
		f.lanes[o.Depth] &^= 1 << o.Lane
	}
}

func spanName(e *event.Event, kind event.Kind) string {
	switch kind {
	case event.Phase:
		return cmp.Or(e.Phase, "(unnamed)")
	case event.System:
		return cmp.Or(e.System, "(unnamed)")
	case event.Other:
		return e.Type[:strings.LastIndexByte(e.Type, ':')]
	default:
		return payload.EffectNameOf(kind, e.Extra)
	}
}

func (f *Fold) end(e *event.Event, kind event.Kind, outcome event.Outcome) {
	o := f.open[e.Ref]
	if o == nil || o.Kind != kind {
		o = f.start(e, kind, event.None, true)
	}
	switch outcome {
	case event.Failed:
		f.blame(o, e)
	case event.Interrupted:
		wake := f.wakes[o.Wake]
		if o.Origin = wake == nil || !wake.stopped; wake != nil {
			wake.stopped = true
		}
	}
	if kind == event.Tick && len(e.Extra) > 0 {
		var data struct{ HookMs float64 }
		_ = json.Unmarshal(e.Extra, &data) // anything else leaves it zero
		o.hook = time.Duration(data.HookMs * 1e6)
	}
	if len(e.Extra) > 0 {
		o.waited = payload.WaitedOf(e.Extra)
	}
	if kind == event.Wake {
		f.outlive(o, e.Ns)
	}
	f.countCall(o, e.Extra)
	f.close(o, outcome, e.Seq, e.Ns)
}

// countCall takes any span that is about to close, with the payload of its end if it has one.
func (f *Fold) countCall(o *openSpan, end []byte) {
	if o.Kind == event.Engine && f.onCall != nil {
		f.onCall(o, usage.OfCall(end))
	}
}

// outlive marks the spans that a wake leaves open. It does not visit those of earlier wakes,
// unless the wake's own start is not known.
func (f *Fold) outlive(wake *openSpan, ns int64) {
	for o := f.newest; o != nil && (o.Seq >= wake.Seq || wake.Orphan); o = o.older {
		if o.Wake != wake.Wake {
			continue
		}
		if o.Kind == event.Engine || o.Kind == event.Other {
			f.freeLane(o)
		}
		o.until = ns
	}
}

// blame decides whether a failed span threw, or only passed on a child's error.
// Messages are compared by containment, because Go code adds context on the way.
func (f *Fold) blame(o *openSpan, e *event.Event) {
	var message string
	if failure := e.Failure(); failure != nil {
		message = failure.Message
	}
	o.Origin = !o.childFailed ||
		message != "" && !strings.Contains(message, o.thrown[0]) && !strings.Contains(message, o.thrown[1])
	if parent := f.open[o.Parent]; parent != nil && !o.late {
		parent.thrown[1] = strings.Clone(message[:min(len(message), thrownPrefix)])
		if !parent.childFailed {
			parent.childFailed, parent.thrown[0] = true, parent.thrown[1]
		}
	}
}

func (f *Fold) close(o *openSpan, outcome event.Outcome, seq, ns int64) {
	o.Span = o.at(outcome, seq, ns)
	f.drop(o)
	if f.OnEnd != nil {
		f.OnEnd(&o.Span)
	}
	f.spare = append(f.spare, o)
}

// drop forgets an open span as of its End.
func (f *Fold) drop(o *openSpan) {
	delete(f.open, o.Seq)
	f.unlink(o)
	f.freeLane(o)
	if o.Kind == event.Wake && f.wakes[o.Wake] == o {
		delete(f.wakes, o.Wake)
	}
	if parent := f.open[o.Parent]; parent != nil && !o.late {
		if parent.children--; parent.children == 0 {
			parent.covered += max(o.End-parent.since, 0)
			parent.since = o.End
		}
	}
}

// at returns the span as it would be if it ended at the given event.
func (o *openSpan) at(outcome event.Outcome, seq, ns int64) Span {
	s, covered := o.Span, o.covered
	s.Outcome, s.EndSeq, s.End = outcome, seq, max(ns, s.Start)
	if o.children > 0 {
		covered += max(s.End-o.since, 0)
	}
	s.Self = max(s.Duration()-time.Duration(covered), 0)
	s.waited = min(s.waited, s.Duration()-s.Self)
	return s
}
