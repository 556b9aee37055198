package sessionlog

import (
	"encoding/binary"
	"math/bits"
)

// A brief frame holds an event that has no payload and whose numbers are small, as most starts
// and ends of spans do. It is five words, which are stored straight into the ring:
//
//	tagBrief  1 byte, label 3, seq 4
//	back      4 bytes, duration 4
//	wake      4 bytes, tick 4
//	ns        8 bytes
//	skew      4 bytes, checksum 4, of the rest and the frame's position
//
// That takes a quarter of the time of varints and a CRC, and about 15 bytes more.
const briefSize = 40

type briefFrame [briefSize]byte

func (r *record) isBrief() bool {
	const labelBits, otherBits = 24, 32
	others := r.seq | r.back | r.duration | r.wake | r.tick | r.skew
	return len(r.extra) == 0 && r.label>>labelBits == 0 && others>>otherBits == 0
}

func (f *briefFrame) word(n int) uint64 { return binary.LittleEndian.Uint64(f[8*n:]) }

// putWord returns the checksum so far.
func (f *briefFrame) putWord(n int, word int64, sum uint64) uint64 {
	binary.LittleEndian.PutUint64(f[8*n:], uint64(word))
	return mix(sum, uint64(word))
}

// put writes a record that isBrief.
func (f *briefFrame) put(position uint64, r *record) {
	sum := mix(0, position)
	sum = f.putWord(0, tagBrief|r.label<<8|r.seq<<32, sum)
	sum = f.putWord(1, r.back|r.duration<<32, sum)
	sum = f.putWord(2, r.wake|r.tick<<32, sum)
	sum = f.putWord(3, r.ns, sum)
	binary.LittleEndian.PutUint64(f[8*4:], lastWord(uint32(r.skew), sum))
}

func lastWord(skew uint32, sum uint64) uint64 { return uint64(skew) | mix(sum, uint64(skew))<<32 }

func (f *briefFrame) isIntact(position uint64) bool {
	sum := mix(0, position)
	for n := range 4 {
		sum = mix(sum, f.word(n))
	}
	return f.word(4) == lastWord(uint32(f.word(4)), sum)
}

func (f *briefFrame) record() record {
	low := func(n int) int64 { return int64(uint32(f.word(n))) }
	high := func(n int) int64 { return int64(f.word(n) >> 32) }
	return record{
		label: low(0) >> 8, seq: high(0),
		back: low(1), duration: high(1),
		wake: low(2), tick: high(2),
		ns:   int64(f.word(3)),
		skew: low(4),
	}
}

// mix adds a word to a checksum. With both halves of the product, each bit bears on all the others.
func mix(sum, word uint64) uint64 {
	high, low := bits.Mul64(sum^word, scatter)
	return high ^ low
}
