package testkit

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
)

// WithANumberChanged returns a run of varints in which one has an awkward value. Unlike
// a changed byte, that leaves the rest in step.
func WithANumberChanged(random *rand.Rand, varints []byte) []byte {
	start := random.IntN(len(varints))
	for start > 0 && varints[start-1] >= 0x80 {
		start--
	}
	old, length := binary.Varint(varints[start:])
	awkward := []int64{0, -1, 1, old + 1, old - 1, -old, 40, 2 * old, 1 << 40, -1 << 40, 1 << 61, math.MaxInt64, math.MinInt64}
	changed := binary.AppendVarint(nil, awkward[random.IntN(len(awkward))])
	return slices.Concat(varints[:start], changed, varints[start+max(length, 0):])
}
