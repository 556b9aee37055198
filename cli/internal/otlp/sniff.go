package otlp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/brainflame/brainflame/internal/textfile"
)

// headSize is how much of a file tells its format.
const headSize = 64 << 10

// ErrSQLite is Sniff's error for what may be a session.
var ErrSQLite = errors.New("it is an SQLite file; a session needs no import, so give its path to `open`")

// Sniff reports whether a file is OTLP JSON, and returns all of it to be read. It fails for a
// file in a format that it knows to be neither that nor events.
func Sniff(r io.Reader) (whole io.Reader, isOTLP bool, err error) {
	var head bytes.Buffer
	// It reads no further than the first value, since a pipe may have no more yet.
	tokens := jsontext.NewDecoder(textfile.Decode(io.TeeReader(io.LimitReader(r, headSize), &head)), jsontext.AllowDuplicateNames(true))
	_ = tokens.SkipValue() // whoever reads the file says what is wrong with it
	whole = io.MultiReader(bytes.NewReader(head.Bytes()), r)

	decoded, _ := io.ReadAll(textfile.Decode(bytes.NewReader(head.Bytes()))) // memory does not fail
	text := strings.TrimSpace(string(decoded))
	first := gjson.Parse(text)
	if first.IsArray() {
		first = first.Get("0")
	}
	if isRequest(first, 0) {
		return whole, true, nil
	}
	if bytes.HasPrefix(head.Bytes(), []byte("SQLite format 3\x00")) {
		return nil, false, ErrSQLite
	}
	format := formatOf(head.Bytes(), text, first)
	if format == "" {
		return whole, false, nil
	}
	return nil, false, errors.New(format)
}

func isRequest(object gjson.Result, depth int) (is bool) {
	eachMember(object, func(name string, value gjson.Result) {
		is = is || requestKeys[name] || isMetricsKey(name) || depth == 0 && wrapperKeys[name] && isRequest(value, 1)
	})
	return is
}

const (
	instead   = "; import reads OTLP JSON, and what `brainflame events` prints"
	tryListen = "; point an OTLP exporter at `brainflame listen` instead"
)

// jsonFormats are told by the paths that their first object has.
var jsonFormats = []struct{ paths, name, advice string }{
	{"data.0.traceID", "a Jaeger trace", "; Jaeger's /api/v3/traces/ID gives OTLP JSON"},
	{"traceID spans", "a Jaeger trace", "; Jaeger's /api/v3/traces/ID gives OTLP JSON"},
	{"traceId id", "a Zipkin trace", instead},
	{"0.traceId 0.id", "a Zipkin trace", instead},
	{"traceEvents", "a Chrome trace", instead},
	{"ph pid", "a Chrome trace", instead},
	{"ph ts", "a Chrome trace", instead},
	{"shared.frames", "a speedscope profile", instead},
	{"profiles.0.unit", "a speedscope profile", instead},
	{"nodes.0.callFrame", "a V8 CPU profile", instead},
	{"log.entries", "an HTTP archive (HAR)", instead},
	{"context.trace_id", "the output of OpenTelemetry's console exporter, which is not OTLP", tryListen},
	{"SpanContext.TraceID", "the output of OpenTelemetry's console exporter, which is not OTLP", tryListen},
	{"traceId spanId", "bare spans, without the resourceSpans and scopeSpans that OTLP has around them", ""},
	{"run_type", "LangSmith's export of runs", instead},
	{"observations", "a Langfuse trace", instead},
	{"Traces.0.Segments", "an AWS X-Ray trace", instead},
	{"Segments", "an AWS X-Ray trace", instead},
	{"0.trace_id 0.resource", "a Datadog trace", instead},
}

// magicFormats are told by their first bytes.
var magicFormats = []struct{ magic, name, advice string }{
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "; unpack it first"},
	{"PK\x03\x04", "a zip archive", "; unpack it first"},
	{"go 1.", "a Go execution trace", instead},
}

// formatOf says what a file is instead, or "" if it may be events.
func formatOf(head []byte, text string, first gjson.Result) string {
	it := func(name, advice string) string { return fmt.Sprintf("it is %s%s", name, advice) }
	if first.Get("type").Exists() && first.Get("time").IsObject() {
		return ""
	}
	for _, format := range jsonFormats {
		if first.Type == gjson.JSON && hasAll(first, strings.Fields(format.paths)) {
			return it(format.name, format.advice)
		}
	}
	for _, format := range magicFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return it(format.name, format.advice)
		}
	}
	line, _, _ := strings.Cut(text, "\n")
	switch {
	case strings.Contains(first.Get("$schema").Str, "speedscope"):
		return it("a speedscope profile", instead)
	case isProtobufRequest(head):
		return it("OTLP in protobuf", "; import reads its JSON form, and `brainflame listen` takes either")
	case isProfile(head):
		return it("a pprof profile", instead)
	case regexp.MustCompile(`^\{\s+(resource: \{|traceId: ')`).MatchString(text):
		return it("the output of OpenTelemetry's console exporter, which is not OTLP", tryListen)
	case regexp.MustCompile(`^[^{\[\s"][^;]*(;.+)* \d+\r?$`).MatchString(line) && strings.Contains(text, ";"):
		return it("folded stacks", instead)
	default:
		return ""
	}
}

func hasAll(object gjson.Result, paths []string) bool {
	for _, path := range paths {
		if !object.Get(path).Exists() {
			return false
		}
	}
	return true
}

// firstField returns the number of a message's first field, and what has come of its bytes. The number is 0 if it has none.
func firstField(message []byte) (protowire.Number, []byte) {
	number, typ, tagSize := protowire.ConsumeTag(message)
	if tagSize < 0 || typ != protowire.BytesType {
		return 0, nil
	}
	size, lengthSize := protowire.ConsumeVarint(message[tagSize:])
	if lengthSize < 0 {
		return 0, nil
	}
	rest := message[tagSize+lengthSize:]
	return number, rest[:min(uint64(len(rest)), size)]
}

// isProtobufRequest looks for three layers of messages. The collector's file exporter puts a length before each request.
func isProtobufRequest(head []byte) bool {
	const lengthSize = 4
	if len(head) > lengthSize && head[0] == 0 {
		head = head[lengthSize:]
	}
	outer, ofResource := firstField(head)
	middle, resourceOrScope := firstField(ofResource)
	inner, _ := firstField(resourceOrScope)
	return outer == 1 && (middle == 1 || middle == 2) && (inner == 1 || inner == 2 || len(resourceOrScope) == 0)
}

// isProfile looks for a few fields of pprof's message, which come in any order.
func isProfile(head []byte) bool {
	const enough = 6
	ofBytes := []protowire.Number{1, 2, 3, 4, 5, 6, 11}
	ofNumbers := []protowire.Number{9, 10, 12, 14}
	for range enough {
		number, typ, size := protowire.ConsumeField(head)
		isKnown := typ == protowire.BytesType && slices.Contains(ofBytes, number) || typ == protowire.VarintType && slices.Contains(ofNumbers, number)
		if size < 0 || !isKnown {
			return false
		}
		head = head[size:]
	}
	return true
}
