package export_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/flame/export"
	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

const oddName = "semi;colon \"quote\"\nline\x1b[2J"

// sample is a random session with one odd name, and what each export must add up to by name.
func sample(t *testing.T) (s export.Session, times, outcomes map[string]int64) {
	reader, trace := Open(t, Store(t, t.TempDir(), iter.Seq2[event.Event, error](func(yield func(event.Event, error) bool) {
		for e, err := range Random(7, 12_000) {
			if e.System == "c" {
				e.System = oddName
			}
			if e.Type == "cognet:system:start" && e.Seq%9 == 0 {
				e.Extra = []byte(`{"lateMs":3}`)
			}
			yield(e, err)
		}
	})))
	s = export.Session{Brain: "made", Events: reader.Events(event.None)}
	s.Totals, _ = trace.Totals(flame.AllWakes)
	times, outcomes = map[string]int64{}, map[string]int64{}
	for _, total := range s.Totals {
		times[total.Name] += int64(total.Time)
		outcomes["failed"] += total.Failed
		outcomes["interrupted"] += total.Interrupted
		outcomes["unfinished"] += total.Unfinished
		outcomes["complete"] += total.Count - total.Failed - total.Interrupted - total.Unfinished
	}
	Equal(t, min(outcomes["failed"], outcomes["interrupted"], outcomes["unfinished"]) > 0, true)
	return s, times, outcomes
}

func write(t *testing.T, format string, s export.Session, into any) []byte {
	var out bytes.Buffer
	Check(t, export.Write(&out, format, s))
	if into != nil {
		Check(t, json.Unmarshal(out.Bytes(), into))
	}
	return out.Bytes()
}

func TestSpeedscopeIsBalancedAndKeepsDurations(t *testing.T) {
	s, want, _ := sample(t)
	var file struct {
		Shared   struct{ Frames []struct{ Name string } }
		Profiles []struct {
			EndValue int64
			Events   []struct {
				Type      string
				At, Frame int64
			}
		}
	}
	Holds(t, string(write(t, "speedscope", s, &file)[:2000]), " [failed]", " [interrupted]", " [unfinished]")
	got := map[string]int64{}
	for _, p := range file.Profiles {
		var stack []int
		for i, e := range p.Events {
			if i > 0 && e.At < p.Events[i-1].At || e.At > p.EndValue {
				t.Fatalf("event %d goes back in time, or past the end", i)
			}
			if e.Type == "O" {
				stack = append(stack, i)
				continue
			}
			opened := p.Events[stack[len(stack)-1]]
			Equal(t, e.Frame, opened.Frame)
			name, _, _ := strings.Cut(file.Shared.Frames[e.Frame].Name, " [")
			got[name], stack = got[name]+e.At-opened.At, stack[:len(stack)-1]
		}
		Equal(t, stack, nil)
	}
	Equal(t, got, want)
}

func TestOTLPGivesALateSpanItsTrueTimes(t *testing.T) {
	events := func(yield func(event.Event, error) bool) {
		yield(event.Event{Label: event.Label{Type: "kernel:run:start"}, Ms: 1005, Ns: 5e6, Ref: event.None, Extra: []byte(`{"lateMs":3}`)}, nil)
		yield(event.Event{Label: event.Label{Type: "kernel:run:complete"}, Seq: 1, Ms: 1006, Ns: 6e6}, nil)
	}
	Holds(t, string(write(t, "otlp", export.Session{Events: events}, nil)), `"1002000000"`, `"1006000000"`)
}

func TestChromeNestsOnEachThread(t *testing.T) {
	s, wantTimes, wantOutcomes := sample(t)
	var file struct {
		TraceEvents []struct {
			Ph, Name string
			Tid      int
			Ts, Dur  float64
			Args     struct{ Outcome string }
		}
	}
	write(t, "chrome", s, &file)
	times, outcomes, threads := map[string]int64{}, map[string]int64{}, map[int][][2]int64{}
	for _, e := range file.TraceEvents {
		if e.Ph != "X" {
			continue
		}
		from, took := int64(math.Round(e.Ts*1e3)), int64(math.Round(e.Dur*1e3))
		for _, other := range threads[e.Tid] {
			if other[0] < from && from < other[1] && other[1] < from+took || from < other[0] && other[0] < from+took && from+took < other[1] {
				t.Fatalf("%+v half overlaps %v", e, other)
			}
		}
		threads[e.Tid] = append(threads[e.Tid], [2]int64{from, from + took})
		times[e.Name] += took
		outcomes[e.Args.Outcome]++
	}
	Equal(t, times, wantTimes)
	Equal(t, outcomes, wantOutcomes)
}

