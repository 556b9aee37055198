package event

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// MarshalJSON writes the envelope: {type, time, context, data}.
func (e Event) MarshalJSON() ([]byte, error) {
	b := appendString(append(make([]byte, 0, 224+len(e.Extra)), `{"type":`...), e.Type)
	b = strconv.AppendInt(append(b, `,"time":{"seq":`...), e.Seq, 10)
	b = strconv.AppendInt(append(b, `,"ms":`...), e.Ms, 10)
	b = strconv.AppendInt(append(b, `,"ns":`...), e.Ns, 10)
	b = append(b, `},"context":{`...)
	if e.Wake > 0 {
		b = appendString(appendKey(b, "runId"), cmp.Or(e.RunID, strconv.Itoa(e.Wake)))
	}
	if e.Ref != None {
		key := "parent"
		if e.IsEnd() {
			key = "span"
		}
		b = strconv.AppendInt(appendKey(b, key), e.Ref, 10)
	}
	return append(e.appendData(append(b, `},"data":`...)), '}'), nil
}

// UnmarshalJSON reads an envelope. A runId that is no wake number is left in
// RunID, with Wake 0; an absent ns reads as -1.
func (e *Event) UnmarshalJSON(data []byte) error {
	scanned, ok := scanEnvelope(data)
	if ok && e.open(scanned) == nil {
		return nil
	}
	decoded, err := decodeEnvelope(data)
	if err != nil {
		return err
	}
	return e.open(decoded)
}

// An envelope is an event as JSON has it.
type envelope struct {
	typ, runID       string
	seq, ms, ns, ref int64
	data             []byte
}

func (e *Event) open(given envelope) error {
	*e = Event{Label: Label{Type: given.typ}, Seq: given.seq, Ms: given.ms, Ns: given.ns, Ref: given.ref}
	e.Wake = wakeNumber(given.runID)
	if e.Wake == 0 {
		e.RunID = given.runID
	}
	return e.SetData(given.data)
}

// wakeNumber returns 0 for an id that is none.
func wakeNumber(runID string) int {
	if runID == "" || runID[0] < '1' || runID[0] > '9' {
		return 0
	}
	n, err := strconv.ParseInt(runID, 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}

// decodeEnvelope takes any layout, and says what is wrong with it.
func decodeEnvelope(data []byte) (envelope, error) {
	var wire struct {
		Type    string
		Time    struct{ Seq, Ms, Ns *whole }
		Context struct {
			RunID        string
			Span, Parent *whole
		}
		Data json.RawMessage
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be the JSON %s that it is", cmp.Or(strings.ToLower(wrong.Field), "an event"), wrong.Value)
		}
		return envelope{}, err
	}
	switch {
	case wire.Type == "":
		return envelope{}, errors.New(`it has no "type"`)
	case wire.Time.Seq == nil || *wire.Time.Seq < 0:
		return envelope{}, errors.New(`it has no "time.seq" of 0 or more`)
	case wire.Time.Ms == nil:
		return envelope{}, errors.New(`it has no "time.ms"`)
	}
	none := whole(None)
	return envelope{
		typ:   wire.Type,
		runID: wire.Context.RunID,
		seq:   int64(*wire.Time.Seq),
		ms:    int64(*wire.Time.Ms),
		ns:    int64(*cmp.Or(wire.Time.Ns, &none)),
		ref:   int64(*cmp.Or(wire.Context.Span, wire.Context.Parent, &none)),
		data:  wire.Data,
	}, nil
}

// A whole is an integer, which a program that has only floats may have written as 3.0.
type whole int64

func (w *whole) UnmarshalJSON(data []byte) error {
	n, err := strconv.ParseInt(strings.TrimSuffix(string(data), ".0"), 10, 64)
	if *w = whole(n); err != nil {
		return fmt.Errorf("%.40s stands where a whole number must", data)
	}
	return nil
}

// Data returns the whole payload as JSON: the event's stamp and duration, where
// its type has them, and then Extra.
func (e Event) Data() json.RawMessage { return e.appendData(nil) }

