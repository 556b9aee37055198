package sessionlog

import (
	"bytes"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// noRoomNote stands in for the payload of an end that does not fit.
	noRoomNote = `{"error":{"code":"LOG_FULL","message":"the log had no room for this span's details"}}`
	// endRoom is set aside for each open span.
	endRoom = maxRecordSize + len(noRoomNote)
	// labelRoom bounds the definitions that one event can need, and a late start's note.
	labelRoom = 6 << 10
	// skewCheck is how often the wall clock is read. The monotonic one is cheaper,
	// but stands still while the machine sleeps.
	skewCheck = int64(50 * time.Millisecond)
)

// shares gives, in 64ths, how full each class may make the ring. The steps between
// them are the room that is reserved for the classes above: enough for the largest
// payload, and the largest entry.
var shares = [...]int{journal.Telemetry: 48, journal.Late: 49, journal.Notable: 52, journal.Read: 53, journal.Entry: 62, journal.Lifecycle: 64}

func share(ringSize int, class journal.Class) int { return ringSize / 64 * shares[class] }

// A spool is the brain's side of the ring: the hot path.
type spool struct {
	path      string      // the session's
	largest   int         // the size that the ring may grow to
	stalled   atomic.Bool // the latest commit failed
	startedMs int64
	// The drain waits on stir when it is idle, and on urgent between commits.
	stir, urgent chan struct{}

	mu        sync.Mutex
	origin    time.Time // when the session's clock read base
	base      int64
	stopped   bool // the clock stands still at base
	ring      *ring
	retired   []*ring
	released  int64 // the latest event that has been committed
	shedSoFar int64
	stunted   bool // growing has failed since the drain last looked
	idle      bool // the drain is waiting on stir
	wake      int
	loads     int
	labelTables
	reserved int // for the ends of open spans
	retrier  journal.Retrier
	// crowded means that the room set aside for ends keeps the postponed starts out of even an empty ring.
	crowded bool
	skew    int64
	checked int64 // when skew was worked out
	scratch []byte
	// recent holds the highlights that may not be committed yet. They are never changed in
	// place, so readers need no copy. told is closed, if someone made it, when there is another.
	recent    []event.Event
	committed int64 // the latest highlight that is not in recent
	told      chan struct{}
}

func newSpool(path string, r *ring, largest int, from state, lastLabel int64) *spool {
	now := time.Now()
	r.written = from.lastSeq + 1
	r.saveMarks()
	return &spool{
		path: path, largest: largest, origin: now, base: max(now.UnixNano()-from.startedMs*1e6, from.lastNs+1), startedMs: from.startedMs,
		stir: make(chan struct{}, 1), urgent: make(chan struct{}, 1), idle: true,
		ring: r, wake: int(from.lastWake), labelTables: newLabelTables(lastLabel), committed: from.lastSeq, released: from.lastSeq,
		checked: -skewCheck, scratch: make([]byte, frameHead, labelRoom),
	}
}

func (s *spool) Mutex() *sync.Mutex { return &s.mu }

func (s *spool) Now() int64 {
	if s.stopped {
		return s.base
	}
	return s.base + int64(time.Since(s.origin))
}

func (s *spool) SetClockStopped(stopped bool) {
	s.base = s.Now()
	s.origin = time.Now()
	s.stopped = stopped
	s.checked = -skewCheck
}

func (s *spool) NextWake() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wake++
	return s.wake
}

func (s *spool) NextLoad() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loads++
	return s.loads
}

func (s *spool) fits(size int, class journal.Class) bool {
	return s.hasRoom(size, class) || s.grow(size, class)
}

func (s *spool) hasRoom(size int, class journal.Class) bool {
	return !s.ring.closed && s.ring.used()+s.reserved+size <= share(len(s.ring.data), class)
}

func (s *spool) Stalled() bool { return s.stalled.Load() }

// Start's ticket is the id of the start's label, which those of the outcomes follow.
func (s *spool) Start(span *journal.Span, at journal.Stamp, parent int64, extra []byte, class journal.Class) journal.Ticket {
	ns := s.Now()
	late := span.Ns != 0
	if !late {
		span.Ns = ns
	}
	size := labelRoom + maxRecordSize + len(extra) + endRoom
	if !s.hasRoom(size, class) && !s.grow(size, class) {
		return 0
	}
	if late {
		extra = withLateness(extra, ns-span.Ns)
	}
	id := s.spanID(span.SpanLabel)
	span.Seq = s.ring.written
	s.reserved += endRoom
	var r record // a literal would be built and then copied, which stalls the processor
	r.ns = ns
	r.label = id
	r.back = backTo(span.Seq, parent)
	r.wake, r.tick = int64(at.Wake), int64(at.Tick)
	r.extra = extra
	if s.write(&r); isRoot(span.Kind) {
		s.highlight(&r, event.Label{Type: span.Kind.Type(event.Running)})
	}
	return journal.Ticket(id)
}

// withLateness adds lateMs to the payload of a start, which is empty or an object.
func withLateness(extra []byte, ns int64) []byte {
	noted := strconv.AppendFloat([]byte(`{"lateMs":`), float64(ns)/1e6, 'f', -1, 64)
	if len(extra) <= len("{}") {
		return append(noted, '}')
	}
	return append(append(noted, ','), extra[1:]...)
}

