package sessionlog

import "github.com/brainflame/brainflame/runtime/event"

// A reply that is streamed word by word is many outputs that differ only in their time and
// their content. From the second on they are stored as chunks, which hold just those two.

// maxChunk bounds a chunk's payload. A larger one has little to gain, and readers count on chunks needing no excerpt.
const maxChunk = 4 << 10

// A stream is what the chunks of one reply have in common.
type stream struct {
	label, parent, wake, tick, skew int64
	prefix, suffix                  string
}

// A chunkStore knows the stream of the latest output, and the latest one in the file.
type chunkStore struct {
	latest, open stream
	openedNs     int64
}

// splitChunk takes the content out of an output. Between the stream's prefix and suffix, it is the payload again.
func splitChunk(r *record) (of stream, text string, ok bool) {
	if len(r.extra) > maxChunk || r.duration != 0 {
		return stream{}, "", false
	}
	payload := string(r.extra)
	start, end, ok := findString(payload, "content")
	if !ok {
		return stream{}, "", false
	}
	of = stream{label: r.label, parent: event.None, wake: r.wake, tick: r.tick, skew: r.skew, prefix: payload[:start], suffix: payload[end:]}
	if r.back != 0 {
		of.parent = r.seq - r.back
	}
	return of, payload[start:end], true
}

// put stores an output as a chunk if it carries on a stream, and reports whether it does.
func (c *chunkStore) put(db *conn, r *record) (bool, error) {
	of, text, ok := splitChunk(r)
	if !ok {
		return false, nil
	}
	carriesOn := of == c.open || of == c.latest
	c.latest = of
	if !carriesOn {
		return false, nil
	}
	if of != c.open {
		err := db.exec("INSERT INTO streams VALUES (?, ?, ?, nullif(?, -1), nullif(?, 0), nullif(?, 0), nullif(?, 0), ?, ?)",
			r.seq, r.ns, of.label, of.parent, of.wake, of.tick, of.skew, of.prefix, of.suffix)
		if err != nil {
			return false, err
		}
		c.open = of
		c.openedNs = r.ns
	}
	return true, db.exec("INSERT INTO chunks VALUES (?, ?, ?)", r.seq, r.ns-c.openedNs, text)
}