func TestMergedFormatsAddUpToSelfTime(t *testing.T) {
	s, _, wantOutcomes := sample(t)
	var want, inFolded, inProfile int64
	for _, total := range s.Totals {
		want += int64(total.Self)
	}
	text := string(write(t, "folded", s, nil))
	Holds(t, text, ";[failed] ", ";[interrupted] ", ";[unfinished] ", `;semi；colon "quote"↵line`)
	for line := range strings.Lines(text) {
		n, err := strconv.ParseInt(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 10, 64)
		Check(t, err)
		inFolded += n
	}
	p, err := profile.ParseData(write(t, "pprof", s, nil))
	Check(t, err)
	outcomes := map[string]int64{}
	for _, sample := range p.Sample {
		outcomes[sample.Label["outcome"][0]] += sample.Value[0]
		inProfile += sample.Value[1]
	}
	Equal(t, []int64{inFolded, inProfile}, []int64{want, want})
	Equal(t, outcomes, wantOutcomes)
}

type otlpFile struct {
	ResourceSpans []struct {
		ScopeSpans []struct {
			Spans []struct {
				TraceID, SpanID, ParentSpanID, Name string
				Start                               int64 `json:"startTimeUnixNano,string"`
				End                                 int64 `json:"endTimeUnixNano,string"`
				Status                              struct{ Code int }
			}
		}
	}
}

func TestOTLPMarksOnlyFailuresAsErrors(t *testing.T) {
	s, want, outcomes := sample(t)
	var file otlpFile
	first := write(t, "otlp", s, &file)
	Equal(t, bytes.Equal(first, write(t, "otlp", s, nil)), true)
	times, traces, errors := map[string]int64{}, map[string]string{}, int64(0)
	spans := file.ResourceSpans[0].ScopeSpans[0].Spans
	for _, span := range spans {
		times[span.Name] += span.End - span.Start
		traces[span.SpanID], errors = span.TraceID, errors+int64(span.Status.Code/2)
	}
	for _, span := range spans {
		if len(span.TraceID) != 32 || (span.Name == "wake") != (span.ParentSpanID == "") || span.Name != "wake" && traces[span.ParentSpanID] != span.TraceID {
			t.Fatalf("%+v is not in its wake's trace", span)
		}
	}
	Equal(t, times, want)
	Equal(t, errors, outcomes["failed"])
}

func TestAHoldMovesNoSpanOutOfItsParent(t *testing.T) {
	const heldMs = 60_000
	// The brain is held before the first phase of its first wake.
	held := func(yield func(event.Event, error) bool) {
		var lateMs int64
		for e, err := range Agent {
			if e.Type == "cognet:phase:start" && lateMs == 0 {
				lateMs = heldMs
				yield(event.Event{Label: event.Label{Type: payload.HoldType}, Ms: e.Ms, Ns: e.Ns}, nil)
				yield(event.Event{Label: event.Label{Type: payload.ReleaseType}, Ms: e.Ms + lateMs, Ns: e.Ns}, nil)
			}
			e.Ms += lateMs
			yield(e, err)
		}
	}
	var usual, withHold otlpFile
	write(t, "otlp", export.Session{Events: Agent}, &usual)
	write(t, "otlp", export.Session{Events: held}, &withHold)
	delaysMs := map[string][]int64{}
	for i, span := range withHold.ResourceSpans[0].ScopeSpans[0].Spans {
		delay := span.Start - usual.ResourceSpans[0].ScopeSpans[0].Spans[i].Start
		delaysMs[span.TraceID] = slices.Compact(append(delaysMs[span.TraceID], delay/1e6))
	}
	// The load and the first wake begin before the hold, and the other wakes after it.
	got := slices.SortedFunc(maps.Values(delaysMs), slices.Compare)
	Equal(t, slices.CompactFunc(got, slices.Equal), [][]int64{{0}, {heldMs}})
}

func TestAContinuousBrainHasATraceForEachTick(t *testing.T) {
	var file otlpFile
	write(t, "otlp", export.Session{Events: Ticks{Count: 5, PerWake: 5}.Events}, &file)
	sizes := map[string]int{}
	for _, span := range file.ResourceSpans[0].ScopeSpans[0].Spans {
		sizes[span.TraceID]++
	}
	counts := map[int]int{}
	for _, size := range sizes {
		counts[size]++
	}
	Equal(t, fmt.Sprint(counts), "map[1:2 10:5]")
}

func TestOTLPHasCachedAndReasoningTokensOnlyIfTheyWereCounted(t *testing.T) {
	exported := func(details string) string {
		events := func(yield func(event.Event, error) bool) {
			for e, err := range Agent {
				e.Extra = bytes.Replace(e.Extra, []byte(`"output":31`), []byte(`"output":31`+details), 1)
				yield(e, err)
			}
		}
		text := write(t, "otlp", export.Session{Brain: "made", Events: events}, nil)
		return strings.ReplaceAll(string(text), " ", "")
	}
	Holds(t, exported(`,"cached":1000,"reasoning":9`),
		`"gen_ai.usage.cache_read.input_tokens","value":{"intValue":"1000"}`,
		`"gen_ai.usage.reasoning.output_tokens","value":{"intValue":"9"}`)
	Equal(t, strings.Count(exported(""), "gen_ai.usage."), 2)
}
