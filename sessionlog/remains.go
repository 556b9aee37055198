package sessionlog

import (
	"errors"
	"io"
	"os"
)

// remains are what can be made of a dead writer's spool.
type remains struct {
	backlog
	ending
	damaged bool
}

// readRemains reads the spool of a session whose database has the events up to lastSeq.
// It copies the file, since a mapping would fault where that is cut short or unreadable.
func readRemains(file *os.File, lastSeq int64) (remains, error) {
	stat, err := file.Stat()
	if err != nil {
		return remains{}, err
	}
	content := make([]byte, min(stat.Size(), headerSize+maxRingSize+1))
	if _, err := file.ReadAt(content, 0); err != nil && !errors.Is(err, io.EOF) {
		return remains{}, err
	}
	return examine(content, lastSeq), nil
}

func examine(content []byte, lastSeq int64) remains {
	page := make([]byte, headerSize)
	data := content[copy(page, content):]
	if string(page[:len(oldRingMagic)]) == oldRingMagic {
		return examineOld(page, data)
	}
	h := headerOf(page)
	found := remains{ending: ending{status: Died}}
	if h.closed == closedMark {
		found.status = Closed
	}
	size, sizeIntact := h.size.number()
	if !sizeIntact {
		size = int64(len(data))
	}
	found.data = circleOf(data, size)
	found.from, found.to, found.damaged = findFrames(found.data, h.tail, h.head)

	written, writtenIntact := h.written.number()
	if writtenIntact {
		found.written = written
	}
	if found.from == found.to && found.written > lastSeq+1 {
		found.from, found.to = lapBefore(found.data, h.head)
		found.damaged = true
	}
	shed, shedIntact := h.shed.number()
	if shedIntact {
		found.shed = shed
	}
	// A writer that has had to go on without its spool makes the file longer.
	abandoned := len(data) > len(found.data)
	found.uncounted = abandoned || !shedIntact || !writtenIntact
	found.damaged = found.damaged || found.uncounted
	return found
}

// circleOf gives data the least of a ring's sizes that is at least size.
func circleOf(data []byte, size int64) circle {
	n := minRingSize
	for int64(n) < size && n < maxRingSize {
		n *= 2
	}
	if len(data) >= n {
		return data[:n]
	}
	return append(data, make([]byte, n-len(data))...)
}

// findFrames returns the stretch of a ring to drain, going by a tail and a head of which
// either may be wrong.
func findFrames(data circle, tail, head uint64) (from, to uint64, damaged bool) {
	const farthest = 1 << 62 // so that no sum overflows
	tail = min(tail, farthest)
	head = min(head, farthest)
	// A frame past the head is whole all the same: the kill came before the head had moved.
	frames := frameReader{data: data, at: tail, end: tail + uint64(len(data))}
	for ok := true; ok; {
		_, ok = frames.take()
	}
	switch {
	case frames.at >= head:
		return tail, frames.at, false
	case frames.at > tail:
		return tail, min(head, frames.end), true
	default:
		from, to = lapBefore(data, head)
		return from, to, true
	}
}

// lapBefore is all that a ring can still hold. The drain skips what is in the database.
func lapBefore(data circle, head uint64) (from, to uint64) {
	return head - min(head, uint64(len(data))), head
}
