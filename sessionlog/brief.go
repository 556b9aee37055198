package sessionlog

import (
	"encoding/binary"
	"math"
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

func (f *briefFrame) setWord(n int, word uint64) { binary.LittleEndian.PutUint64(f[8*n:], word) }

// put writes a record that isBrief.
func (f *briefFrame) put(position uint64, r *record) {
	which := uint64(tagBrief | r.label<<8 | r.seq<<32)
	since := uint64(r.back | r.duration<<32)
	where := uint64(r.wake | r.tick<<32)
	f.setWord(0, which)
	f.setWord(1, since)
	f.setWord(2, where)
	f.setWord(3, uint64(r.ns))
	f.setWord(4, withChecksum(position, which, since, where, uint64(r.ns), uint64(r.skew)))
}

func (f *briefFrame) isIntact(position uint64) bool {
	return f.word(4) == withChecksum(position, f.word(0), f.word(1), f.word(2), f.word(3), f.word(4)&math.MaxUint32)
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

// withChecksum returns a frame's last word. The constants are random, and keep any factor from being small.
func withChecksum(position, which, since, where, ns, skew uint64) uint64 {
	return skew | (blend(position^0xd3a1f96c5b8e2747, which^0x8f4bc6e1a3795d2b)+
		blend(since^0xb56d3a9f17c2e48d, where^0xe92c74b58d16fa63)+
		blend(ns^0xa7f8519bce63d035, skew^0xc41e8bd7265fa9f1))<<32
}

// blend joins both halves of a product, so that each bit of a factor bears on every bit of the result.
func blend(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}
