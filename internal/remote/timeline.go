package remote

import (
	"cmp"
	"container/heap"
	"errors"
	"slices"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// longestPause bounds the time between two wakes, so that a wrong clock cannot use up the session's.
	longestPause = int64(24 * time.Hour)
	// lastNs is the most that a session's clock can read. A wake takes no more than a share of what is left.
	lastNs    = 1 << 61
	wakeShare = 64
	msInNs    = int64(time.Millisecond)
)

// A Timeline is where a session stands. Traces overlap and wakes do not, so each wake is laid after the
// one before on the session's clock, while its events keep their true time on the wall.
type Timeline struct {
	// Seq, Ns and Wake are the latest so far. Seq is event.None in an empty session.
	Seq, Ns int64
	Wake    int
	// StartedMs is the Unix time at which the session's clock read 0. If it is 0, the first trace sets it.
	StartedMs int64
	// Service is the name of the first program that gave one.
	Service string
}

// Notice is a warning for the conversation, between wakes.
func (t *Timeline) Notice(notice payload.Notice) event.Event {
	t.Seq++
	return event.Event{
		Label: event.Label{Type: event.LogWarning}, Seq: t.Seq, Ns: t.Ns, Ms: time.Now().UnixMilli(),
		Ref: event.None, Extra: objectOf(notice).done(),
	}
}

// A writer turns traces into events, one after another.
type writer struct {
	*Timeline
	reader *stageReader
	yield  func(event.Event, error) bool
	tree   tree

	// The trace began at the Unix time began, which is base on the session's clock. It may take up to room.
	began, base, room int64
	// wake holds the trace's spans. It stands for nothing around a wake of our own export.
	wake *span
	// started has the spans that are open, and those that were read ahead. seqs has the start of every one.
	started map[int32]*span
	seqs    []int64
	due     dueList
	talk
	isStopped bool
}

var errStopped = errors.New("nobody takes the events")

func newWriter(t *Timeline, stage *Stage, yield func(event.Event, error) bool) *writer {
	return &writer{Timeline: t, reader: &stageReader{stage: stage}, yield: yield, started: map[int32]*span{}}
}

// finish passes on the error that has ended the writing.
func (w *writer) finish(err error) {
	if err != nil && !w.isStopped {
		w.yield(event.Event{}, err)
	}
}

func noneWritten(uint64) bool { return false }

// write gives a trace its wake. A sequel is what has come of a trace after its wake was written.
func (w *writer) write(entries []entry, isSequel bool, isWritten func(id uint64) bool) error {
	t := &w.tree
	t.arrange(entries, isWritten)
	if len(t.order) == 0 {
		w.placeAt(t.logs[0].start)
		return w.writeStrayLogs(&span{seq: event.None})
	}
	w.placeAt(t.span(t.order[0]).start)
	w.seqs = slices.Grow(w.seqs[:0], len(t.nodes))[:len(t.nodes)]
	w.talk = talk{nextCall: none}
	if err := w.beginWake(isSequel); err != nil {
		return err
	}
	for i, n := range t.order {
		w.endUntil(t.span(n).start, t.nodes[n].enter)
		w.unstarted = t.order[i+1:]
		if err := w.start(n); err != nil {
			return err
		}
	}
	w.endUntil(lastMoment, 0)
	if err := w.writeStrayLogs(w.wake); err != nil {
		return err
	}
	w.endWake()
	return w.stopped()
}

const lastMoment = 1<<63 - 1

func (w *writer) stopped() error {
	if w.isStopped {
		return errStopped
	}
	return nil
}

// placeAt finds the trace its place on the session's clock, with the same part of a millisecond as it has on the wall.
func (w *writer) placeAt(began int64) {
	if w.StartedMs == 0 && w.Seq == event.None {
		w.StartedMs = began / msInNs
	}
	w.began = began
	w.room = (lastNs - w.Ns) / wakeShare
	w.base = min(max(began-w.StartedMs*msInNs, w.Ns), w.Ns+min(longestPause, w.room))
	w.base += ((began-w.base)%msInNs + msInNs) % msInNs
}

