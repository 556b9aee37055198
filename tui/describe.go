package tui

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

func (t *theme) says(label, text string) paragraph {
	return paragraph{label: run{t.dim, label + " "}, text: run{t.plain, text}}
}

func (t *theme) aside(text string) paragraph { return paragraph{text: run{t.dim, text}} }

// describeSpan describes the selection, and puts first what a short pane must not cut off: a
// rerun's difference, and the error. See [description] for whole.
func describeSpan(s source, whole func(event.Event) event.Event) []paragraph {
	span := s.selected
	if !exists(span) {
		return nil
	}
	start := s.startOf(span)
	var end event.Event
	if span.Outcome != event.Running && span.Outcome != event.Unfinished {
		end, _ = s.trace.Event(span.EndSeq)
	}

	outcome := plain.Glyph(span.Outcome) + " " + span.Outcome.String() + " "
	out := []paragraph{
		{label: run{s.bold, title(span) + " "}, text: run{s.dim, placeOf(span)}, listed: true},
		{label: run{s.outcome[span.Outcome], outcome}, text: run{s.plain, timing(span)}, listed: true},
	}
	difference, notes := describeNotes(s, span, whole)
	out = append(out, difference...)
	failure := end.Failure()
	if payload.IsDenial(end) {
		out = append(out, paragraph{label: run{s.bold, "⊘ denied "}, text: run{s.plain, failure.Message}})
	} else if failure != nil {
		out = append(out, describeFailure(s.scene, failure, span.Outcome)...)
	}
	switch {
	case span.Orphan:
		out = append(out, s.aside("Its start is not in the log."))
	case span.Outcome == event.Unfinished && inside.Of(s.trace).Brief(span.EndSeq).Type == payload.UnfinishedType:
		out = append(out, s.aside("Its end never came: its program stopped first, is still at work, or sends it elsewhere."))
	case span.Outcome == event.Unfinished:
		out = append(out, s.aside("Its end was never written: the process died, or the log stops."))
	case span.Outcome == event.Failed && !span.Origin:
		out = append(out, s.aside("The error came from a span inside. f goes there."))
	}
	if span.Parent != event.None && start.Ref != span.Parent && !span.Orphan {
		out = append(out, s.aside("It began after the span that called it had ended."))
	}
	breakpoint := s.breakpointOn(span, s.captionOf(span).model)
	if breakpoint != "" {
		out = append(out, paragraph{label: run{s.code, breakpointMark + " breakpoint "}, text: run{s.plain, breakpoint}})
	}
	if span.Kind == event.Wake && s.used.Calls > 0 {
		out = append(out, describeUsage(s.theme, s.prices.Apply(inside.Of(s.trace).Usage(span.Wake)))...)
	}
	like := s.trace.Like(span)
	if like.Count > 2 {
		usually := s.says("usually", fmt.Sprintf("%s · at most %s · %s",
			plain.Duration(like.Percentile(50)), plain.Duration(like.Max), plain.Count(like.Count, "time")))
		usually.listed = true
		out = append(out, usually)
	}
	if span.Kind == event.Tick && span.Duration() > s.budget() {
		out = append(out, paragraph{text: run{s.code, "over its budget of " + plain.Round(s.budget())}})
	}
	fields := fieldsOf(start, end)
	rest := append(describeGroups(s.scene, fields), describeOrigin(s.scene, fields)...)
	out = slices.Concat(out, describePayloads(s, start, end, fields), notes, rest)
	return append(out, s.says("began", time.UnixMilli(start.Ms).Format("2006-01-02 15:04:05.000")))
}

// startOf leaves out a model call's messages, which may take megabytes.
func (s source) startOf(span flame.Span) event.Event {
	if span.Kind != event.Engine {
		start, _ := s.trace.Event(span.Seq)
		return start
	}
	start := inside.Of(s.trace).Brief(span.Seq)
	rest, err := inside.Of(s.reader).PromptRest(span.Seq)
	if err == nil { // the reader says why not
		start.Extra = []byte(rest)
	}
	return start
}

func placeOf(span flame.Span) string {
	place := []string{""}
	if span.Name != span.Kind.String() {
		place = append(place, span.Kind.String())
	}
	if span.Wake > 0 && span.Kind != event.Wake {
		place = append(place, "wake "+plain.Number(span.Wake))
	}
	if span.Tick > 0 && span.Kind != event.Tick {
		place = append(place, "tick "+plain.Number(span.Tick))
	}
	return strings.TrimSpace(strings.Join(place, " · "))
}

func timing(span flame.Span) string {
	text := map[event.Outcome]string{event.Running: "for ", event.Complete: "in ", event.Unfinished: "after at least "}[span.Outcome]
	text = cmp.Or(text, "after ") + plain.Duration(span.Duration())
	if span.Nested {
		text += " · self " + plain.Duration(span.Self)
	}
	return text
}

// framePath matches the folders of a stack's line, but for the last.
var framePath = regexp.MustCompile(`^(at (?:.*? \()?).*/([^/]+/[^/]+:\d+)`)

