package remote

import (
	"encoding/binary"
	"slices"
)

// A Record is a span, or a log record, which has one [Event] for the span that it names.
type Record struct {
	Trace [16]byte
	// ID is zero for a log record. Parent is then its span, or zero.
	ID, Parent [8]byte
	Name       string
	// Start and End are Unix nanoseconds, or 0 if they were not given.
	Start, End uint64
	// Kind is the number of its SpanKind.
	Kind            int
	HasRemoteParent bool
	// Linked is the first span that it links to, or zero.
	Linked [8]byte
	// IsError and Message are its status.
	IsError bool
	Message string
	// Scope names the library that made it.
	Scope      string
	Attributes Attributes
	Events     []Event
}

// An Event is something that happened in a span.
type Event struct {
	Name string
	Time uint64
	// Only a log record has a Severity, from 1 to 24, and a Body.
	Severity   int
	Body       Value
	Attributes Attributes
}

// A Value is a string as itself, or anything else as compact JSON.
type Value struct {
	Text   string
	IsJSON bool
}

// An Attribute is a key with its value.
type Attribute struct {
	Key string
	Value
}

// Attributes keep the sender's order.
type Attributes []Attribute

// index returns the place of a key, or -1.
func (as Attributes) index(key string) int {
	for i := range as {
		if as[i].Key == key {
			return i
		}
	}
	return -1
}

// Text returns the value of a key, or "".
func (as Attributes) Text(key string) string {
	at := as.index(key)
	if at < 0 {
		return ""
	}
	return as[at].Text
}

// IsLog tells a log record from a span.
func (r *Record) IsLog() bool { return r.ID == [8]byte{} }

// A codec writes the fields that it is shown, or fills them in. What it reads has passed a checksum.
type codec struct {
	isReading bool
	written   []byte
	unread    string
}

func (c *codec) number(n *uint64) {
	if !c.isReading {
		c.written = binary.AppendUvarint(c.written, *n)
		return
	}
	value, size := binary.Uvarint([]byte(c.unread[:min(len(c.unread), binary.MaxVarintLen64)]))
	*n = value
	c.unread = c.unread[max(size, 0):]
}

func (c *codec) count(n *int) {
	wide := uint64(*n)
	c.number(&wide)
	*n = int(wide)
}

func (c *codec) flag(b *bool) {
	var n uint64
	if *b {
		n = 1
	}
	c.number(&n)
	*b = n == 1
}

func (c *codec) text(s *string) {
	size := uint64(len(*s))
	c.number(&size)
	if !c.isReading {
		c.written = append(c.written, *s...)
		return
	}
	size = min(size, uint64(len(c.unread)))
	*s = c.unread[:size]
	c.unread = c.unread[size:]
}

func (c *codec) id(id []byte) {
	if c.isReading {
		c.unread = c.unread[copy(id, c.unread):]
	} else {
		c.written = append(c.written, id...)
	}
}

func codeLength[T any](c *codec, items *[]T) {
	size := uint64(len(*items))
	c.number(&size)
	if c.isReading {
		size = min(size, uint64(len(c.unread)))
		*items = slices.Grow(*items, int(size))[:size]
	}
}

func (c *codec) value(v *Value) {
	c.text(&v.Text)
	c.flag(&v.IsJSON)
}

func (c *codec) attributes(as *Attributes) {
	codeLength(c, (*[]Attribute)(as))
	for i := range *as {
		c.text(&(*as)[i].Key)
		c.value(&(*as)[i].Value)
	}
}

func (c *codec) record(r *Record) {
	c.id(r.Trace[:])
	c.id(r.ID[:])
	c.text(&r.Name)
	c.number(&r.Start)
	c.count(&r.Kind)
	c.flag(&r.IsError)
	c.text(&r.Message)
	c.text(&r.Scope)
	c.attributes(&r.Attributes)
	codeLength(c, &r.Events)
	for i := range r.Events {
		e := &r.Events[i]
		c.text(&e.Name)
		c.number(&e.Time)
		c.count(&e.Severity)
		c.value(&e.Body)
		c.attributes(&e.Attributes)
	}
}
