package tui

import (
	"bytes"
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
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// maxNotes is how many of the events inside a span the details list: the latest.
const maxNotes = 60

func (t *theme) says(label, text string) paragraph {
	return paragraph{label: run{t.dim, label + " "}, text: run{t.plain, text}}
}

func (t *theme) aside(text string) paragraph { return paragraph{text: run{t.dim, text}} }

// describeSpan puts first what a short pane must not cut off: the error.
func describeSpan(s scene) []paragraph {
	span := s.selected
	if !exists(span) {
		return nil
	}
	start, _ := s.trace.Event(span.Seq)
	var end event.Event
	if span.Outcome != event.Running && span.Outcome != event.Unfinished {
		end, _ = s.trace.Event(span.EndSeq)
	}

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
	out := []paragraph{
		{label: run{s.bold, title(span) + " "}, text: run{s.dim, strings.TrimSpace(strings.Join(place, " · "))}, listed: true},
		{label: run{s.outcome[span.Outcome], plain.Glyph(span.Outcome) + " " + span.Outcome.String() + " "}, text: run{s.plain, timing(span)}, listed: true},
	}
	if failure := end.Failure(); failure != nil {
		out = append(out, describeFailure(s, failure, span.Outcome)...)
	}
	switch {
	case span.Orphan:
		out = append(out, s.aside("Its start is not in the log."))
	case span.Outcome == event.Unfinished:
		out = append(out, s.aside("Its end was never written: the process died, or the log stops."))
	case span.Outcome == event.Failed && !span.Origin:
		out = append(out, s.aside("The error came from a span inside. f goes there."))
	}
	if span.Parent != event.None && start.Ref != span.Parent && !span.Orphan {
		out = append(out, s.aside("It began after the span that called it had ended."))
	}
	if like := s.trace.Like(span); like.Count > 2 {
		usually := s.says("usually", fmt.Sprintf("%s · at most %s · %s",
			plain.Duration(like.Percentile(50)), plain.Duration(like.Max), plain.Count(like.Count, "time")))
		usually.listed = true
		out = append(out, usually)
	}
	if span.Kind == event.Tick && span.Duration() > s.budget() {
		out = append(out, paragraph{text: run{s.code, "over its budget of " + plain.Round(s.budget())}})
	}
	out = append(out, describePayloads(s, start, end)...)
	out = append(out, describeNotes(s, span)...)
	return append(out, s.says("began", time.UnixMilli(start.Ms).Format("2006-01-02 15:04:05.000")))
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
	out := []paragraph{{label: run{s.outcome[outcome], cmp.Or(failure.Code, "error") + " "}, text: run{s.bold, failure.Message}}}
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

// describePayloads lists what a span's two events say besides its stamp and its error.
func describePayloads(s scene, start, end event.Event) (out []paragraph) {
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal(start.Extra, &fields) // a payload that is no object shows in the events view
	_ = json.Unmarshal(end.Extra, &fields)
	var call struct {
		Messages []struct {
			Role, Content string
			Calls         []struct{ Content string }
		}
		Calls  []struct{ Content string }
		Text   string
		Tokens *struct{ Input, Output int64 }
	}
	if kind, _ := start.Span(); kind == event.Engine && json.Unmarshal(start.Extra, &call) == nil {
		_ = json.Unmarshal(end.Extra, &call)
		for _, key := range []string{"messages", "calls", "text", "tokens"} {
			delete(fields, key)
		}
	}
	if call.Tokens != nil {
		out = append(out, s.says("tokens", plain.Number(call.Tokens.Input)+" in · "+plain.Number(call.Tokens.Output)+" out"))
	}
	names := map[string]string{"hookMs": "in hooks", "firstTokenMs": "first token", "stopReason": "stop reason", "missed": "beats missed before it", "lateMs": "start recorded late by"}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		var ms float64
		switch value := fields[key]; {
		case key == "error" || key == "fault" || string(value) == "{}":
		case strings.HasSuffix(key, "Ms") && json.Unmarshal(value, &ms) == nil:
			out = append(out, s.says(cmp.Or(names[key], key), plain.Duration(time.Duration(ms*1e6))))
		default:
			out = append(out, s.says(cmp.Or(names[key], key), jsonText(value)))
		}
	}
	speak := func(who, text string, calls []struct{ Content string }) {
		if text != "" {
			out = append(out, paragraph{label: run{s.accent, who + " "}, text: run{s.plain, text}})
		}
		for _, call := range calls {
			out = append(out, paragraph{label: run{s.accent, "runs "}, text: run{s.code, call.Content}})
		}
	}
	speak("reply", call.Text, call.Calls)
	if len(call.Messages) > 0 {
		out = append(out, s.aside("sent "+plain.Count(len(call.Messages), "message")+":"))
	}
	for _, message := range call.Messages {
		speak(message.Role, message.Content, message.Calls)
	}
	return out
}

// jsonText shows a string as itself and any other value as JSON.
func jsonText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil || string(value) == "null" {
		return string(value)
	}
	return text
}

