package tui

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
)

// BenchmarkKey times a key and the frame after it at 200×60. The small session is the baseline.
func BenchmarkKey(b *testing.B) {
	for _, events := range []int{10_000, 10_000_000} {
		for _, perWake := range []int{events, 100} {
			ticks := events / 20
			b.Run(fmt.Sprintf("events=%d/ticks-per-wake=%d", events, min(perWake, ticks)), func(b *testing.B) {
				shape := testkit.Ticks{Count: ticks, PerWake: perWake, Failed: ticks, Slow: ticks / 3}
				path := testkit.Store(b, b.TempDir(), shape.Events)
				for _, tour := range [][2]string{
					{"move", "kkhhhhjjhhllkk↑↑↓gG"}, {"zoom", "kkk\r++++HHL++++--------\b\b\b"}, {"jump", "sfsfsf"}, {"tree", "\thhkkkk↑↑gjjGlljj\t\t\t\t"},
					{"strip", "\t\t\t\thhhh↑↑gllG\t"}, {"merged", "2jjl\r\bwkk"}, {"table", "3jjoow"}, {"events", "4kk↑↑↓gjG"}, {"world", "5hhll"}, {"replay", "r ..,.\x1b"},
				} {
					b.Run(tour[0], func(b *testing.B) {
						var all time.Duration
						var slowest []time.Duration
						for b.Loop() {
							// Each tour starts with nothing cached, as a user's does.
							d, worst := drive(b, path, termenv.TrueColor, 200, 60), time.Duration(0)
							for _, key := range tour[1] {
								began := time.Now()
								d.press(string(key))
								all, worst = all+time.Since(began), max(worst, time.Since(began))
							}
							slowest = append(slowest, worst)
							d.stop()
						}
						slices.Sort(slowest)
						b.ReportMetric(0, "ns/op")
						b.ReportMetric(all.Seconds()*1e3/float64(b.N*len([]rune(tour[1]))), "ms/key")
						b.ReportMetric(slowest[len(slowest)/2].Seconds()*1e3, "ms/slowest-key")
					})
				}
			})
		}
	}
}
