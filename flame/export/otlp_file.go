package export

import (
	"bufio"
	"errors"
	"math"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/brainflame/brainflame/flame/export/internal/otlp"
)

// maxLine, with its newline, is under the 1 MiB that the collector's file receiver takes by default.
const maxLine = 1<<20 - 2

// otlpDocument writes one request.
func otlpDocument(out *bufio.Writer, s Session) error { return writeRequests(out, s, math.MaxInt) }

// otlpLines writes as many requests as it takes.
func otlpLines(out *bufio.Writer, s Session) error { return writeRequests(out, s, maxLine) }

// writeRequests writes a request of at most limit bytes on each line. It leaves errors to
// the writer, which keeps the first.
func writeRequests(out *bufio.Writer, s Session, limit int) error {
	head := otlp.RequestHead(resourceOf(s))
	room := limit - len(head) - len(otlp.RequestTail)
	if room < limit/2 {
		return errors.New("OTEL_RESOURCE_ATTRIBUTES is too long to stand on every line")
	}
	_, _ = out.Write(head)
	var encoded []byte
	used := 0
	err := newConverter(s, func(span *tracepb.Span) {
		encoded = otlp.AppendSpan(encoded[:0], span)
		if len(encoded) > room {
			shrink(span, len(encoded)-room)
			encoded = otlp.AppendSpan(encoded[:0], span)
		}
		switch {
		case used == 0:
		case used+len(",")+len(encoded) > room:
			put(out, "%s\n%s", otlp.RequestTail, head)
			used = 0
		default:
			_ = out.WriteByte(',')
			used++
		}
		_, _ = out.Write(encoded)
		used += len(encoded)
	}).walk(s, out)
	put(out, "%s\n", otlp.RequestTail)
	return err
}

// shrink takes bytes off a span's JSON, and counts what it drops: its latest logs, and then its
// attributes from the last, which is the one that is worth least.
func shrink(span *tracepb.Span, excess int) {
	const roomForCounts = 128
	excess += roomForCounts
	logs := len(span.Events)
	if span.Status != nil {
		logs-- // the last is its exception
	}
	kept := logs
	for excess > 0 && kept > 0 {
		kept--
		excess -= len(otlp.AppendEvent(nil, span.Events[kept]))
		span.DroppedEventsCount++
	}
	span.Events = append(span.Events[:kept], span.Events[logs:]...)
	for excess > 0 && len(span.Attributes) > 0 {
		last := len(span.Attributes) - 1
		excess -= len(otlp.AppendAttribute(nil, span.Attributes[last]))
		span.Attributes = span.Attributes[:last]
		span.DroppedAttributesCount++
	}
}