// describeNotes lists the logs and entries inside a span, and then its world writes.
func describeNotes(s scene, span flame.Span) (out []paragraph) {
	notes, all := s.trace.Notes(span)
	var writes []string
	var joiner payload.Joiner[int]
	for _, e := range notes {
		if e.Entity != "" {
			writes = append(writes, strings.TrimPrefix(e.Type[strings.LastIndexByte(e.Type, ':'):], ":")+" "+summary(e))
			continue
		}
		piece := decodePiece(e)
		place, begins := joiner.Add(piece.chunk)
		if !begins {
			out[*place].text.text += piece.text
			continue
		}
		*place = len(out)
		label := cmp.Or(map[string]string{
			event.LogInfo: "log", event.LogWarning: "warning", event.LogError: "error", event.Output: "output",
			event.Action: "code", event.ActionResult: "result", event.Interrupt: "abort", event.EngineRetry: "retry",
		}[e.Type], strings.TrimPrefix(e.Type, "cognet:"))
		if out = append(out, s.says(label, summary(e))); e.Type == event.LogError {
			out[len(out)-1].label.style = s.outcome[event.Failed]
		}
	}
	if len(out) > maxNotes || !all && len(notes) > 0 {
		out = append([]paragraph{s.aside("Its latest events; view 4 has them all.")}, out[max(len(out)-maxNotes, 0):]...)
	}
	if len(writes) > 0 {
		out = append(out, s.says("world", plain.Count(len(writes), "write")))
	}
	for _, write := range writes[:min(len(writes), maxNotes)] {
		out = append(out, paragraph{label: run{s.dim, "  "}, text: run{s.plain, write}, clipped: true})
	}
	return out
}

// summary is what an event says besides its type.
func summary(e event.Event) string {
	if e.Entity != "" {
		name := strings.TrimSuffix(e.Entity+"."+e.Component, ".")
		return strings.TrimSuffix(name+" = "+e.Text(), " = ")
	}
	if kind, _ := e.Span(); kind == event.NoSpan {
		if text := decodePiece(e).text; text != "" || e.IsEntry() {
			return text
		}
		return string(e.Extra)
	}
	parts := []string{map[bool]string{true: e.System, false: e.Phase}[strings.HasPrefix(e.Type, "cognet:system:")]}
	if !strings.HasPrefix(e.Type, "cognet:") {
		parts = nil
	}
	if e.IsEnd() {
		parts = append(parts, plain.Duration(e.Duration))
	}
	if failure := e.Failure(); failure != nil {
		parts = append(parts, plain.Failure(failure))
	} else {
		parts = append(parts, string(e.Extra))
	}
	return strings.TrimSpace(strings.Join(parts, "  "))
}

func describeEvent(s scene, e event.Event) []paragraph {
	var data bytes.Buffer
	_ = json.Indent(&data, e.Data(), "", "  ") // it was JSON when it was written
	return []paragraph{
		{label: run{s.bold, e.Type + " "}, text: run{s.dim, "· event " + plain.Number(e.Seq) + " · " + time.UnixMilli(e.Ms).Format("15:04:05.000")}},
		{text: run{s.plain, data.String()}},
	}
}

func describeTotal(s scene, total *flame.Total) []paragraph {
	if total == nil {
		return []paragraph{}
	}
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
			out = append(out, paragraph{text: run{s.outcome[count.outcome], fmt.Sprint(plain.Glyph(count.outcome), " ", plain.Number(count.n), " ", count.outcome)}})
		}
	}
	return out
}
