package sessionlog

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

func ringInMemory(position uint64) *ring {
	memory := make([]byte, headerSize+minRingSize)
	r := &ring{mapped: memory, header: headerOf(memory), data: memory[headerSize:], marks: marks{head: position, tail: position}}
	r.saveMarks()
	return r
}

// play appends a record for each byte of a script, or commits what there is. It returns the
// records by their seqs, and the seq of the last that was committed.
func play(r *ring, script []byte) (records []record, lastSeq int64) {
	lastSeq = event.None
	for _, step := range script {
		next := record{seq: r.written, label: 1, ns: int64(step)}
		if step%4 != 1 {
			next.extra = bytes.Repeat([]byte{step}, int(step)*int(step)/4)
		}
		if step%16 == 0 || r.used()+maxRecordSize+len(next.extra) > len(r.data) {
			r.free(r.head)
			lastSeq = r.written - 1
		}
		r.written++
		if !r.tryAppendBrief(&next) {
			r.append(next.appendTo(make([]byte, frameHead)), next.extra)
		}
		records = append(records, next)
	}
	return records, lastSeq
}

func isSame(a, b record) bool {
	return bytes.Equal(a.appendTo(nil), b.appendTo(nil)) && bytes.Equal(a.extra, b.extra)
}

// However a ring is written and then damaged, recovery makes up no record, and can tell
// when it lacks one.
func FuzzRing(f *testing.F) {
	f.Add(uint32(0), []byte("abc"), []byte{})
	f.Add(uint32(minRingSize-5), []byte("\x01\x02\x10\xff\x03"), []byte{1, 4, 0, 0xff})
	f.Add(uint32(5*minRingSize), bytes.Repeat([]byte{0xfe}, 40), []byte{0, 9, 0, 1, 0, 17, 0, 2})
	f.Add(uint32(minRingSize-100), []byte("\x01\x05\x09\x0d\x02\x11"), []byte{1, 50, 0, 4})
	f.Add(uint32(77), []byte("\x01\x02\x03"), []byte{0, 0, 0, 1, 0, 24, 0, 8, 1, 60, 0, 3})
	f.Fuzz(func(t *testing.T, start uint32, script, damage []byte) {
		r := ringInMemory(uint64(start))
		records, lastSeq := play(r, script[:min(len(script), 200)])
		// Each four bytes change one: in the header or after the tail, where, and how.
		for edit := range slices.Chunk(damage[:len(damage)/4*4], 4) {
			at := binary.LittleEndian.Uint16(edit[1:])
			if edit[0]%2 == 0 {
				r.mapped[at%320] ^= edit[3]
			} else {
				r.data.from(r.tail + uint64(at))[0] ^= edit[3]
			}
		}
		if written, intact := r.header.written.number(); intact && written != r.written || string(r.header.magic[:]) == oldRingMagic {
			t.Skip("this is forgery, and not damage")
		}

		found := examine(r.mapped, lastSeq)
		missing := r.written - 1 - lastSeq
		frames := frameReader{data: found.data, at: found.from, end: found.to}
		for b, ok := frames.next(); ok; b, ok = frames.next() {
			var got record
			if !got.read(b) || got.seq >= r.written || !isSame(got, records[got.seq]) {
				t.Fatalf("%q was never written", b)
			}
			if got.seq > lastSeq {
				missing--
			}
		}
		if len(damage) < 4 && (missing != 0 || found.damaged) {
			t.Errorf("with no damage, %d records are missing, and damaged is %v", missing, found.damaged)
		}
		if missing != 0 && !found.uncounted && found.written != r.written {
			t.Errorf("%d records are missing, and nothing tells", missing)
		}
	})
}

// oldSpool makes a spool of format 1 of the bytes between its tail and its head.
func oldSpool(pending []byte) []byte {
	page := make([]byte, headerSize)
	copy(page, oldRingMagic)
	binary.NativeEndian.PutUint64(page[8:], uint64(len(pending)))
	return append(page, pending...)
}

func withLengths(records ...[]byte) (pending []byte) {
	for _, record := range records {
		pending = append(binary.LittleEndian.AppendUint32(pending, uint32(len(record))), record...)
	}
	return pending
}

// Whatever records reach the drain, it commits, and the session can be read. A spool of
// format 1 is the way in, since there the fuzzer need not get a checksum right.
func FuzzRecords(f *testing.F) {
	label := func(id int64, typ string) []byte {
		return appendLabel(nil, id, event.Label{Type: typ, Phase: "think"})
	}
	encoded := func(r record, extra string) []byte { return append(r.appendTo(nil), extra...) }
	f.Add(withLengths(
		label(1, "kernel:run:start"), label(2, "kernel:run:failed"), label(3, event.Stimulus), label(4, event.Gap),
		encoded(record{label: 3}, `{"content":"hello"}`),
		encoded(record{seq: 1, ns: 5, label: 1, wake: 1}, `{"lateMs":1}`),
		encoded(record{seq: 2, ns: 6, label: 9}, ""),
		encoded(record{seq: 3, ns: 7, label: 4}, `{"events":2,"reason":"deleted"}`),
		encoded(record{seq: 4, ns: 9, label: 2, back: 3, wake: 1, duration: 4}, `{"error":"no"}`),
	))
	f.Add(withLengths(label(1, "cognet:tick:complete"), encoded(record{seq: 1 << 40, ns: 1 << 61, label: 1, tick: -1}, ""), []byte{9}))
	f.Fuzz(func(t *testing.T, pending []byte) {
		checkRoundTrip(t, pending)
		made, err := newDraft(t.TempDir(), "fuzzed", Live, 0, index.SmallBlock)
		if err != nil {
			t.Fatal(err)
		}
		defer made.close()
		found := examine(oldSpool(pending), event.None)
		d := drain{appender: appender{source: source{db: made.db}}}
		if err := d.all(found.backlog); err != nil {
			t.Fatal(err)
		}
		if err := d.transact(func() error { return d.finish(found.ending) }); err != nil {
			t.Fatal(err)
		}
		reader := &Reader{path: filepath.Join(made.path, "nowhere"), source: source{db: made.db}}
		var events int64
		for _, err := range reader.Events(event.None) {
			if err != nil {
				t.Fatal(err)
			}
			events++
		}
		trace, _ := flame.NewTrace(&reader.source)
		trace.Totals(flame.AllWakes)
		if trace.Err() != nil || events != d.state.events {
			t.Errorf("%d of %d events can be read, and the trace says %v", events, d.state.events, trace.Err())
		}
	})
}

// checkRoundTrip wants what parses to come back the same once it is encoded again.
func checkRoundTrip(t *testing.T, b []byte) {
	var parsed, again record
	if parsed.parse(b) {
		encoded := append(parsed.appendTo(nil), parsed.extra...)
		if !again.parse(encoded[1:]) || !reflect.DeepEqual(again, parsed) {
			t.Errorf("%+v came back as %+v", parsed, again)
		}
	}
	if id, label, ok := parseLabel(b); ok {
		if idAgain, labelAgain, _ := parseLabel(appendLabel(nil, id, label)[1:]); idAgain != id || labelAgain != label {
			t.Errorf("%d %+v came back as %d %+v", id, label, idAgain, labelAgain)
		}
	}
}
