package report

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// mostBars is how many spans a page's timeline may have.
	mostBars = 30_000
	// hues is how many colours page/graph.css has for complete spans, beside 0 for those that frame the rest.
	hues = 8
	// barCharacters bounds each text that a bar carries.
	barCharacters = 300
	noParent      = -1
)

// graphs is what page/graph.js reads. In each list a bar comes after its parent.
type graphs struct {
	// Timeline is empty for a session that is too large.
	Timeline []bar `json:"timeline,omitempty"`
	Merged   []bar `json:"merged,omitempty"`
}

// A bar is a span in the timeline, or a path in the merged graph.
type bar struct {
	Parent int `json:"parent"`
	Depth  int `json:"depth"`
	Lane   int `json:"lane,omitempty"`
	// Left and Width are in nanoseconds in the timeline, and have no unit in the merged graph.
	Left  int64  `json:"left"`
	Width int64  `json:"width"`
	Title string `json:"title"`
	State State  `json:"state"`
	Hue   uint32 `json:"hue,omitempty"`
	Facts string `json:"facts"`
	// Lines has its error and its attributes.
	Lines []string `json:"lines,omitempty"`
	// Anchor is the id of its place in the conversation.
	Anchor string `json:"anchor,omitempty"`
	// Shares are of a path whose spans did not all end alike.
	Shares []share `json:"shares,omitempty"`
}

type share struct {
	State State   `json:"state"`
	Count int64   `json:"count"`
	Part  float64 `json:"part"`
}

func (r *Report) readGraphs(ctx context.Context) (graphs, error) {
	totals, _ := r.Trace.Totals(r.wakeOrAll())
	g := graphs{Merged: r.merged(totals)}
	var spans int64
	for _, total := range totals {
		spans += total.Count
	}
	if spans > mostBars {
		r.note("With %s this is too large for a timeline, so the flame graph is merged by name. %s", plain.Count(spans, "span"), r.advice())
		return g, nil
	}
	t := newTimeline(r)
	for root := range r.roots() {
		if ctx.Err() != nil {
			return g, context.Cause(ctx)
		}
		t.add(root, noParent, t.right-root.Start)
	}
	g.Timeline = t.bars
	return g, nil
}

// A timeline lays the wakes side by side, without the waits between them.
type timeline struct {
	*Report
	bars  []bar
	right int64
	// turns and steps have those of the report, by the seqs of their spans.
	turns map[int64]*Turn
	steps map[int64]*Step
}

func newTimeline(r *Report) *timeline {
	t := &timeline{Report: r, turns: map[int64]*Turn{}, steps: r.stepsBySpan()}
	for _, turn := range r.Turns {
		if turn.IsWake() {
			t.turns[turn.Span.Seq] = turn
		}
	}
	return t
}

func (t *timeline) add(span flame.Span, parent int, shift int64) {
	b := t.describe(span)
	b.Parent = parent
	b.Left = span.Start + shift
	t.right = max(t.right, b.Left+b.Width)
	place := len(t.bars)
	t.bars = append(t.bars, b)
	if span.Nested {
		for child := range t.Children(span) {
			t.add(child, place, shift)
		}
	}
}

func (t *timeline) describe(span flame.Span) bar {
	end := t.endOf(span)
	b := bar{
		Depth: span.Depth, Lane: span.Lane, Width: max(int64(span.Duration()), 1), Title: plain.Line(span.Title()),
		State: stateOf(span.Outcome), Hue: hueOf(span.Kind, span.Name), Facts: plain.Duration(span.Duration()),
	}
	if span.Nested {
		b.Facts = dotted(b.Facts, "self "+plain.Duration(span.Self))
	}
	if span.Kind == event.Tool && payload.IsInferred(inside.Of(t.Trace).Brief(span.Seq)) {
		b.Facts = dotted(b.Facts, "inferred")
	}
	if span.Kind == event.Tool && payload.IsDenial(end) {
		b.State = denied
	}
	if span.Outcome == event.Failed {
		b.Lines = append(b.Lines, firstWords(failureText(end.Failure()), barCharacters))
	}
	attributes := gjson.GetBytes(end.Extra, "attributes")
	if attributes.Exists() {
		b.Lines = append(b.Lines, firstWords(attributesText(attributes), barCharacters))
	}

	step := t.steps[span.Seq]
	if step != nil {
		b.Anchor = step.Anchor()
	}
	if step != nil && step.Call != nil {
		b.Facts = dotted(fmt.Sprint("model call ", step.Call.Number), step.Call.Timing(), spent(step.Call.Usage))
		if step.Call.Model != "" {
			b.Title = plain.Line(step.Call.Model)
		}
	}
	turn := t.turns[span.Seq]
	if turn != nil {
		b.Anchor = turn.Anchor()
		b.Title = dotted(b.Title, turn.Question())
		b.Facts = dotted(turn.Figures(), turn.Caught())
	}
	return b
}

