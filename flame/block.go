package flame

import (
	"encoding/json"
	"iter"
	"math"
	"sort"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// A head is the small part of a rollup: enough to decide whether to look inside.
type head struct {
	firstSeq, lastSeq, firstNs, lastNs int64
	// minWake and maxWake bound the wakes of the spans that ended here.
	minWake, maxWake int
	// shallowest is the least depth of the spans that started here. Of a block, those
	// less deep than outlined are in its outline.
	shallowest, outlined int
	// firstTick counts the session's ticks that ended before.
	firstTick int64
	Counts
}

// Counts are what a stretch of a session holds.
type Counts struct {
	// Events were recorded, even if the gate has removed them since; Shed were not.
	Events, Shed int64
	// Ticks have ended. Missed counts the beats that were skipped.
	Ticks, Missed int64
	// Failures and Interruptions count origins: see [Span].Origin.
	Failures, Interruptions int64
}

func (c *Counts) add(more Counts) {
	c.Events += more.Events
	c.Shed += more.Shed
	c.Ticks += more.Ticks
	c.Missed += more.Missed
	c.Failures += more.Failures
	c.Interruptions += more.Interruptions
}

func (c *Counts) addEnded(s *Span) {
	if s.Kind == event.Tick {
		c.Ticks++
	}
	if s.Origin && s.Outcome == event.Failed {
		c.Failures++
	}
	if s.Origin && s.Outcome == event.Interrupted {
		c.Interruptions++
	}
}

func emptyHead(firstTick int64) head {
	return head{minWake: math.MaxInt32, shallowest: maxDepth + 1, firstTick: firstTick}
}

// merge extends h by the stretch that follows it.
func (h *head) merge(next head) {
	if h.Events == 0 {
		h.firstSeq, h.firstNs = next.firstSeq, next.firstNs
	}
	h.lastSeq, h.lastNs = next.lastSeq, next.lastNs
	h.minWake, h.maxWake = min(h.minWake, next.minWake), max(h.maxWake, next.maxWake)
	h.shallowest = min(h.shallowest, next.shallowest)
	h.add(next.Counts)
}

func (h *head) code(c *codec) {
	number(c, &h.firstSeq)
	offset(c, &h.lastSeq, h.firstSeq)
	number(c, &h.firstNs)
	offset(c, &h.lastNs, h.firstNs)
	for _, v := range []*int{&h.minWake, &h.maxWake, &h.shallowest, &h.outlined} {
		number(c, v)
	}
	for _, v := range []*int64{&h.firstTick, &h.Events, &h.Shed, &h.Ticks, &h.Missed, &h.Failures, &h.Interruptions} {
		number(c, v)
	}
	c.require(inOrder(0, h.firstSeq, h.lastSeq, maxSeq) && inOrder(0, h.firstNs, h.lastNs, maxNs))
	c.require(inOrder(1, h.Events, h.lastSeq-h.firstSeq+1))
	c.require(inOrder(0, h.firstTick, maxSeq) && inOrder(0, h.Ticks, maxSeq))
}

// A seed is all that a fold needs to carry on from a block's edge.
type seed struct {
	lastSeq, lastNs int64
	ticks           int64
	paths           int
	standing
	open []openSpan
}

// standing is what the kernel's records say about the brain so far.
type standing struct {
	load    int64 // the latest cognet:load:start
	loaded  bool
	paused  bool
	waiting int // stimuli that no wake or tick has taken
	holding
}

func firstSeed() seed {
	return seed{lastSeq: event.None, standing: standing{load: event.None, holding: neverHeld}}
}

func (s *seed) code(c *codec) {
	for _, v := range []*int64{&s.lastSeq, &s.lastNs, &s.ticks, &s.load} {
		number(c, v)
	}
	bounded(c, &s.paths, maxPaths+1)
	number(c, &s.waiting)
	c.flag(&s.loaded)
	c.flag(&s.paused)
	list(c, &s.open, (*openSpan).code)
	c.require(inOrder(event.None, s.load, s.lastSeq, maxSeq) && inOrder(0, s.lastNs, maxNs) && inOrder(0, s.ticks, maxSeq))
	for i, o := range s.open {
		c.require(o.path < s.paths && o.Seq <= s.lastSeq && o.Start <= s.lastNs && inOrder(0, o.until, s.lastNs))
		c.require(i == 0 || s.open[i-1].Seq < o.Seq)
	}
}

// A block is a stretch of events, folded.
type block struct {
	head
	standing
	fold Fold
	// spans started here, and are in that order. Those that end in a later block
	// are still Running.
	spans []Span
	// inherited started in an earlier block and ended here.
	inherited []Span
	world     worldChange
	calls     callSums
	// callStarts are the seqs of the model calls that were open at any time here, in order.
	callStarts []int64
	bytes      int
	// notes are the events that are no part of a span. Only readers keep them.
	notes []event.Event
	// holes are the runs of seqs that it has no events for, first and last. Only readers keep them.
	holes  [][2]int64
	lookup blockLookup
}

func newBlock(from seed, known *paths) *block {
	b := &block{head: emptyHead(from.ticks), standing: from.standing}
	b.firstSeq, b.lastSeq, b.firstNs, b.lastNs = from.lastSeq+1, from.lastSeq, from.lastNs, from.lastNs
	b.fold = Fold{paths: known, OnStart: b.started, OnEnd: b.ended, onCall: b.called}
	b.fold.last.seq, b.fold.last.ns = from.lastSeq, from.lastNs
	for _, o := range from.open {
		b.fold.admit(&o)
		b.noteCall(&o.Span)
	}
	return b
}

// seed returns the state at the block's end.
func (b *block) seed() seed {
	s := seed{lastSeq: b.lastSeq, lastNs: b.lastNs, ticks: b.firstTick + b.Ticks, paths: len(b.fold.paths.list), standing: b.standing}
	for _, o := range b.fold.sorted() {
		s.open = append(s.open, *o)
	}
	return s
}

// add returns the kind of span that the event starts or ends, if any.
func (b *block) add(e *event.Event) event.Kind {
	if b.Events == 0 {
		b.firstNs = e.Ns
	}
	b.Events++
	b.lastSeq, b.lastNs = e.Seq, e.Ns
	b.bytes += len(e.Extra)
	kind, outcome := e.Span()
	b.fold.add(e, kind, outcome)

	switch e.Type {
	case event.Gap:
		b.Shed += tally(e).Events
	case "cognet:tick:start":
		if len(e.Extra) > 0 {
			b.Missed += tally(e).Missed
		}
	case "kernel:run:start":
		b.waiting = 0
	case event.Stimulus:
		b.waiting++
	case event.ClockPause, event.ClockResume:
		b.paused = e.Type == event.ClockPause
	case payload.HoldType:
		b.hold = e.Seq
	case payload.ReleaseType:
		b.hold = event.None
	case payload.BreakpointsType:
		b.breakpoints = e.Seq
	case "cognet:load:start":
		b.standing = standing{load: e.Seq, holding: neverHeld}
		b.world = worldChange{reset: true}
	case "cognet:load:complete", "cognet:unload:start":
		b.loaded = e.IsEnd()
	default:
		if e.Entity != "" {
			b.world.apply(e)
		}
	}
	return kind
}

// addForReader is add, with what only readers keep.
func (b *block) addForReader(e *event.Event) {
	if e.Seq > b.lastSeq+1 {
		b.holes = append(b.holes, [2]int64{b.lastSeq + 1, e.Seq - 1})
	}
	if b.add(e) == event.NoSpan {
		b.notes = append(b.notes, *e)
	}
}

// tally reads the counts that a gap and a tick carry. Any other payload gives zeros.
func tally(e *event.Event) (data struct{ Events, Missed int64 }) {
	_ = json.Unmarshal(e.Extra, &data)
	return data
}

func (b *block) started(s *Span) {
	b.spans = append(b.spans, *s)
	b.shallowest = min(b.shallowest, s.Depth)
	b.lookup.forgetEnded()
	b.noteCall(s)
}

func (b *block) noteCall(s *Span) {
	if s.Kind == event.Engine {
		b.callStarts = append(b.callStarts, s.Seq)
	}
}

func (b *block) ended(s *Span) {
	if i, ok := findSpan(b.spans, s.Seq); ok {
		b.spans[i] = *s
	} else {
		b.inherited = append(b.inherited, *s)
	}
	b.minWake, b.maxWake = min(b.minWake, s.Wake), max(b.maxWake, s.Wake)
	b.addEnded(s)
	b.lookup.forgetEnded()
}

func (b *block) called(call *openSpan, used usage.Tally) {
	b.calls.add(callGroup{wake: call.Wake, path: call.path, model: call.model}, used)
}

// outlineSpans is the most that an outline holds.
const outlineSpans = 64

// An outline is the shallowest spans that started in a block, for as many whole depths
// as are few. A tree can list long wakes or ticks from it without reading their events.
type outline []Span

func (o *outline) code(c *codec) { list(c, (*[]Span)(o), (*Span).code) }

// outline also sets b.outlined.
func (b *block) outline() outline {
	var counts [maxDepth + 1]int
	for i := range b.spans {
		counts[b.spans[i].Depth]++
	}
	for n := 0; b.outlined <= maxDepth && n+counts[b.outlined] <= outlineSpans; b.outlined++ {
		n += counts[b.outlined]
	}
	var spans outline
	for i := range b.spans {
		if b.spans[i].Depth < b.outlined {
			spans = append(spans, b.spans[i])
		}
	}
	return spans
}

// findSpan returns where a span is, or would be, among spans that are in order of their starts.
func findSpan(spans []Span, seq int64) (int, bool) {
	if n := len(spans); n > 0 && spans[n-1].Seq == seq {
		return n - 1, true
	}
	i := sort.Search(len(spans), func(i int) bool { return spans[i].Seq >= seq })
	return i, i < len(spans) && spans[i].Seq == seq
}

// finished yields the spans that ended in the block. Within a lane they are in order of time.
func (b *block) finished() iter.Seq[*Span] {
	return func(yield func(*Span) bool) {
		for _, spans := range [][]Span{b.inherited, b.spans} {
			for i := range spans {
				if spans[i].Outcome != event.Running && !yield(&spans[i]) {
					return
				}
			}
		}
	}
}
