package flame

import (
	"strconv"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Span is a start and its end, folded together.
type Span struct {
	// Seq is that of its start, and its identity. EndSeq is that of the event
	// that ended it, or of the last one that it could have seen.
	Seq, EndSeq int64
	// Parent is the span that it hangs under, or event.None. A span that started
	// after its parent had ended hangs under its wake.
	Parent int64
	// Start and End are in the session's nanoseconds. A running span ends now.
	Start, End int64
	// Self is the time that no child covers.
	Self    time.Duration
	Kind    event.Kind
	Outcome event.Outcome
	// Name is a phase's, a system's or a tool's own, a fetch's method and host, the family
	// of a span of kind Other, and otherwise the name of its kind.
	Name       string
	Wake, Tick int
	// Depth counts its ancestors. Lane tells it from the spans that were open at
	// the same depth when it started.
	Depth, Lane int
	// Origin marks the span that threw, as opposed to those its error passed
	// through, and the first span that an abort stopped.
	Origin bool
	// Orphan marks an end whose start is not in the log. Seq is then the end's.
	Orphan bool
	// Nested means that it has children.
	Nested bool

	path int
	hook time.Duration
	// waited is how long it did nothing but wait for a person. Only a fold of its end sets it.
	waited time.Duration
}

const lastKind = event.Fetch

// Duration is how long the span ran, or has run so far.
func (s Span) Duration() time.Duration { return time.Duration(s.End - s.Start) }

// Title is the span's name with, for a wake or a tick, its number.
func (s Span) Title() string {
	switch s.Kind {
	case event.Wake:
		return "wake " + strconv.Itoa(s.Wake)
	case event.Tick:
		return "tick " + strconv.Itoa(s.Tick)
	default:
		return s.Name
	}
}

func (s *Span) code(c *codec) {
	number(c, &s.Seq)
	offset(c, &s.EndSeq, s.Seq)
	offset(c, &s.Parent, s.Seq)
	number(c, &s.Start)
	offset(c, &s.End, s.Start)
	number(c, &s.Self)
	number(c, &s.hook)
	bounded(c, &s.Kind, lastKind)
	bounded(c, &s.Outcome, event.Unfinished)
	c.text(&s.Name)
	number(c, &s.Wake)
	number(c, &s.Tick)
	bounded(c, &s.Depth, maxDepth)
	bounded(c, &s.Lane, lastLane)
	bounded(c, &s.path, maxPaths)
	c.flag(&s.Origin)
	c.flag(&s.Orphan)
	c.flag(&s.Nested)
	c.require(inOrder(event.None, s.Parent, s.Seq, s.EndSeq, maxSeq) && s.Parent != s.Seq)
	c.require(inOrder(0, s.Start, s.End, maxNs) && s.Kind != event.NoSpan)
}

// severity orders outcomes by which one shows when several share a cell.
func severity(o event.Outcome) int {
	return [...]int{event.Complete: 0, event.Running: 1, event.Unfinished: 2, event.Interrupted: 3, event.Failed: 4}[o]
}

// maxPaths limits the distinct paths of a session's totals.
const maxPaths = 10_000

// overflowName is the one path that takes all spans past that limit.
const overflowName = "(other)"

// A path is a span's name under the path of its parent. Its number is its place
// in the order of first appearance, which every fold of a session agrees on.
type path struct {
	parent int // noPath at the root
	kind   event.Kind
	name   string
}

const noPath = -1

func (p *path) code(c *codec) {
	number(c, &p.parent)
	bounded(c, &p.kind, lastKind)
	c.text(&p.name)
}

type paths struct {
	list   []path
	number map[path]int
}

func (t *paths) intern(p path) int {
	n, ok := t.number[p]
	if !ok && len(t.list) >= maxPaths {
		p = path{noPath, event.Other, overflowName}
		n, ok = t.number[p]
	}
	if !ok {
		n = t.add(p)
	}
	return n
}

func (t *paths) add(p path) int {
	if t.number == nil {
		t.number = map[path]int{}
	}
	t.number[p] = len(t.list)
	t.list = append(t.list, p)
	return len(t.list) - 1
}
