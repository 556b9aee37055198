package sessionlog

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// A frame holds one record in the ring:
//
//	length    4 bytes, of the record, and big-endian so that the first is never tagBrief
//	stamp     2 bytes, which follow from the length and the frame's position
//	checksum  4 bytes, CRC-32C of the record
//	record
//
// After damage the reader tries every byte for the start of a frame. The stamp is what
// makes that quick, and keeps a frame of an earlier lap from being taken for a new one.
const frameHead = 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func stampOf(position uint64, length uint32) uint16 {
	const scatter = 0x9e3779b97f4a7c15
	return uint16((position + uint64(length)<<32 + 1) * scatter >> 48)
}

// frame fills in the head of a frame that is made of two pieces. The first starts with room for it.
func frame(position uint64, first, second []byte) {
	length := uint32(len(first) + len(second) - frameHead)
	sum := crc32.Update(uint32(position), castagnoli, first[frameHead:])
	if len(second) > 0 {
		sum = crc32.Update(sum, castagnoli, second)
	}
	binary.BigEndian.PutUint32(first, length)
	binary.LittleEndian.PutUint16(first[4:], stampOf(position, length))
	binary.LittleEndian.PutUint32(first[6:], sum)
}

// A circle is a ring's bytes. Its length is a power of two, and positions in it count
// bytes since the start, over all laps.
type circle []byte

// from returns the bytes from a position to the end of the lap.
func (c circle) from(position uint64) []byte { return c[position&uint64(len(c)-1):] }

func (c circle) write(position uint64, b []byte) {
	n := copy(c.from(position), b)
	if n < len(b) {
		copy(c, b[n:])
	}
}

func (c circle) read(position uint64, into []byte) {
	n := copyMapped(into, c.from(position))
	copyMapped(into[n:], c)
}

// readAhead is how much a frameReader copies out of the ring at a time.
const readAhead = 64 << 10

// A frameReader gives the intact records between two positions, at most a lap apart.
type frameReader struct {
	data    circle
	at, end uint64
	// damaged is set once it has passed over bytes that are no frame.
	damaged bool

	ahead, buffer []byte // ahead is a copy of the bytes from at on
}

// next returns a record that is good until the next call, or false at the end.
func (f *frameReader) next() ([]byte, bool) {
	for f.at < f.end {
		if record, ok := f.take(); ok {
			return record, true
		}
		f.damaged = true
		f.advance(1)
	}
	return nil, false
}

// take returns the record that stands exactly at the reader's position, if one does.
func (f *frameReader) take() ([]byte, bool) {
	if f.end-f.at <= frameHead {
		return nil, false
	}
	head := f.peek(frameHead)
	if head[0] == tagBrief {
		return f.takeBrief()
	}
	length := binary.BigEndian.Uint32(head)
	sum := binary.LittleEndian.Uint32(head[6:])
	if length == 0 || uint64(length) > f.end-f.at-frameHead || binary.LittleEndian.Uint16(head[4:]) != stampOf(f.at, length) {
		return nil, false
	}
	record := f.peek(frameHead + int(length))[frameHead:]
	if crc32.Update(uint32(f.at), castagnoli, record) != sum {
		return nil, false
	}
	f.advance(frameHead + len(record))
	return record, true
}

// takeBrief returns the whole frame, which begins with a tag as any record does.
func (f *frameReader) takeBrief() ([]byte, bool) {
	if f.end-f.at < briefSize {
		return nil, false
	}
	brief := f.peek(briefSize)
	if !(*briefFrame)(brief).isIntact(f.at) {
		return nil, false
	}
	f.advance(briefSize)
	return brief, true
}

func (f *frameReader) peek(n int) []byte {
	if len(f.ahead) < n {
		size := min(max(n, readAhead), int(f.end-f.at))
		f.buffer = slices.Grow(f.buffer[:0], size)[:size]
		f.data.read(f.at, f.buffer)
		f.ahead = f.buffer
	}
	return f.ahead[:n]
}

func (f *frameReader) advance(n int) {
	f.at += uint64(n)
	f.ahead = f.ahead[min(n, len(f.ahead)):]
}
