package flame

import (
	"math"
	"time"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Box is a total's place in a merged flame graph.
type Box struct {
	*Total
	// Row counts down from the roots. The box takes the columns from From to before To.
	Row, From, To int
}

// Merged lays out totals and their descendants across width columns, parents
// first. A total too narrow for a column is left out, unless it holds a failure
// or an interruption: then it takes one, and comes after what it overlaps.
//
// A box is as wide as its share of time. Concurrent children can add up to more
// than their parent, and are then scaled to fit. A wake's idle time between ticks
// takes no room, or a continuous brain would be all wake. Nor does waiting for a person.
func Merged(roots []*Total, width int) []Box {
	var boxes, slivers []Box
	var place func(siblings []*Total, row int, left, room float64)
	place = func(siblings []*Total, row int, left, room float64) {
		var sum float64
		for _, total := range siblings {
			sum += weight(total)
		}
		for _, total := range siblings {
			share := room * weight(total) / sum
			box := Box{total, row, int(math.Round(left)), int(math.Round(left + share))}
			switch {
			case box.From < box.To:
				boxes = append(boxes, box)
			case total.Failed+total.Interrupted > 0:
				box.From = min(box.From, width-1)
				box.To = box.From + 1
				slivers = append(slivers, box)
			}
			covered := share
			if total.Kind != event.Wake && total.Time > 0 {
				covered *= float64(total.Time-total.Self) / float64(total.Time)
			}
			place(total.Children, row+1, left, covered)
			left += share
		}
	}
	if width > 0 {
		place(roots, 0, 0, float64(width))
	}
	return append(boxes, slivers...)
}

// weight is never zero, so that a log whose spans have no length still has a graph.
func weight(t *Total) float64 {
	switch t.Kind {
	case event.Wake:
		return float64(max(t.Time-t.Self, time.Nanosecond))
	case event.Approval:
		return float64(time.Nanosecond)
	default:
		return float64(max(t.Time, time.Nanosecond))
	}
}
