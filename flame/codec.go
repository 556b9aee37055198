package flame

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/brainflame/brainflame/internal/index"
)

// A codec reads or writes a rollup as varints. Each type describes its layout
// once, in a code method that serves both ways. A layout never changes: what is
// new goes in a new [index.Part].
type codec struct {
	data    []byte
	reading bool
	damaged bool
}

var errDamaged = index.ErrDamaged

func encode(code func(*codec)) []byte {
	var c codec
	code(&c)
	return c.data
}

func decode(data []byte, code func(*codec)) error {
	c := codec{data: data, reading: true}
	if code(&c); c.damaged || len(c.data) > 0 {
		return errDamaged
	}
	return nil
}

type integer interface{ ~int | ~int64 | ~uint8 }

func number[T integer](c *codec, v *T) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*v))
		return
	}
	value, n := binary.Varint(c.data)
	if n <= 0 {
		c.data, c.damaged, *v = nil, true, 0
		return
	}
	c.data, *v = c.data[n:], T(value)
}

// offset codes a number as its distance from one that is already known.
func offset[T ~int | ~int64](c *codec, v *T, from T) {
	distance := *v - from
	number(c, &distance)
	*v = from + distance
}

// bounded codes a number that is later used as an index.
func bounded[T integer](c *codec, v *T, most T) {
	number(c, v)
	if c.reading && (*v < 0 || *v > most) {
		c.damaged, *v = true, 0
	}
}

// require takes what has been read for damage unless it keeps a rule that readers rely on.
func (c *codec) require(rule bool) {
	c.damaged = c.damaged || c.reading && !rule
}

// The most that a seq, or a count of events, and a time in nanoseconds can be.
const (
	maxSeq = index.MaxNumber
	maxNs  = 1 << 62
)

// maxAmount leaves room for any sum of amounts.
const maxAmount = 1e100

func inOrder(values ...int64) bool { return slices.IsSorted(values) }

func (c *codec) flag(v *bool) {
	var n int
	if *v {
		n = 1
	}
	number(c, &n)
	*v = n != 0
}

// amount codes a number that may be too large for an integer, and is finite and not negative.
func (c *codec) amount(v *float64) {
	bits := int64(math.Float64bits(*v))
	bounded(c, &bits, int64(math.Float64bits(maxAmount)))
	*v = math.Float64frombits(uint64(bits))
}

// length codes the size of something that takes at least a byte per element.
func (c *codec) length(n int) int {
	if number(c, &n); c.reading && (n < 0 || n > len(c.data)) {
		c.damaged = true
		return 0
	}
	return n
}

func (c *codec) text(v *string) {
	if n := c.length(len(*v)); c.reading {
		*v, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *v...)
	}
}

// textAfter codes a string as what it adds to a prefix of one that is already known.
func (c *codec) textAfter(v *string, known string) {
	shared := 0
	for shared < min(len(*v), len(known)) && (*v)[shared] == known[shared] {
		shared++
	}
	rest := (*v)[shared:]
	bounded(c, &shared, len(known))
	if c.text(&rest); c.reading {
		*v = known[:shared] + rest
	}
}

func list[T any](c *codec, items *[]T, code func(*T, *codec)) {
	if n := c.length(len(*items)); c.reading {
		*items = make([]T, n)
	}
	for i := 0; i < len(*items) && !c.damaged; i++ {
		code(&(*items)[i], c)
	}
	if c.damaged {
		*items = nil
	}
}
