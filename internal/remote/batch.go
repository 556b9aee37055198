package remote

import (
	"encoding/binary"
	"hash/crc32"
	"hash/maphash"
	"slices"
	"time"
)

// An entry is what stays in memory of a record on the stage.
type entry struct {
	// trace is a hash of its trace's id. The id of a log record is a hash of all that it says.
	trace, id, parent uint64
	start, end        int64
	// at is where its frame is.
	at int64
	// source is a hash of its resource. Spans from one source go by one clock.
	source uint32
	traits traits
}

// traits are what arranging a trace needs to know of a record.
type traits uint16

const (
	isResource traits = 1 << iota
	isLog
	// isRepeat marks a record that had come before. It stays on the stage, and is passed by.
	isRepeat
	isModelCall
	isTool
	hasTokens
	// awaitsLogs marks a model call without its prompt, and sendsLogs one whose library is known to log that.
	awaitsLogs
	sendsLogs
	isReplyLog
	isConsumer
	hasRemoteParent
	isOpen
	// isOwn marks a span of brainflame's own export, and isOwnRoot a wake, a load or an unload among those.
	isOwn
	isOwnRoot
	isMissing
	// isJoined marks a tick that was put back into its wake.
	isJoined
)

func (t traits) has(any traits) bool { return t&any != 0 }

// A frame is a header of fixed size and then a body:
//
//	length    4 bytes: of the whole frame
//	checksum  4 bytes: of all that follows it
//	resource  4 bytes: how far back the frame of its resource begins
//	entry     without its place
const (
	checksumAt = 4
	resourceAt = 8
	entryAt    = 12
	headerSize = entryAt + 5*8 + 4 + 2
)

var (
	little     = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	// seed may differ from process to process, since the stage keeps each hash.
	seed = maphash.MakeSeed()
)

func (e *entry) put(frame []byte) {
	b := frame[entryAt:entryAt]
	for _, n := range [...]uint64{e.trace, e.id, e.parent, uint64(e.start), uint64(e.end)} {
		b = little.AppendUint64(b, n)
	}
	little.AppendUint16(little.AppendUint32(b, e.source), uint16(e.traits))
}

func entryOf(frame []byte, at int64) entry {
	b := frame[entryAt:]
	return entry{
		trace: little.Uint64(b), id: little.Uint64(b[8:]), parent: little.Uint64(b[16:]),
		start: int64(little.Uint64(b[24:])), end: int64(little.Uint64(b[32:])),
		at: at, source: little.Uint32(b[40:]), traits: traits(little.Uint16(b[44:])),
	}
}

func checksumOf(frame []byte) uint32 { return crc32.Checksum(frame[resourceAt:], castagnoli) }

// A Batch gathers records for the stage. The zero value is empty.
type Batch struct {
	// JoinsTicks puts the ticks that our own export has made traces of back into their wake.
	// That wake may last a day, so it is only for a file.
	JoinsTicks bool

	data []byte
	// entries have their places in data.
	entries []entry
	// resource is that of the records to come. resourceFrame is where it stands, if isFramed.
	resource      Attributes
	source        uint32
	resourceFrame int
	isFramed      bool
	// logs counts the request's log records, since a prompt may well say the same thing twice.
	logs uint64
}

// Len counts its records.
func (b *Batch) Len() int { return len(b.entries) }

// Size is the room that it takes.
func (b *Batch) Size() int { return len(b.data) }

// Clear forgets the records, but not the request and the resource that more may come from.
func (b *Batch) Clear() {
	b.data = b.data[:0]
	b.entries = b.entries[:0]
	b.isFramed = false
}

// BeginRequest comes before the records of each export request.
func (b *Batch) BeginRequest() { b.logs = 0 }

// SetResource describes the program that the next records come from. It keeps the attributes.
func (b *Batch) SetResource(resource Attributes) {
	b.resource = resource
	b.isFramed = false
}

// Add keeps nothing of r.
func (b *Batch) Add(r *Record) {
	if !b.isFramed {
		b.frameResource()
	}
	at := len(b.data)
	c := codec{written: b.beginFrame()}
	c.record(r)
	b.data = c.written

	e := entry{
		trace: traceKeyOf(r), id: binary.BigEndian.Uint64(r.ID[:]), parent: binary.BigEndian.Uint64(r.Parent[:]),
		at: int64(at), source: b.source, traits: traitsOf(r),
	}
	e.start, e.end = plausibleTimes(r)
	if b.JoinsTicks && e.traits.has(isOwn) {
		joinWake(r, &e)
	}
	if r.IsLog() {
		b.logs++
		e.id = maphash.Bytes(seed, b.data[at+headerSize:]) ^ maphash.Comparable(seed, [...]uint64{b.logs, e.parent})
	}
	b.endFrame(&e)
	b.entries = append(b.entries, e)
}

func (b *Batch) frameResource() {
	b.resourceFrame = len(b.data)
	b.isFramed = true
	c := codec{written: b.beginFrame()}
	c.attributes(&b.resource)
	b.data = c.written
	b.source = crc32.Checksum(b.data[b.resourceFrame+headerSize:], castagnoli)
	b.endFrame(&entry{at: int64(b.resourceFrame), traits: isResource})
}

// beginFrame returns the data with room for a header.
func (b *Batch) beginFrame() []byte {
	return slices.Grow(b.data, headerSize)[:len(b.data)+headerSize]
}

func (b *Batch) endFrame(e *entry) {
	frame := b.data[e.at:]
	little.PutUint32(frame, uint32(len(frame)))
	little.PutUint32(frame[resourceAt:], uint32(int(e.at)-b.resourceFrame))
	b.seal(e)
}

// seal writes an entry into its frame, which has its length.
func (b *Batch) seal(e *entry) {
	frame := b.data[e.at:]
	frame = frame[:little.Uint32(frame)]
	e.put(frame)
	little.PutUint32(frame[checksumAt:], checksumOf(frame))
}

// noTrace is the key of the log records that name none.
const noTrace = 0

func traceKeyOf(r *Record) uint64 {
	if r.Trace == [16]byte{} {
		return noTrace
	}
	return maphash.Comparable(seed, r.Trace)
}

const (
	// latestTime, in the year 2109, is the last that a session's events can have.
	latestTime = 1 << 42 * 1e6
	// A span that is longer than longestSpan has a start or an end from a clock that was not set.
	longestSpan = uint64(366 * 24 * time.Hour)
)

// plausibleTimes gives no length to a span whose times make no sense together.
func plausibleTimes(r *Record) (start, end int64) {
	from := min(r.Start, latestTime)
	to := min(r.End, latestTime)
	switch {
	case from < longestSpan && to > from+longestSpan:
		from = to
	case to < from || to > from+longestSpan:
		to = from
	}
	return int64(from), int64(to)
}

const consumerKind = 5

func traitsOf(r *Record) traits {
	if r.IsLog() {
		if r.Events[0].Name == choiceEvent || slices.Contains(attributeEvents, r.Events[0].Name) {
			return isLog | isReplyLog
		}
		return isLog
	}
	t := ownTraitsOf(r)
	if t == 0 {
		t = roleOf(r)
	}
	if r.Kind == consumerKind {
		t |= isConsumer
	}
	if r.HasRemoteParent {
		t |= hasRemoteParent
	}
	if r.End == 0 && r.Start != 0 {
		t |= isOpen
	}
	return t
}