// emit takes an event's stamp from a span, and its time from the wall.
func (w *writer) emit(in *span, typ string, ref, at int64, extra []byte) {
	w.yieldEvent(w.next(in, typ, ref, at, extra))
}

func (w *writer) next(in *span, typ string, ref, at int64, extra []byte) event.Event {
	w.Seq++
	w.Ns = max(w.Ns, w.base+min(at-w.began, w.room))
	e := in.stamp
	e.Type = typ
	e.Seq = w.Seq
	e.Ns = w.Ns
	e.Ms = min(at, latestTime) / msInNs
	e.Ref = ref
	e.Extra = extra
	return e
}

func (w *writer) yieldEvent(e event.Event) {
	w.isStopped = w.isStopped || !w.yield(e, nil)
}

// beginWake writes what the agent was asked, and the start of the wake unless the trace has its own.
func (w *writer) beginWake(isSequel bool) error {
	t := &w.tree
	w.wake = &span{kind: event.Wake, seq: event.None, entry: &entry{start: w.began, end: w.began}, resource: new(resource)}
	w.wake.stamp.Wake = w.Wake + 1
	var err error
	w.wake.resource, err = w.reader.record(t.span(t.tops).at, new(Record))
	if err != nil {
		return err
	}
	w.Service = cmp.Or(w.Service, w.wake.resource.service)
	first, err := w.spanAt(t.tops)
	if err != nil {
		return err
	}
	if first.kind == event.Load || first.kind == event.Unload {
		first.stamp.Wake = 0
		w.wake.stamp.Wake = 0
		return nil
	}
	w.Wake++
	if !isSequel {
		err = w.writeQuestion()
	}
	if first.kind != event.Wake {
		w.wake.start = wakeAround(first, isSequel)
		w.writeStart(w.wake, event.None)
	}
	return err
}

// spanAt reads a span that has not started yet, and those above it.
func (w *writer) spanAt(n int32) (*span, error) {
	if n == none {
		return w.wake, nil
	}
	s := w.started[n]
	if s != nil {
		return s, nil
	}
	parent, err := w.spanAt(w.tree.nodes[n].parent)
	if err != nil {
		return nil, err
	}
	s, err = w.read(n, parent)
	w.started[n] = s
	return s, err
}

func (w *writer) start(n int32) (err error) {
	above := w.tree.nodes[n].parent
	parent, ref := w.wake, w.wake.seq
	if above != none {
		parent = cmp.Or(w.started[above], w.wake) // which stands in for one that has ended
		ref = w.seqs[above]
	}
	s := w.started[n]
	if s == nil {
		s, err = w.read(n, parent)
		if err != nil {
			return err
		}
		w.started[n] = s
	}
	if s.tool != nil {
		err = w.writeToolCall(s, ref)
	}
	w.writeStart(s, ref)
	w.seqs[n] = s.seq
	for i := range s.notes {
		heap.Push(&w.due, due{s.notes[i].time, w.tree.nodes[n].enter, n, int32(i)})
	}
	heap.Push(&w.due, due{s.entry.end, w.tree.nodes[n].leave, n, none})
	return cmp.Or(err, w.stopped())
}

func (w *writer) writeStart(s *span, ref int64) {
	w.emit(s, s.typeOf(event.Running), ref, s.entry.start, s.start.done())
	s.seq = w.Seq
	s.ns = w.Ns
	s.start = nil
	if s.call != nil {
		s.call.request = payload.ModelCall{}
	}
}

