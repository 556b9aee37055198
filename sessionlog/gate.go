package sessionlog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
)

// keptSlowest is how many of the slowest ticks so far the gate spares.
const keptSlowest = 8

// A gate deletes the events of old, ordinary ticks. It works after they are
// committed and rolled up: deciding any earlier would hide a tick that hangs, and
// would leave the totals short.
//
// It relies on ticks not overlapping, so that a tick is one range of seqs.
type gate struct {
	keep   int64
	seen   int64 // the latest event, which a retried transaction brings again
	sealed int64 // the end of the latest block; readers fold what follows from events
	due    bool
	// decided is how far it has thinned, and removed counts the events that it has deleted.
	decided, removed int64
	// block is the first that it may yet thin.
	block int64

	current  gatedTick
	inTick   bool
	open     int // spans begun in the current tick and not ended
	ordinary bool
	ticks    int64
	queue    []gatedTick // ordinary ticks, oldest first
	slowest  []gatedTick // slowest first
}

type gatedTick struct {
	stretch
	committed time.Time // or nearly
	place     int64     // among the ticks that the gate has seen
	took      time.Duration
}

func newGate(keep int, from state) *gate {
	return &gate{keep: int64(keep), seen: from.lastSeq, sealed: event.None, decided: from.lastSeq, block: from.blocks}
}

func (g *gate) removedEvents() int64 {
	if g == nil {
		return 0
	}
	return g.removed
}

func (g *gate) see(e *event.Event, sealed bool) {
	if sealed {
		g.sealed, g.due = e.Seq, true
	}
	if e.Seq <= g.seen {
		return
	}
	g.seen = e.Seq
	switch kind, outcome := e.Span(); {
	case kind == event.Tick && outcome == event.Running:
		g.current, g.inTick, g.open, g.ordinary = gatedTick{stretch: stretch{first: e.Seq}}, true, 0, true
	case !g.inTick:
	case kind == event.Tick:
		g.endTick(e, outcome)
	case kind == event.NoSpan:
		if e.IsEntry() || e.Type == event.LogWarning || e.Type == event.LogError || e.Ref < g.current.first ||
			strings.HasPrefix(e.Type, "kernel:") && e.Type != event.Read || strings.HasPrefix(e.Type, "cognet:knowledge:") {
			g.ordinary = false
		}
	case outcome == event.Running && e.Ref >= g.current.first:
		g.open++
	case outcome == event.Complete && e.Ref >= g.current.first:
		g.open--
	default: // it went wrong, or belongs to an earlier tick
		g.ordinary = false
	}
}

func (g *gate) endTick(e *event.Event, outcome event.Outcome) {
	g.ticks++
	g.inTick = false
	g.current.last, g.current.place, g.current.took = e.Seq, g.ticks, e.Duration
	g.current.committed = time.Now()
	if g.ordinary && g.open == 0 && outcome == event.Complete {
		g.queue = append(g.queue, g.current)
	}
	at, _ := slices.BinarySearchFunc(g.slowest, e.Duration, func(t gatedTick, took time.Duration) int { return cmp.Compare(took, t.took) })
	if at < keptSlowest {
		g.slowest = slices.Insert(g.slowest, at, g.current)[:min(len(g.slowest)+1, keptSlowest)]
	}
}
