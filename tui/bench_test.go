package tui

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

const stripTour = "\t\t\t\thhhh↑↑gllG\t"

var tours = []struct{ name, keys string }{
	{"move", "kkhhhhjjhhllkk↑↑↓gG"},
	{"zoom", "kkk\r++++HHL++++--------\b\b\b"},
	{"jump", "sfsfsfj\r"},
	{"tree", "\thhkkkk↑↑gjjGlljj\t\t\t\t"},
	{"details", "jj\t\tjj↓Gg\t\t\t"},
	{"conversation", "\t\t\tkk↑↑↑gjj↓↓G\t\t"},
	{"strip", stripTour},
	{"merged", "2jjl\r\bwkk"},
	{"table", "3jjoow"},
	{"events", "4kk↑↑↓gjG"},
	{"world", "5hhll"},
	{"history", "5\rjj↓G\b"},
	{"calls", "MqhlhlMq"},
	{"go-to", ":w1\r:w900\rz\tz"},
	{"usage", "ujjuws2u"},
	{"reader", "MMMmgj\r\r↓↓Gkk\rddm\x1b"},
	{"replay", "r ..,.\x1b"},
}

// keyTimes gathers how long keys take, in several runs.
type keyTimes struct {
	all     time.Duration
	keys    int
	slowest []time.Duration
	// pause comes before each key of a tour, and is not counted.
	pause time.Duration
}

func (k *keyTimes) beginRun() { k.slowest = append(k.slowest, 0) }

func (k *keyTimes) time(press func()) {
	began := time.Now()
	press()
	took := time.Since(began)
	k.all += took
	k.keys++
	k.slowest[len(k.slowest)-1] = max(k.slowest[len(k.slowest)-1], took)
}

// tour starts with only the first frame's reading cached, as a user does.
func (k *keyTimes) tour(b *testing.B, path, keys string) {
	d := drive(b, path, termenv.TrueColor, 200, 60)
	defer d.stop()
	k.beginRun()
	for _, key := range keys {
		time.Sleep(k.pause)
		k.time(func() { d.press(string(key)) })
	}
}

func (k *keyTimes) meanMs() float64 { return k.all.Seconds() * 1e3 / float64(k.keys) }

func (k *keyTimes) report(b *testing.B) {
	slices.Sort(k.slowest)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(k.meanMs(), "ms/key")
	b.ReportMetric(k.slowest[len(k.slowest)/2].Seconds()*1e3, "ms/slowest-key")
}

func timeTours(b *testing.B, events iter.Seq2[event.Event, error]) {
	path := testkit.Store(b, b.TempDir(), events)
	for _, tour := range tours {
		b.Run(tour.name, func(b *testing.B) {
			var times keyTimes
			for b.Loop() {
				times.tour(b, path, tour.keys)
			}
			times.report(b)
		})
	}
}

func tidy(events, ticksPerWake int) iter.Seq2[event.Event, error] {
	ticks := events / 20
	return testkit.Ticks{Count: ticks, PerWake: ticksPerWake, Failed: ticks, Slow: ticks / 3}.Events
}

// BenchmarkStrip takes turns between a small session and a large one, so that a host's
// changes of speed do not show in their ratio. Keys come as a held key repeats, and with no pause at all.
func BenchmarkStrip(b *testing.B) {
	for _, perWake := range []int{500_000, 100} {
		b.Run(fmt.Sprint("ticks-per-wake=", perWake), func(b *testing.B) {
			smallPath := testkit.Store(b, b.TempDir(), tidy(10_000, perWake))
			largePath := testkit.Store(b, b.TempDir(), tidy(10_000_000, perWake))
			for _, pause := range []time.Duration{30 * time.Millisecond, 0} {
				b.Run(fmt.Sprint("pause=", pause), func(b *testing.B) { compareStrips(b, smallPath, largePath, pause) })
			}
		})
	}
}

