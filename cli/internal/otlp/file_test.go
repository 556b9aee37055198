package otlp

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"runtime/pprof"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/traces"
)

func TestEveryWayOfSavingGivesTheSameSession(t *testing.T) {
	spans := traces.Turns(10, 2)
	spans[0].Failed("refused")
	whole := traces.Of(spans...)
	first, second := traces.Of(spans[:7]...).JSON(), traces.Of(spans[7:]...).JSON()
	var pretty bytes.Buffer
	Check(t, json.Indent(&pretty, []byte(whole.JSON()), "", "  "))
	upperID := func(field string) string { return field[:2] + strings.ToUpper(field[2:]) }
	want := sessionOf(t, whole.JSON()).JSONLines()
	for name, text := range map[string]string{
		"lines":                      first + second,
		"lines from Windows":         "\uFEFF" + strings.ReplaceAll(first+"\n"+second, "\n", "\r\n"),
		"a list":                     "[" + first + "," + second + "]",
		"pretty":                     pretty.String(),
		"upper-case ids":             regexp.MustCompile(`Id":"[^"]*"`).ReplaceAllStringFunc(whole.JSON(), upperID),
		"base64 ids, enums by name":  protojson.Format(whole.Message),
		"protobuf's own names":       protojson.MarshalOptions{UseProtoNames: true}.Format(whole.Message),
		"numbers without quotes":     regexp.MustCompile(`(UnixNano|intValue)":\s*"(\d+)"`).ReplaceAllString(whole.JSON(), `$1":$2`),
		"an answer of Jaeger's":      `{"result":` + whole.JSON() + "}",
		"an answer of Tempo's":       strings.Replace(whole.JSON(), "resourceSpans", "batches", 1),
		"a request that came twice":  first + second + first,
		"metrics among the requests": `{"resourceMetrics":[]}` + first + second,
	} {
		t.Run(name, func(t *testing.T) {
			_, isOTLP, err := Sniff(strings.NewReader(text))
			Check(t, err)
			Equal(t, isOTLP, true)
			Equal(t, sessionOf(t, text).JSONLines(), want)
		})
	}
}

func TestWhatIsLeftOutOfAFileIsSaid(t *testing.T) {
	good := traces.Of(traces.Turn(1)...).JSON()
	next := traces.Of(traces.Turn(2)...).JSON()
	for warning, text := range map[string]string{
		"line 2 is torn":    good + next[:len(next)/2],
		"it has no span id": good + traces.Of(traces.New(0, 0, "nameless", 0, 1)).JSON(),
	} {
		path, warnings, err := importText(t, text)
		Check(t, err)
		Holds(t, warnings, warning)
		Equal(t, len(outline(Read(t, path))), 1+traces.TurnSpans)
	}
}

func TestAFileThatGivesNoSessionSaysWhy(t *testing.T) {
	good := traces.Of(traces.Turn(1)...).JSON()
	for why, text := range map[string]string{
		"it holds no spans":      `{"resourceSpans":[]}`,
		"OTLP metrics":           `{"resourceMetrics":[{}]}`,
		"OTLP logs and no spans": traces.Logs(traces.Log(1, 0, "", "hello")).JSON(),
		"cut off at line 1":      good[:100],
		"line 2 is no JSON":      good + "oops\n",
		"line 2 is no OTLP: resourceSpans must be a list": good + `{"resourceSpans":7}`,
		"none of its spans can be read":                   traces.Of(traces.New(1, 0, "lost", 0, 1).In(0)).JSON(),
	} {
		_, _, err := importText(t, text)
		Holds(t, err, why)
	}
}

func TestAnotherFormatIsNamed(t *testing.T) {
	var profile bytes.Buffer
	Check(t, pprof.Lookup("goroutine").WriteTo(&profile, 0))
	for name, text := range map[string]string{
		"a Jaeger trace":       `{"data":[{"traceID":"1","spans":[]}]}`,
		"a Zipkin trace":       `[{"traceId":"1","id":"2","name":"get"}]`,
		"a Chrome trace":       `{"traceEvents":[{"ph":"X"}]}`,
		"a speedscope profile": `{"shared":{"frames":[]},"profiles":[]}`,
		"console exporter":     "{\n  \"name\": \"get\",\n  \"context\": {\"trace_id\": \"0x1\"}\n}\n",
		"folded stacks":        "main;work 12\nmain;rest 3\n",
		"OTLP in protobuf":     string(traces.Of(traces.Turn(1)...).Protobuf()),
		"a pprof profile":      string(gunzipped(t, profile.Bytes())),
		"an SQLite file":       "SQLite format 3\x00",
	} {
		_, _, err := Sniff(strings.NewReader(text))
		Holds(t, err, name)
	}
}

func TestEventsAreLeftWholeForTheirOwnReader(t *testing.T) {
	events := sessionOfSpans(t, traces.Turns(1, 20)...).JSONLines()
	whole, isOTLP, err := Sniff(strings.NewReader(events))
	Check(t, err)
	Equal(t, isOTLP, false)
	read, err := io.ReadAll(whole)
	Check(t, err)
	Equal(t, string(read), events)
}

// FuzzImport asks that whatever is taken gives a session that can be read.
func FuzzImport(f *testing.F) {
	f.Add(traces.Of(traces.Turn(1)...).JSON())
	f.Add(traces.Of(traces.New(1, 2, "a", 5, 0, "brainflame.kind", "tick").Threw("AbortError", ""), traces.New(2, 1, "", 0, 9)).JSON())
	f.Fuzz(func(t *testing.T, text string) {
		path, _, err := importText(t, text)
		if err != nil {
			return
		}
		for _, e := range Read(t, path).Events {
			if len(e.Extra) > 0 && !json.Valid(e.Extra) {
				t.Errorf("%s has the payload %s", e.Type, e.Extra)
			}
		}
	})
}
