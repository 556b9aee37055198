package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/brainflame/brainflame/internal/journal"
)

func TestASpanHas48Bytes(t *testing.T) {
	if unsafe.Sizeof(Span{}) > 48 {
		t.Errorf("it has %d: put what few spans need in their notes, or their scope", unsafe.Sizeof(Span{}))
	}
}

func TestAListKeepsItsOrderAndTicketsAndFewHoles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var list spanList
	var open []*Span
	for step := range int64(10_000) {
		isGrowing := step/1000%2 == 0
		if len(open) == 0 || isGrowing == (random.IntN(4) > 0) {
			s := &Span{record: journal.Span{Seq: step}}
			list.add(s, journal.Ticket(step))
			open = append(open, s)
		} else {
			at := random.IntN(len(open))
			if list.remove(open[at]) != journal.Ticket(open[at].record.Seq) {
				t.Fatalf("step %d gave another span's ticket", step)
			}
			open = slices.Delete(open, at, at+1)
		}
		newestFirst := slices.Collect(list.newestFirst)
		if len(open) > 0 && list.newest() != newestFirst[0] || len(open) == 0 && list.newest() != nil {
			t.Fatalf("step %d has the wrong newest span", step)
		}
		slices.Reverse(newestFirst)
		if !slices.Equal(newestFirst, open) || !slices.Equal(list.oldest(10), open[:min(len(open), 10)]) {
			t.Fatalf("step %d has the wrong order", step)
		}
		if len(list.slots) > 2*len(open)+100 {
			t.Fatalf("step %d has %d slots for %d spans", step, len(list.slots), len(open))
		}
	}
}