// endUntil writes the ends and the notes that come before a step at a time.
func (w *writer) endUntil(time int64, step int32) {
	for len(w.due) > 0 && w.due[0].isBefore(due{time: time, step: step}) {
		next := heap.Pop(&w.due).(due)
		s := w.started[next.span]
		if next.note != none {
			w.writeNote(s, s.notes[next.note])
			continue
		}
		delete(w.started, next.span)
		isTop := w.tree.nodes[next.span].parent == none
		w.writeResult(s)
		w.writeEnd(s)
		w.writeReply(s, isTop)
		s.parent.ofChildren = graver(s.parent.ofChildren, s.verdict)
		w.wake.entry.end = max(w.wake.entry.end, s.entry.end)
		if isTop {
			w.judgeWakeBy(s, next.span)
		}
	}
}

func (w *writer) writeNote(in *span, n note) {
	w.emit(in, n.typ, in.seq, n.time, object(appendString(object(nil).key("value"), n.text)).done())
}

func (w *writer) writeEnd(s *span) {
	if s.outcome == event.Unfinished {
		w.emit(s, payload.UnfinishedType, s.seq, s.entry.end, nil)
		return
	}
	e := w.next(s, s.typeOf(s.outcome), s.seq, s.entry.end, s.end.done())
	e.Duration = time.Duration(e.Ns - s.ns)
	w.yieldEvent(e)
}

// gravity orders outcomes by which one a wake takes from its spans.
var gravity = [...]int{event.Running: 0, event.Complete: 1, event.Unfinished: 2, event.Interrupted: 3, event.Failed: 4}

// judgeWakeBy takes a span without a parent. Where that is missing because it belongs to a
// caller in another process, the trace has ended as far as this one knows.
func (w *writer) judgeWakeBy(top *span, n int32) {
	if top.entry.traits.has(isMissing) && w.tree.span(w.tree.nodes[n].child).traits.has(hasRemoteParent) {
		top.verdict = top.ofChildren
	}
	w.wake.verdict = graver(w.wake.verdict, top.verdict)
}

func graver(a, b verdict) verdict {
	if gravity[b.outcome] > gravity[a.outcome] {
		return b
	}
	return a
}

func (w *writer) endWake() {
	if w.wake.seq != event.None {
		w.wake.outcome = cmp.Or(w.wake.outcome, event.Unfinished)
		w.wake.end = w.wake.addVerdict(nil)
		w.writeEnd(w.wake)
	}
}

// writeStrayLogs writes the log records whose span is not in the tree.
func (w *writer) writeStrayLogs(in *span) error {
	t := &w.tree
	if len(t.logs) == 0 {
		return nil
	}
	isMadeUp := map[uint64]bool{}
	for _, e := range t.missing {
		isMadeUp[e.id] = true
	}
	strays := slices.DeleteFunc(t.logs, func(log entry) bool {
		_, isFound := t.find(log.parent)
		return isFound || isMadeUp[log.parent]
	})
	slices.SortFunc(strays, func(a, b entry) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.at, b.at)) })
	for _, log := range strays {
		var r Record
		if _, err := w.reader.record(log.at, &r); err != nil {
			return err
		}
		at := log.start
		if in.entry != nil {
			at = in.entry.end
		}
		typ, text := noteOf(&r.Events[0])
		w.writeNote(in, note{at, typ, text})
	}
	return w.stopped()
}

// A due is an end or a note that has yet to be written.
type due struct {
	time             int64
	step, span, note int32
}

func (d due) isBefore(other due) bool {
	return cmp.Or(cmp.Compare(d.time, other.time), cmp.Compare(d.step, other.step), cmp.Compare(d.note, other.note)) < 0
}

// A dueList is a heap.
type dueList []due

func (l dueList) Len() int           { return len(l) }
func (l dueList) Less(i, j int) bool { return l[i].isBefore(l[j]) }
func (l dueList) Swap(i, j int)      { l[i], l[j] = l[j], l[i] }
func (l *dueList) Push(d any)        { *l = append(*l, d.(due)) }

func (l *dueList) Pop() any {
	last := (*l)[len(*l)-1]
	*l = (*l)[:len(*l)-1]
	return last
}