func describeFailure(s scene, failure *event.Error, outcome event.Outcome) []paragraph {
	label := failure.Code
	if label == "" || label == "UNKNOWN" {
		label = "error"
	}
	out := []paragraph{{label: run{s.outcome[outcome], label + " "}, text: run{s.bold, failure.Message}}}
	for line := range strings.Lines(failure.Stack) {
		tint := s.dim
		if strings.HasPrefix(line, ">") { // the failing line, among the source around it
			tint = s.bold
		}
		out = append(out, paragraph{text: run{tint, line}, clipped: true, brief: framePath.ReplaceAllString(line, "$1…/$2")})
	}
	for cause := errors.Unwrap(failure); cause != nil; cause = errors.Unwrap(cause) {
		out = append(out, s.says("cause", cause.Error()))
	}
	return out
}

// rerunFields are recorded only so that a rerun can repeat them.
var rerunFields = []string{"seed", "dates", "timers", "pieces", "digest", "replay", "broken", "follows", "hasOutput"}

func fieldsOf(start, end event.Event) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal(start.Extra, &fields) // a payload that is no object shows in the events view
	_ = json.Unmarshal(end.Extra, &fields)
	return fields
}

// describePayloads lists what a span's two events say besides its stamp and its error.
func describePayloads(s source, start, end event.Event, fields map[string]json.RawMessage) []paragraph {
	kind, _ := start.Span()
	if kind != event.Other { // whose fields are another runtime's
		for _, key := range rerunFields {
			delete(fields, key)
		}
	}
	if kind == event.Engine {
		out, fits := describeCall(s, start, end, fields)
		if fits {
			return out
		}
	}
	if kind == event.Tool || kind == event.Fetch {
		delete(fields, "name") // it is the title
	}
	if (kind == event.Tool || kind == event.Capsule) && hasResultEntry(s) {
		delete(fields, "result")
		delete(fields, "stdout")
	}
	return describeFields(s.scene, fields)
}

// hasResultEntry reports whether the selected span's notes give its result, as the model is shown it.
func hasResultEntry(s source) bool {
	notes, _ := s.trace.Notes(s.selected)
	return slices.ContainsFunc(notes, func(e event.Event) bool { return e.Type == event.ActionResult })
}

var fieldLabels = map[string]string{
	"hookMs":       "in hooks",
	"firstTokenMs": "first token",
	"maxTokens":    "max tokens",
	"stopReason":   "stop reason",
	"missed":       "beats missed before it",
	"waitedMs":     "waited for a person",
	"lateMs":       "start recorded late by",
	"headersMs":    "headers after",
	"undecoded":    "not decoded:",
}

// flagWords stand for the fields that are true.
var flagWords = map[string]string{
	"reloaded":   "It is a reload: it took over from the load before it.",
	"cancelled":  "The brain had cancelled it.",
	"inferred":   "It is inferred: from the reply that asked for it to the request that carried its result.",
	"unanswered": "The model was sent no result.",
	"continued":  "An earlier wake has the first part of this trace.",
}

func describeFields(s scene, fields map[string]json.RawMessage) (out []paragraph) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		label := cmp.Or(fieldLabels[key], key)
		value := fields[key]
		var ms float64
		switch {
		case key == "error" || key == "fault" || string(value) == "{}":
		case flagWords[key] != "" && string(value) == "true":
			out = append(out, s.aside(flagWords[key]))
		case key == "clockSkewMs" && json.Unmarshal(value, &ms) == nil:
			out = append(out, s.aside("Its clock was "+plain.Duration(milliseconds(ms).Abs())+" out, so it was moved into its parent."))
		case strings.HasSuffix(key, "Ms") && json.Unmarshal(value, &ms) == nil:
			out = append(out, s.says(label, plain.Duration(milliseconds(ms))))
		default:
			out = append(out, s.says(label, jsonText(value)))
		}
	}
	return out
}

func milliseconds(ms float64) time.Duration { return time.Duration(ms * 1e6) }

// jsonText shows a string as itself and any other value as JSON.
func jsonText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil || string(value) == "null" {
		return string(value)
	}
	return text
}

func describeTotal(total *flame.Total) description {
	if total == nil {
		return describeNothing
	}
	return func(s scene, _ func(event.Event) event.Event) []paragraph {
		out := []paragraph{
			{label: run{s.bold, total.Name + " "}, text: run{s.dim, "· " + strings.Join(total.Path(), " › ")}},
			s.says("total", fmt.Sprintf("%s in %s · self %s", plain.Duration(total.Time), plain.Count(total.Count, "span"), plain.Duration(total.Self))),
			s.says("each", fmt.Sprintf("p50 %s · p99 %s · max %s",
				plain.Duration(total.Percentile(50)), plain.Duration(total.Percentile(99)), plain.Duration(total.Max))),
		}
		if total.Hook > 0 {
			out = append(out, s.says("of that", plain.Duration(total.Hook)+" in tick hooks, "+plain.Duration(total.Time-total.Hook)+" in the body"))
		}
		for _, count := range []wakeCount{{event.Failed, total.Failed}, {event.Interrupted, total.Interrupted}, {event.Unfinished, total.Unfinished}} {
			if count.n > 0 {
				text := fmt.Sprint(plain.Glyph(count.outcome), " ", plain.Number(count.n), " ", count.outcome)
				out = append(out, paragraph{text: run{s.outcome[count.outcome], text}})
			}
		}
		return out
	}
}
