package otlp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/traces"
	"github.com/brainflame/brainflame/runtime/event"
)

func importText(t testing.TB, text string) (path string, warnings []string, err error) {
	return Import(t.Context(), t.TempDir(), "file", strings.NewReader(text), func(_, _ int64) {})
}

// sessionOf imports OTLP JSON of which nothing may be left out.
func sessionOf(t testing.TB, text string) Record {
	t.Helper()
	path, warnings, err := importText(t, text)
	Check(t, err)
	Equal(t, warnings, nil)
	return Read(t, path)
}

func sessionOfSpans(t testing.TB, spans ...traces.Span) Record {
	t.Helper()
	return sessionOf(t, traces.Of(spans...).JSON())
}

// outline has a line for each span, as they start: indented by its depth, with its milliseconds on the wall and its outcome.
func outline(r Record) (lines []string) {
	ends := map[int64]event.Event{}
	for _, e := range r.Events {
		kind, outcome := e.Span()
		if kind != event.NoSpan && outcome != event.Running {
			ends[e.Ref] = e
		}
	}
	depths := map[int64]int{}
	for _, e := range r.Events {
		kind, outcome := e.Span()
		if kind == event.NoSpan || outcome != event.Running {
			continue
		}
		depths[e.Seq] = depths[e.Ref] + 1
		name := kind.String()
		if kind == event.Other {
			name = strings.TrimSuffix(e.Type, ":start")
		}
		line := fmt.Sprintf("%s%s %d", strings.Repeat(" ", depths[e.Seq]-1), name, e.Ms-traces.Epoch.UnixMilli())
		end, hasEnded := ends[e.Seq]
		_, outcome = end.Span()
		if hasEnded {
			line += fmt.Sprintf("–%d %s", end.Ms-traces.Epoch.UnixMilli(), outcome)
		} else {
			line += " unfinished"
		}
		lines = append(lines, line)
	}
	return lines
}

// field reads the payload of the first event of a type.
func field(t testing.TB, r Record, typ, path string) string {
	t.Helper()
	for _, e := range r.Events {
		if e.Type == typ {
			return gjson.GetBytes(e.Extra, path).String()
		}
	}
	t.Fatalf("no %s in:\n%s", typ, r.JSONLines())
	return ""
}
