package otlp

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/traces"
	"github.com/brainflame/brainflame/runtime/event"
)

func TestEveryShapeOfTraceGivesASensibleWake(t *testing.T) {
	const hour = 3_600_000
	span := traces.New
	neverEnds := span(1, 0, "root", 0, 0)
	neverEnds.EndTimeUnixNano = 0
	for name, c := range map[string]struct {
		spans []traces.Span
		want  []string
	}{
		"children first": {
			[]traces.Span{span(3, 2, "leaf", 20, 30), span(2, 1, "step", 10, 40), span(1, 0, "root", 0, 50)},
			[]string{"wake 0–50 complete", " root 0–50 complete", "  step 10–40 complete", "   leaf 20–30 complete"},
		},
		"no root": {
			[]traces.Span{span(2, 1, "first", 10, 20), span(3, 1, "second", 30, 40)},
			[]string{"wake 10 unfinished", " (missing parent) 10 unfinished", "  first 10–20 complete", "  second 30–40 complete"},
		},
		"a gap under the root": {
			[]traces.Span{span(3, 2, "leaf", 20, 30), span(1, 0, "root", 0, 50)},
			[]string{"wake 0–50 complete", " root 0–50 complete", "  (missing parent) 20 unfinished", "   leaf 20–30 complete"},
		},
		"a cycle": {
			[]traces.Span{span(1, 2, "hen", 0, 50), span(2, 1, "egg", 10, 20)},
			[]string{"wake 0–50 complete", " hen 0–50 complete", "  egg 10–20 complete"},
		},
		"its own parent": {
			[]traces.Span{span(1, 1, "self", 0, 50)},
			[]string{"wake 0–50 complete", " self 0–50 complete"},
		},
		"a child's clock is behind": {
			[]traces.Span{span(1, 0, "root", 0, 50), span(2, 1, "remote", -hour, 20-hour), span(3, 2, "leaf", 5-hour, 10-hour)},
			[]string{"wake 0–50 complete", " root 0–50 complete", "  remote 0–20 complete", "   leaf 5–10 complete"},
		},
		"a child's clock is ahead": {
			[]traces.Span{span(1, 0, "root", 0, 50), span(2, 1, "remote", hour, hour+20)},
			[]string{"wake 0–50 complete", " root 0–50 complete", "  remote 0–20 complete"},
		},
		"a child outlives its parent": {
			[]traces.Span{span(1, 0, "root", 0, 50), span(2, 1, "later", 40, 90)},
			[]string{"wake 0–90 complete", " root 0–50 complete", "  later 40–90 complete"},
		},
		"an end before its start": {
			[]traces.Span{span(1, 0, "root", 50, 10)},
			[]string{"wake 50–50 complete", " root 50–50 complete"},
		},
		"no end": {
			[]traces.Span{neverEnds, span(2, 1, "step", 10, 20)},
			[]string{"wake 0 unfinished", " root 0 unfinished", "  step 10–20 complete"},
		},
		"a span twice": {
			[]traces.Span{span(1, 0, "root", 0, 50), span(1, 0, "root", 0, 50)},
			[]string{"wake 0–50 complete", " root 0–50 complete"},
		},
		"traces that overlap": {
			[]traces.Span{span(1, 0, "second", 10, 20).In(2), span(1, 0, "first", 0, 50)},
			[]string{"wake 0–50 complete", " first 0–50 complete", "wake 10–20 complete", " second 10–20 complete"},
		},
		"a failure that was caught": {
			[]traces.Span{span(1, 0, "root", 0, 50), span(2, 1, "step", 10, 20).Failed("no")},
			[]string{"wake 0–50 complete", " root 0–50 complete", "  step 10–20 failed"},
		},
		"a name like one of ours": {
			[]traces.Span{span(1, 0, "kernel:engine", 0, 50)},
			[]string{"wake 0–50 complete", " span kernel:engine 0–50 complete"},
		},
	} {
		t.Run(name, func(t *testing.T) { Equal(t, outline(sessionOfSpans(t, c.spans...)), c.want) })
	}
}

func TestAMovedSpanSaysHowWrongItsClockWas(t *testing.T) {
	r := sessionOfSpans(t, traces.New(1, 0, "root", 0, 50), traces.New(2, 1, "remote", -900, -880))
	Equal(t, field(t, r, "remote:complete", "clockSkewMs"), "-900")
}

func TestTheOrderOfArrivalChangesNothing(t *testing.T) {
	spans := traces.Turns(1, 3)
	want := sessionOfSpans(t, spans...).JSONLines()
	random := rand.New(rand.NewPCG(1, 2))
	random.Shuffle(len(spans), func(i, j int) { spans[i], spans[j] = spans[j], spans[i] })
	var lines strings.Builder
	for request := range slices.Chunk(spans, 4) {
		lines.WriteString(traces.Of(request...).JSON())
	}
	Equal(t, sessionOf(t, lines.String()).JSONLines(), want)
}

func TestAChainDeeperThanABrainsKeepsEverySpan(t *testing.T) {
	const length = 2000
	var spans []traces.Span
	for n := range length {
		spans = append(spans, traces.New(n+1, n, "link", n, 2*length-n))
	}
	lines := outline(sessionOfSpans(t, spans...))
	Equal(t, len(lines), length+1)
	Equal(t, strings.Index(lines[length], "link"), 255)
}

func TestRandomParentsAndTimesLoseNoSpan(t *testing.T) {
	const count = 40
	random := rand.New(rand.NewPCG(3, 4))
	var spans []traces.Span
	for n := range 50 * count {
		from := random.IntN(200_000)
		spans = append(spans, traces.New(n%count+1, random.IntN(count+5), "any", from, from+random.IntN(3000)-100).In(n/count+1))
	}
	r := sessionOfSpans(t, spans...)
	var ended int
	for i, e := range r.Events[1:] {
		if e.Ns < r.Events[i].Ns || e.Ref >= e.Seq {
			t.Fatalf("event %d is out of order", e.Seq)
		}
		kind, outcome := e.Span()
		if kind == event.Other && outcome == event.Complete {
			ended++
		}
	}
	Equal(t, ended, len(spans))
}
