package kernel

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// MaxEntry and MaxTelemetry limit a payload's JSON, in bytes.
	MaxEntry     = 4 << 20
	MaxTelemetry = 1 << 20
	// maxModelCall limits the start and the end of a model call.
	maxModelCall = 32 << 20
	// maxEffect limits the record of any other effect. It holds MaxEntry of text in which every byte needs an escape.
	maxEffect = 7 * MaxEntry
	// maxErrorText keeps an error inside MaxTelemetry even if every byte needs an escape.
	maxErrorText = 64 << 10
)

// Encode is [Marshal] without any secret.
func (l *Load) Encode(data any) ([]byte, error) {
	encoded, err := Marshal(data)
	return l.Secrets().redactJSON(encoded), err
}

// Payload encodes telemetry, which must not fail its caller: one that is too
// large or has no JSON form becomes a note saying so.
func (l *Load) Payload(data any) json.RawMessage {
	return l.payloadUpTo(MaxTelemetry, data)
}

// limitFor returns the limit of the payloads of a span.
func limitFor(kind event.Kind) int {
	switch kind {
	case event.Engine:
		return maxModelCall
	case event.Capsule, event.Tool, event.Approval, event.Fetch:
		return maxEffect
	default:
		return MaxTelemetry
	}
}

func (l *Load) payloadUpTo(limit int, data any) json.RawMessage {
	if data == nil {
		return nil
	}
	encoded, err := l.Encode(data)
	switch {
	case err != nil:
		return l.note("this payload was not recorded: it has no JSON form: " + journal.Cut(err.Error(), journal.MaxName))
	case len(encoded) <= limit:
		return encoded
	}
	why := fmt.Sprintf("this payload was not recorded: its %d bytes are over the limit of %d MiB", len(encoded), limit>>20)
	call, isCall := data.(payload.ModelCall)
	if isCall { // its cost cannot be told without the model's name
		return l.Payload(map[string]any{"model": call.Model, "value": why, "omitted": true})
	}
	return l.note(why)
}

// note uses the key "value" so that a replaced log line still reads as one.
func (l *Load) note(text string) []byte {
	encoded, _ := l.Encode(map[string]any{"value": text, "omitted": true})
	return encoded
}

// ending encodes the payload of an end. The error survives whatever the fields hold.
func (l *Load) ending(limit int, failure *event.Error, fields map[string]any) []byte {
	if failure == nil {
		return l.payloadUpTo(limit, fields)
	}
	short := *failure
	short.Message, short.Stack = journal.Cut(short.Message, maxErrorText), journal.Cut(short.Stack, maxErrorText)
	data := map[string]any{"error": &short}
	maps.Copy(data, fields)
	if encoded, err := l.Encode(data); err == nil && len(encoded) <= limit {
		return encoded
	}
	short.Cause = nil
	return l.Payload(map[string]any{"error": &short, "omitted": true})
}
