package sessionlog_test

import (
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/brainflame/brainflame/flame"
	. "github.com/brainflame/brainflame/internal/testkit"
)

// views are a trace's answers to a question of each kind.
type views struct {
	// Totals has the totals, the counts, and the self time of each wake.
	Totals []string
	// Pictures has the tick strip, and digests of the world and of the timeline.
	Pictures []string
}

func viewsOf(t testing.TB, trace *flame.Trace) views {
	t.Helper()
	var v views
	totals, _ := trace.Totals(flame.AllWakes)
	for _, total := range totals {
		v.Totals = append(v.Totals, fmt.Sprint(total.Path(), total.Count, total.Failed, total.Time, total.Self, total.Max, total.Percentile(50)))
	}
	counts := trace.Counts()
	v.Totals = append(v.Totals, fmt.Sprint("counts ", counts.Events, counts.Ticks, counts.Missed, counts.Failures, counts.Interruptions))
	for _, root := range trace.Children(trace.Root(), -1, false, 100) {
		v.Totals = append(v.Totals, fmt.Sprint(root.Title(), " ", root.Duration(), root.Self, root.Nested))
	}

	columns, each := trace.Ticks(20)
	for _, column := range columns {
		v.Pictures = append(v.Pictures, fmt.Sprint("ticks ", each, column.First, column.Slowest, column.Max, column.Worst))
	}
	// At the start of a block, the world comes from the rollups alone.
	for _, seq := range []int64{trace.LastSeq() / 4096 * 4096, trace.LastSeq()} {
		digest := crc32.NewIEEE()
		world := trace.World(seq)
		for _, fact := range world {
			_, _ = fmt.Fprintln(digest, fact.Entity, fact.Component, fact.Seq, fact.Tick)
		}
		v.Pictures = append(v.Pictures, fmt.Sprint("world ", len(world), digest.Sum32()))
	}
	for _, row := range trace.Timeline(flame.Window{Step: trace.End()/50 + 1, Width: 50}, 4) {
		digest := crc32.NewIEEE()
		for x, cell := range row.Cells {
			if cell.Span != nil {
				_, _ = fmt.Fprintln(digest, x, cell.Span.Seq, cell.Span.Outcome)
			}
		}
		v.Pictures = append(v.Pictures, fmt.Sprint("timeline ", row.Depth, row.Lane, digest.Sum32()))
	}
	Check(t, trace.Err())
	return v
}