func (e Event) appendData(b []byte) []byte {
	kind, outcome := e.Span()
	world := e.Entity != ""
	stamped := world || kind == Tick || kind == Phase || kind == System
	if !stamped && outcome == Running && len(e.Extra) > 0 {
		return append(b, e.Extra...)
	}
	b = append(b, '{')
	if stamped {
		b = strconv.AppendInt(appendKey(b, "tick"), int64(e.Tick), 10)
	}
	if stamped && kind != Tick {
		if b = appendKey(b, "phase"); e.Phase == "" {
			b = append(b, "null"...)
		} else {
			b = appendString(b, e.Phase)
		}
	}
	if kind == System {
		b = appendString(appendKey(b, "system"), e.System)
	}
	if world {
		b = appendString(appendKey(b, "entity"), e.Entity)
	}
	if world && e.Component != "" {
		b = appendString(appendKey(b, "component"), e.Component)
	}
	if outcome != Running {
		b = strconv.AppendFloat(appendKey(b, "durationMs"), float64(e.Duration)/1e6, 'f', -1, 64)
	}
	if len(e.Extra) > len("{}") {
		return append(append(b, ','), e.Extra[1:]...)
	}
	return append(b, '}')
}

// SetData is the inverse of [Event.Data]: it moves what the event's type has
// fields for out of the payload, and keeps the rest, in order, as Extra.
func (e *Event) SetData(data json.RawMessage) error {
	e.Extra = nil
	if len(data) == 0 {
		return nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return err
	}
	data = compact.Bytes()
	kind, outcome := e.Span()
	stamped := kind == Tick || kind == Phase || kind == System
	if e.IsWorld() {
		stamped = namesEntity(data)
	}
	if !stamped && outcome == Running {
		if string(data) != "{}" {
			e.Extra = data
		}
		return nil
	}
	if data[0] != '{' {
		e.Extra = append(append([]byte(`{"value":`), data...), '}')
		return nil
	}
	var rest []byte
	for quoted, value := range members(data) {
		key := string(unquoted(quoted))
		switch {
		case key == "durationMs" && outcome != Running:
			ms, err := strconv.ParseFloat(string(value), 64)
			if err != nil && string(value) != "null" || ms > math.MaxInt64/2e6 {
				return errors.New(`its "durationMs" is not a number of milliseconds`)
			}
			e.Duration = time.Duration(math.Round(max(ms, 0) * 1e6))
		case key == "tick" && stamped:
			var tick whole
			if tick.UnmarshalJSON(value) != nil || tick < 0 {
				return errors.New(`its "tick" is not a whole number of 0 or more`)
			}
			e.Tick = int(tick)
		case key == "phase" && stamped && kind != Tick:
			e.Phase = loose(value)
		case key == "system" && kind == System:
			e.System = loose(value)
		case key == "entity" && stamped && kind == NoSpan:
			e.Entity = loose(value)
		case key == "component" && stamped && kind == NoSpan:
			e.Component = loose(value)
		default:
			rest = appendMember(rest, loose(quoted), value)
		}
	}
	if rest != nil {
		e.Extra = append(rest, '}')
	}
	return nil
}

// namesEntity takes valid, compact JSON.
func namesEntity(data []byte) (isNamed bool) {
	if data[0] != '{' {
		return false
	}
	for key, value := range members(data) {
		if string(unquoted(key)) == "entity" {
			isNamed = value[0] == '"' && len(value) > len(`""`)
		}
	}
	return isNamed
}

// appendMember adds to an object that is not closed yet, or begins one.
func appendMember(object []byte, key string, value []byte) []byte {
	if object == nil {
		object = append(make([]byte, 0, len(`{"":}`)+len(key)+len(value)), '{')
	}
	object = appendString(appendComma(object), key)
	return append(append(object, ':'), value...)
}

// loose reads a JSON string as itself, null as nothing, and anything else as its JSON text.
func loose(raw []byte) string {
	switch {
	case bytes.HasPrefix(raw, []byte(`"`)):
		return string(unquoted(raw))
	case string(raw) == "null":
		return ""
	default:
		return string(raw)
	}
}

// unquoted takes a valid JSON string, and may return a part of it.
func unquoted(quoted []byte) []byte {
	inner := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(inner, '\\') < 0 && utf8.Valid(inner) {
		return inner
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // it is valid
	return []byte(text)
}

func appendComma(b []byte) []byte {
	if b[len(b)-1] == '{' {
		return b
	}
	return append(b, ',')
}

func appendKey(b []byte, key string) []byte {
	return append(append(append(appendComma(b), '"'), key...), '"', ':')
}

func appendString(b []byte, s string) []byte {
	for i := range len(s) {
		if !isPlain(s[i]) {
			quoted, _ := marshal(s) // a string always encodes
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

// marshal is json.Marshal without the escaping of HTML.
func marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(out.Bytes(), []byte{'\n'}), err
}