func (s *spool) End(span *journal.Span, at journal.Stamp, ticket journal.Ticket, outcome event.Outcome, extra []byte, class journal.Class) {
	if s.ring.closed {
		return
	}
	if len(extra) > len(noRoomNote) && !s.fits(len(extra), class) {
		if extra = []byte(noRoomNote); outcome != event.Failed {
			extra = []byte(`{"omitted":true}`)
		}
	}
	s.reserved -= endRoom
	var r record // as in Start
	r.ns = s.Now()
	r.label = int64(ticket) + int64(outcome)
	r.back = s.ring.written - span.Seq
	r.wake, r.tick = int64(at.Wake), int64(at.Tick)
	r.duration = r.ns - span.Ns
	r.extra = extra
	if s.write(&r); isRoot(span.Kind) {
		s.highlight(&r, event.Label{Type: span.Kind.Type(outcome)})
	}
}

func (s *spool) Append(e event.Event, class journal.Class) (event.Event, bool) {
	if !s.fits(labelRoom+maxRecordSize+len(e.Extra), class) {
		return event.Event{}, false
	}
	id := s.labelID(e.Label)
	r := record{ns: s.Now(), label: id, back: backTo(s.ring.written, e.Ref), wake: int64(e.Wake), tick: int64(e.Tick), extra: e.Extra}
	s.write(&r)
	switch {
	case class == journal.Entry || payload.IsNotice(e.Type, e.Extra):
		s.highlight(&r, e.Label)
	case class == journal.Lifecycle && e.Type != event.Gap:
		nudge(s.urgent)
	}
	return r.event(&e.Label, s.startedMs), true
}

func (s *spool) Shed(events int) {
	if !s.ring.closed {
		s.shedSoFar += int64(events)
		s.ring.shed += int64(events)
		s.ring.saveMarks()
		s.rouse()
	}
}

func (s *spool) Closed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ring.closed
}

func (s *spool) ShedSoFar() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shedSoFar
}

func (s *spool) Postponed(starts int, by journal.Retrier) {
	if !s.ring.closed {
		s.retrier = by
		s.crowded = false
		s.ring.postponed = int64(starts)
		s.ring.saveMarks()
		s.rouse()
	}
}

// retryPostponed puts the spans that are open on record, so that a kill does not hide them.
func (s *spool) retryPostponed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ring.postponed > 0 {
		s.retrier.Retry()
		s.crowded = s.ring.used() == 0
	}
}

// write numbers the record and publishes it.
func (s *spool) write(r *record) {
	if r.ns-s.checked >= skewCheck || s.stopped {
		s.checkSkew(r.ns)
	}
	r.seq, r.skew = s.ring.written, s.skew
	s.ring.written++
	if !s.ring.tryAppendBrief(r) {
		s.ring.append(r.appendTo(s.scratch), r.extra)
	}
	s.rouse()
}

func (s *spool) checkSkew(ns int64) {
	s.checked = ns
	// The two clocks are read apart and rounded apart, so a small difference means nothing.
	skew := time.Now().UnixMilli() - s.startedMs - s.Now()/1e6
	if skew > s.skew+20 || skew < s.skew-20 {
		s.skew = skew
	}
}

func (s *spool) rouse() {
	if s.idle {
		s.idle = false
		nudge(s.stir)
	}
}

func (s *spool) highlight(r *record, label event.Label) {
	e := r.event(&label, s.startedMs)
	e.Extra = bytes.Clone(e.Extra)
	s.recent = append(s.recent, e)
	if s.told != nil {
		close(s.told)
		s.told = nil
	}
	nudge(s.urgent)
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// release frees the ring up to a position, once the events up to seq are committed.
func (s *spool) release(position uint64, seq int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ring.free(position)
	s.released = seq
	waiting := eventsAfter(s.recent, seq)
	if done := len(s.recent) - len(waiting); done > 0 {
		s.committed = s.recent[done-1].Seq
		s.recent = waiting
	}
	if len(s.recent) == 0 {
		s.recent = nil // which lets go of the payloads
	}
	s.reportGap()
}

// reportGap turns the count of shed events into an event. s.mu is held.
func (s *spool) reportGap() {
	if s.ring.shed == 0 {
		return
	}
	if _, ok := s.Append(journal.Gap{Events: s.ring.shed}.Event(), journal.Lifecycle); ok {
		s.ring.shed = 0
		s.ring.saveMarks()
	}
}

// reportLoss records that something else has deleted events from the database.
func (s *spool) reportLoss(events int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	closed := s.ring.closed
	s.ring.closed = false // the last look comes after the brain's last event
	s.Append(journal.Gap{Events: events, Reason: journal.GapDeleted}.Event(), journal.Lifecycle)
	s.ring.closed = closed
}

func (s *spool) backlog() backlog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ring.backlog()
}

// rest reports whether there is nothing to drain, and if so arms stir. In a crowded
// ring only an end makes room for a postponed start, and that end stirs the drain.
func (s *spool) rest() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	worthRetrying := s.ring.postponed > 0 && !s.crowded
	s.idle = s.ring.used() == 0 && s.ring.shed == 0 && !worthRetrying
	return s.idle
}

// shut refuses all further records. It reports false if that was done before.
func (s *spool) shut() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ring.closed {
		return false
	}
	s.ring.closed = true
	s.ring.saveMarks()
	return true
}
