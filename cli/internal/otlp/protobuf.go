package otlp

import (
	"iter"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/brainflame/brainflame/internal/remote"
)

// The numbers of the fields are those of opentelemetry-proto's trace.proto, logs.proto and common.proto.

// A signal is what a request carries. The two have the same outer layers.
type signal int

const (
	traceSignal signal = iota
	logSignal
)

// A protobufDecoder reads one request. It keeps its first error, and then reads no more.
type protobufDecoder struct {
	*collector
	err error
}

// A wireField has bytes or a number, by its type.
type wireField struct {
	bytes  []byte
	number uint64
}

func (f wireField) text() string { return string(f.bytes) }

// fields yields a message's fields by their numbers.
func (d *protobufDecoder) fields(message []byte) iter.Seq2[protowire.Number, wireField] {
	return func(yield func(protowire.Number, wireField) bool) {
		for len(message) > 0 && d.err == nil {
			number, field, size := nextField(message)
			if size < 0 {
				d.err = protowire.ParseError(size)
				return
			}
			message = message[size:]
			if !yield(number, field) {
				return
			}
		}
	}
}

// nextField gives a negative size for an error, as protowire does.
func nextField(b []byte) (number protowire.Number, field wireField, size int) {
	number, typ, tagSize := protowire.ConsumeTag(b)
	if tagSize < 0 {
		return 0, field, tagSize
	}
	b = b[tagSize:]
	switch typ {
	case protowire.BytesType:
		field.bytes, size = protowire.ConsumeBytes(b)
	case protowire.VarintType:
		field.number, size = protowire.ConsumeVarint(b)
	case protowire.Fixed64Type:
		field.number, size = protowire.ConsumeFixed64(b)
	case protowire.Fixed32Type:
		var narrow uint32
		narrow, size = protowire.ConsumeFixed32(b)
		field.number = uint64(narrow)
	default:
		size = protowire.ConsumeFieldValue(number, typ, b)
	}
	if size < 0 {
		return 0, field, size
	}
	return number, field, tagSize + size
}

// each yields the bytes of the fields with one number.
func (d *protobufDecoder) each(message []byte, wanted protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for number, field := range d.fields(message) {
			if number == wanted && !yield(field.bytes) {
				return
			}
		}
	}
}

// last returns the bytes of a field that is not repeated.
func (d *protobufDecoder) last(message []byte, wanted protowire.Number) (found []byte) {
	for found = range d.each(message, wanted) { //nolint:revive // the last one counts
	}
	return found
}

func decodeProtobuf(c *collector, request []byte, of signal) error {
	// At each of the outer layers, the first field describes and the second holds.
	const description, contents = 1, 2
	d := &protobufDecoder{collector: c}
	c.batch.BeginRequest()
	for ofResource := range d.each(request, 1) {
		var resource remote.Attributes
		d.begin()
		for attribute := range d.each(d.last(ofResource, description), 1) {
			resource = d.addAttribute(resource, d.attribute(attribute, 0))
		}
		d.setResource(resource)
		for ofScope := range d.each(ofResource, contents) {
			d.setScope(string(d.last(d.last(ofScope, description), 1)))
			for record := range d.each(ofScope, contents) {
				if err := d.readRecord(record, of); err != nil {
					return err
				}
			}
		}
	}
	return d.err
}

func (d *protobufDecoder) readRecord(message []byte, of signal) error {
	if of == logSignal {
		return d.log(message)
	}
	return d.span(message)
}

func (d *protobufDecoder) span(message []byte) error {
	r := d.begin()
	for number, field := range d.fields(message) {
		switch number {
		case 1:
			d.setID("trace id", r.Trace[:], field.bytes)
		case 2:
			d.setID("span id", r.ID[:], field.bytes)
		case 4:
			d.setID("parent's id", r.Parent[:], field.bytes)
		case 5:
			r.Name = field.text()
		case 6:
			r.Kind = int(uint8(field.number))
		case 7:
			r.Start = field.number
		case 8:
			r.End = field.number
		case 9:
			r.Attributes = d.addAttribute(r.Attributes, d.attribute(field.bytes, 0))
		case 11:
			if d.hasRoom() {
				r.Events = append(r.Events, d.event(field.bytes))
			}
		case 13:
			d.addLink(d.link(field.bytes))
		case 15:
			d.status(field.bytes)
		case 16:
			r.HasRemoteParent = field.number&remoteParentFlag != 0
		}
	}
	return d.endSpan()
}

func (d *protobufDecoder) status(message []byte) {
	for number, field := range d.fields(message) {
		switch number {
		case 2:
			d.record.Message = field.text()
		case 3:
			d.record.IsError = field.number == errorStatus
		}
	}
}

func (d *protobufDecoder) event(message []byte) (e remote.Event) {
	for number, field := range d.fields(message) {
		switch number {
		case 1:
			e.Time = field.number
		case 2:
			e.Name = field.text()
		case 3:
			e.Attributes = d.addAttribute(e.Attributes, d.attribute(field.bytes, 0))
		}
	}
	return e
}

func (d *protobufDecoder) link(message []byte) (l link) {
	for number, field := range d.fields(message) {
		switch number {
		case 1:
			copy(l.trace[:], field.bytes)
		case 2:
			copy(l.span[:], field.bytes)
		case 4:
			l.attributes = d.addAttribute(l.attributes, d.attribute(field.bytes, 0))
		}
	}
	return l
}

func (d *protobufDecoder) log(message []byte) error {
	r := d.begin()
	var e remote.Event
	var observed uint64
	for number, field := range d.fields(message) {
		switch number {
		case 1:
			e.Time = field.number
		case 2:
			e.Severity = int(uint8(field.number))
		case 5:
			e.Body = d.value(field.bytes, 0)
		case 6:
			e.Attributes = d.addAttribute(e.Attributes, d.attribute(field.bytes, 0))
		case 9:
			d.setID("trace id", r.Trace[:], field.bytes)
		case 10:
			d.setID("span id", r.Parent[:], field.bytes)
		case 11:
			observed = field.number
		case 12:
			e.Name = field.text()
		}
	}
	return d.endLog(e, observed)
}

func (d *protobufDecoder) attribute(message []byte, depth int) remote.Attribute {
	a := remote.Attribute{Value: null}
	for number, field := range d.fields(message) {
		switch number {
		case 1:
			a.Key = field.text()
		case 2:
			a.Value = d.value(field.bytes, depth)
		}
	}
	return a
}

func (d *protobufDecoder) value(message []byte, depth int) remote.Value {
	if depth > maxValueDepth {
		return tooDeep
	}
	v := null
	for number, field := range d.fields(message) {
		switch number {
		case 1:
			v = remote.Value{Text: field.text()}
		case 2:
			v = jsonValue(strconv.FormatBool(field.number != 0))
		case 3:
			v = intValue(int64(field.number))
		case 4:
			v = doubleValue(math.Float64frombits(field.number))
		case 5:
			v = d.list(field.bytes, depth+1)
		case 6:
			v = d.members(field.bytes, depth+1)
		case 7:
			v = bytesValue(field.bytes)
		}
	}
	return v
}

func (d *protobufDecoder) list(message []byte, depth int) remote.Value {
	list := composite("[")
	for item := range d.each(message, 1) {
		list = list.with(d.value(item, depth))
	}
	return list.closed(']')
}

func (d *protobufDecoder) members(message []byte, depth int) remote.Value {
	members := composite("{")
	for member := range d.each(message, 1) {
		members = members.withMember(d.attribute(member, depth))
	}
	return members.closed('}')
}
