// Package otlp reads OpenTelemetry's protocol: export requests in protobuf and in JSON, from
// the network and from files. Package remote makes events of them.
//
// Its decoders are its own, and hand on one span at a time. The generated ones would hold a whole
// request as objects, which takes a hundred times its size at worst, and refuse the ids and
// enums that tools really write.
package otlp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/remote"
)

const (
	// maxRequest bounds a request once it is unzipped, and one span of a file.
	maxRequest = 64 << 20
	// maxItems bounds the attributes, events and links of one span, with those of its events.
	maxItems = 100_000
	// maxValueDepth bounds how deep lists and maps may lie in a value.
	maxValueDepth = 32
	// maxResourceValue bounds each attribute of a resource, and maxResource how many there are. Each wake repeats them.
	maxResourceValue = 1 << 10
	maxResource      = 64

	errorStatus      = 2
	remoteParentFlag = 0x200
)

// A collector checks the records of either encoding, and puts them into a batch.
type collector struct {
	batch remote.Batch
	// afterEach, if set, may empty the batch.
	afterEach func() error

	scope  string
	record remote.Record
	items  int
	// fault is what is wrong with the record that is being read.
	fault error
	rejections
}

// rejections are the records that were left out, with the reason for the first.
type rejections struct {
	rejected int
	reason   error
}

func (c *collector) setResource(attributes remote.Attributes) {
	var kept remote.Attributes
	for _, a := range attributes {
		if len(a.Text) > maxResourceValue {
			a.Value = remote.Value{Text: journal.Cut(a.Text, maxResourceValue) + "…"}
		}
		if len(kept) < maxResource || a.Key == "service.name" && kept.Text(a.Key) == "" {
			kept = append(kept, a)
		}
	}
	c.batch.SetResource(kept)
}

func (c *collector) setScope(name string) { c.scope = journal.Cut(name, journal.MaxName) }

// begin returns an empty record.
func (c *collector) begin() *remote.Record {
	c.record = remote.Record{Scope: c.scope, Attributes: c.record.Attributes[:0], Events: c.record.Events[:0]}
	c.items = 0
	c.fault = nil
	return &c.record
}

func (c *collector) reject(why error) {
	if c.fault == nil {
		c.fault = why
	}
}

var errTooManyItems = fmt.Errorf("it has over %d attributes, events and links", maxItems)

// hasRoom counts one more item of the record.
func (c *collector) hasRoom() bool {
	c.items++
	if c.items > maxItems {
		c.reject(errTooManyItems)
	}
	return c.items <= maxItems
}

func (c *collector) addAttribute(to remote.Attributes, a remote.Attribute) remote.Attributes {
	if a.Key == "" || !c.hasRoom() {
		return to
	}
	return append(to, a)
}

// setID takes an id as bytes. A trace's may have the eight of older tracers.
func (c *collector) setID(name string, into, id []byte) {
	if len(id) != 0 && len(id) != len(into) && len(id) != 8 {
		c.reject(fmt.Errorf("its %s has %d bytes, not %d", name, len(id), len(into)))
		return
	}
	copy(into[len(into)-len(id):], id)
}

// A link leads to a span of any trace.
type link struct {
	trace      [16]byte
	span       [8]byte
	attributes remote.Attributes
}

// addLink keeps it as an event, since nothing here follows links.
func (c *collector) addLink(l link) {
	if !c.hasRoom() {
		return
	}
	r := &c.record
	if r.Linked == [8]byte{} {
		r.Linked = l.span
	}
	r.Events = append(r.Events, remote.Event{Name: fmt.Sprintf("links to span %x of trace %x", l.span, l.trace), Attributes: l.attributes})
}

func (c *collector) endSpan() error {
	switch {
	case c.record.Trace == [16]byte{}:
		c.reject(errors.New("it has no trace id"))
	case c.record.ID == [8]byte{}:
		c.reject(errors.New("it has no span id"))
	}
	return c.end()
}

func (c *collector) endLog(e remote.Event, observed uint64) error {
	if e.Time == 0 {
		e.Time = observed
	}
	if e.Name == "" {
		e.Name = e.Attributes.Text("event.name")
	}
	c.record.Start = e.Time
	c.record.End = e.Time
	c.record.Events = append(c.record.Events, e)
	return c.end()
}

func (c *collector) end() error {
	if c.fault != nil {
		c.rejected++
		if c.reason == nil {
			c.reason = c.fault
		}
		return nil
	}
	c.batch.Add(&c.record)
	if c.afterEach == nil {
		return nil
	}
	return c.afterEach()
}

func jsonValue(text string) remote.Value { return remote.Value{Text: text, IsJSON: true} }

var null = jsonValue("null")

func intValue(n int64) remote.Value { return jsonValue(strconv.FormatInt(n, 10)) }

func doubleValue(n float64) remote.Value {
	switch {
	case math.IsNaN(n):
		return remote.Value{Text: "NaN"}
	case math.IsInf(n, 1):
		return remote.Value{Text: "Infinity"}
	case math.IsInf(n, -1):
		return remote.Value{Text: "-Infinity"}
	default:
		return jsonValue(string(jsontext.AppendFloat(nil, n, 64)))
	}
}

// bytesValue reads text as text, since some libraries send their JSON so.
func bytesValue(b []byte) remote.Value {
	if utf8.Valid(b) {
		return remote.Value{Text: string(b)}
	}
	return remote.Value{Text: base64.StdEncoding.EncodeToString(b)}
}

var tooDeep = remote.Value{Text: "(nested too deep)"}

// A composite is a list or a map that is being written as JSON.
type composite []byte

func (c composite) with(v remote.Value) composite {
	if len(c) > 1 && c[len(c)-1] != ':' {
		c = append(c, ',')
	}
	if v.IsJSON {
		return append(c, v.Text...)
	}
	c, _ = jsontext.AppendQuote(c, v.Text) // it has replaced what is no UTF-8
	return c
}

func (c composite) withMember(a remote.Attribute) composite {
	return append(c.with(remote.Value{Text: a.Key}), ':').with(a.Value)
}

func (c composite) closed(bracket byte) remote.Value { return jsonValue(string(append(c, bracket))) }