func attributesText(attributes gjson.Result) string {
	var pairs []string
	attributes.ForEach(func(name, value gjson.Result) bool {
		pairs = append(pairs, name.String()+" = "+value.String())
		return true
	})
	return strings.Join(pairs, ", ")
}

func hueOf(kind event.Kind, name string) uint32 {
	switch kind {
	case event.Wake, event.Tick, event.Load, event.Unload:
		return 0
	default:
		return 1 + crc32.ChecksumIEEE([]byte(name))%hues
	}
}

func (r *Report) merged(totals []*flame.Total) (bars []bar) {
	const columns = 1 << 40 // so that a zoom finds the narrowest path
	var roots []*flame.Total
	for _, total := range totals {
		if total.Parent == nil {
			roots = append(roots, total)
		}
	}
	boxes := map[*flame.Total]flame.Box{}
	for _, box := range flame.Merged(roots, columns) {
		boxes[box.Total] = box
	}
	used := inside.Of(r.Trace).UsageOf(totals, r.wakeOrAll())
	running := r.runningByPath()
	places := map[*flame.Total]int{nil: noParent}
	for _, total := range totals {
		box, hasBox := boxes[total]
		parent, hasParent := places[total.Parent]
		if hasBox && hasParent {
			places[total] = len(bars)
			bars = append(bars, barOfPath(box, parent, r.Prices.Apply(used[total]), running[pathKey(total.Path())]))
		}
	}
	return bars
}

// runningByPath counts what a total does not tell from the spans that are complete.
func (r *Report) runningByPath() map[string]int64 {
	running := map[string]int64{}
	for _, span := range slices.Clone(r.Trace.Open()) {
		if span.Outcome != event.Running || !r.holds(span) {
			continue
		}
		var names []string
		for _, ancestor := range r.lineOf(span) {
			names = append(names, ancestor.Name)
		}
		running[pathKey(names)]++
	}
	return running
}

func pathKey(names []string) string { return strings.Join(names, "\x00") }

func barOfPath(box flame.Box, parent int, used usage.Usage, running int64) bar {
	b := bar{
		Parent: parent, Depth: box.Row, Left: int64(box.From), Width: int64(box.To - box.From),
		Title: plain.Line(box.Name), State: stateOf(event.Complete), Hue: hueOf(box.Kind, box.Name),
		Facts: dotted(
			plain.Count(box.Count, "span"), "total "+plain.Duration(box.Time), "self "+plain.Duration(box.Self),
			"p50 "+plain.Duration(box.Percentile(50)), "max "+plain.Duration(box.Max), spent(used)),
	}
	add := func(outcome event.Outcome, count int64, took time.Duration) {
		if count == box.Count {
			b.State = stateOf(outcome)
		} else if count > 0 {
			b.Shares = append(b.Shares, share{stateOf(outcome), count, float64(took) / float64(max(box.Time, 1))})
		}
	}
	add(event.Failed, box.Failed, box.FailedTime)
	add(event.Interrupted, box.Interrupted, box.InterruptedTime)
	add(event.Unfinished, box.Unfinished, box.SelfIn.Unfinished)
	add(event.Running, running, 0)
	return b
}
