package sessionlog

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A record is an event with its label as a number: a row of the log table, and in
// varints or as a briefFrame a record of the ring.
type record struct {
	seq, ns, label, back, wake, tick, duration, skew int64
	extra                                            []byte
}

// The first byte of a record in the ring. Labels are defined there too, so that
// recovery needs nothing but the ring.
const (
	tagEvent = 1
	tagLabel = 2
	tagBrief = 0xb5
)

// maxSeq is what a ring's header has room for.
const maxSeq = 1 << 48

// maxRecordSize bounds an event's record without its extra.
const maxRecordSize = frameHead + 1 + 8*binary.MaxVarintLen64

func backTo(seq, ref int64) int64 {
	if ref == event.None {
		return 0
	}
	return seq - ref
}

func (r *record) event(label *event.Label, startedMs int64) event.Event {
	e := event.Event{
		Label: *label, Seq: r.seq, Ms: startedMs + r.ns/1e6 + r.skew, Ns: r.ns,
		Wake: int(r.wake), Tick: int(r.tick), Ref: event.None, Duration: time.Duration(r.duration), Extra: r.extra,
	}
	if r.back != 0 {
		e.Ref = r.seq - r.back
	}
	return e
}

// appendTo encodes all but extra, which follows as the rest of the record.
func (r *record) appendTo(b []byte) []byte {
	b = append(b, tagEvent)
	for _, v := range [...]int64{r.seq, r.ns, r.label, r.back, r.wake, r.tick, r.duration, r.skew} {
		b = binary.AppendUvarint(b, uint64(v))
	}
	return b
}

// parse reads what follows the tag. extra points into b.
func (r *record) parse(b []byte) bool {
	for _, v := range [...]*int64{&r.seq, &r.ns, &r.label, &r.back, &r.wake, &r.tick, &r.duration, &r.skew} {
		value, n := binary.Uvarint(b)
		if n <= 0 {
			return false
		}
		*v, b = int64(value), b[n:]
	}
	r.extra = b
	return r.makesSense()
}

// read takes an event's record in either form, with its tag.
func (r *record) read(b []byte) bool {
	if b[0] == tagBrief && len(b) == briefSize {
		*r = (*briefFrame)(b).record()
		return r.makesSense()
	}
	return b[0] == tagEvent && r.parse(b[1:])
}

func (r *record) makesSense() bool {
	return r.seq >= 0 && r.seq < maxSeq && r.back >= 0 && r.back <= r.seq && r.label > 0
}

func labelFields(l *event.Label) [6]*string {
	return [...]*string{&l.Type, &l.Phase, &l.System, &l.Entity, &l.Component, &l.RunID}
}

// ownLabel copies a label's strings, so that keeping it keeps nothing larger that they were cut from.
func ownLabel(l event.Label) event.Label {
	for _, field := range labelFields(&l) {
		*field = strings.Clone(*field)
	}
	return l
}

func appendLabel(b []byte, id int64, l event.Label) []byte {
	b = binary.AppendUvarint(append(b, tagLabel), uint64(id))
	for _, field := range labelFields(&l) {
		b = append(binary.AppendUvarint(b, uint64(len(*field))), *field...)
	}
	return b
}

func parseLabel(b []byte) (id int64, l event.Label, ok bool) {
	value, n := binary.Uvarint(b)
	if n <= 0 {
		return 0, l, false
	}
	b = b[n:]
	for _, field := range labelFields(&l) {
		size, n := binary.Uvarint(b)
		if n <= 0 || size > uint64(len(b)-n) {
			return 0, l, false
		}
		*field, b = strings.ToValidUTF8(string(b[n:n+int(size)]), "\uFFFD"), b[n+int(size):]
	}
	return int64(value), l, int64(value) > 0 && l.Type != ""
}

// isHighlight reports whether an event belongs to the short story of a session:
// the conversation with its notices, how wakes, loads and unloads began and ended, and where it came from.
func isHighlight(l *event.Label, extra []byte) bool {
	kind, _ := l.Span()
	return isRoot(kind) || kind == event.NoSpan && l.IsEntry() || payload.IsNotice(l.Type, extra) || isLineage(l)
}

func isRoot(kind event.Kind) bool {
	return kind == event.Wake || kind == event.Load || kind == event.Unload
}