func compareStrips(b *testing.B, smallPath, largePath string, pause time.Duration) {
	small := keyTimes{pause: pause}
	large := keyTimes{pause: pause}
	for b.Loop() {
		small.tour(b, smallPath, stripTour)
		large.tour(b, largePath, stripTour)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(small.meanMs(), "ms/key-small")
	b.ReportMetric(large.meanMs(), "ms/key-large")
	b.ReportMetric(large.meanMs()/small.meanMs(), "ratio")
}

// markdowns are repeated to make a reply. Prose is the baseline.
var markdowns = map[string]string{
	"prose":    "Some **words** here. ",
	"unclosed": "\n```go\nx := \"/* ",
	"brackets": "[[![a](<[*_",
	"nested":   "> - > 1. ",
	"table":    "|a|b|c|\n|-|-|-|\n",
}

// replyIn makes a reply of 60 kB in 3,000 chunks.
func replyIn(markdown string) iter.Seq2[event.Event, error] {
	content, _ := json.Marshal(strings.Repeat(markdown, max(20/len(markdown), 1)))
	return changed(testkit.ChunkedReply(3000), func(e *event.Event) {
		if e.Type == event.Output {
			e.Extra = fmt.Appendf(nil, `{"content":%s,"chunk":{"of":"a"}}`, content)
		}
	})
}

// BenchmarkStreamingFrame times a frame in which a long reply gains a chunk, by stepping a replay.
func BenchmarkStreamingFrame(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(markdowns)) {
		b.Run("markdown="+name, func(b *testing.B) {
			d := drive(b, testkit.Store(b, b.TempDir(), replyIn(markdowns[name])), termenv.TrueColor, 200, 60)
			d.press("r ")
			var times keyTimes
			for b.Loop() {
				d.session().replay.seq = 2800
				times.beginRun()
				for range 100 {
					times.time(func() { d.press(".") })
				}
			}
			if len(d.said()) < 10 {
				b.Fatal("void: the reply is not on screen")
			}
			times.report(b)
		})
	}
}

// BenchmarkKey times a key and the frame that shows it, at 200×60. The small tidy session is the baseline.
func BenchmarkKey(b *testing.B) {
	for _, events := range []int{10_000, 10_000_000} {
		for _, perWake := range []int{events / 20, 100} {
			b.Run(fmt.Sprintf("events=%d,ticks-per-wake=%d", events, perWake), func(b *testing.B) {
				timeTours(b, tidy(events, perWake))
			})
		}
	}
	b.Run("outputs=10x4MiB", func(b *testing.B) { timeTours(b, testkit.LargeOutputs(10)) })
	b.Run("chunks=5000", func(b *testing.B) { timeTours(b, testkit.ChunkedReply(5000)) })
	for _, turns := range []int{200, 2000} {
		b.Run(fmt.Sprint("turns=", turns), func(b *testing.B) { timeTours(b, testkit.Support{Turns: turns, Wrong: turns, Costly: 9}.Events) })
	}
	b.Run("prompt=4MiB", func(b *testing.B) { timeTours(b, testkit.Support{Turns: 5, Wrong: 5, Preamble: 4 << 20}.Events) })
	for _, name := range slices.Sorted(maps.Keys(markdowns)) {
		b.Run("markdown="+name, func(b *testing.B) { timeTours(b, replyIn(markdowns[name])) })
	}
	b.Run("wakes=100000", func(b *testing.B) { timeTours(b, testkit.ManyWakes(100_000)) })
	b.Run("open-spans=100000", func(b *testing.B) { timeTours(b, testkit.OpenSpans(100_000)) })
}

// BenchmarkKeyWhileSearching times keys, and then Escape, during a search of two million events
// that finds nothing. The baseline has no search.
func BenchmarkKeyWhileSearching(b *testing.B) {
	path := testkit.Store(b, b.TempDir(), testkit.ManyWakes(250_000))
	for _, text := range []string{"", "nowhere"} {
		b.Run("text="+text, func(b *testing.B) {
			var times keyTimes
			for b.Loop() {
				d := drive(b, path, termenv.TrueColor, 200, 60)
				d.press("/" + text)
				d.Update(tea.KeyMsg{Type: tea.KeyEnter})
				times.beginRun()
				for _, key := range "hhjjkkll" {
					times.time(func() { d.pressWithoutSearch(key) })
				}
				if text != "" && !strings.Contains(d.View(), "searching") {
					b.Fatal("void: the search had ended")
				}
				times.time(func() { d.pressWithoutSearch('\x1b') })
				d.stop()
			}
			times.report(b)
		})
	}
}
