// Package journal is the seam between the kernel, which decides what to record,
// and the session log, which keeps it. It is internal so that only the kernel
// can write the kernel's records.
package journal

import (
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

// ErrLocked is the one trouble of a log that puts nothing at risk.
var ErrLocked = errors.New("the log is waiting: another program holds its write lock")

// A Class says how much of the spool a record may fill. When the spool is short
// of room the lower classes are refused first, and for the three highest it grows.
type Class uint8

// The classes, least protected first.
const (
	Telemetry Class = iota
	Late            // the starts of spans that found no room, and are still open
	Notable         // failures and warnings
	Read            // what a brain has read from its store and knowledge
	Entry           // the conversation, and the spans of effects
	Lifecycle       // loads, wakes, aborts, the clock
)

// MaxName is the most bytes that a name in a label may have.
const MaxName = 256

// CutNames shortens the names in a label that a brain or a file has chosen.
func CutNames(label *event.Label) {
	for _, name := range []*string{&label.Phase, &label.System, &label.Entity, &label.Component} {
		*name = Cut(*name, MaxName)
	}
}

// Cut shortens text to at most limit bytes, on a character's edge.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	// The copy lets go of the rest.
	return strings.Clone(strings.ToValidUTF8(text[:limit], ""))
}

// A SpanLabel is what the spans of one kind and name share. Only its Memo ever changes.
type SpanLabel struct {
	Kind          event.Kind
	Phase, System string
	// Memo is the writer's own.
	Memo any
}

// A Span is the writer's view of one span. The kernel gives it a label, and the writer the rest.
type Span struct {
	*SpanLabel
	Seq int64
	// Ns is when the span began. A start that is written late says by how much.
	Ns int64
}

// A Stamp says which wake and tick an event is part of.
type Stamp struct{ Wake, Tick int }

// A Ticket is given for a span's start, and handed back with its end. It is 0 for none.
type Ticket int64

// A Writer appends to one session. The methods from Now to Postponed need its Mutex
// held. They never wait for SQLite or a reader, and keep no slice past the call.
// The others are safe for concurrent use.
type Writer interface {
	// Mutex guards the kernel's own state too, so that a span costs one lock and not two.
	Mutex() *sync.Mutex
	// Now is the session's clock, in the nanoseconds of event.Event.Ns.
	Now() int64
	// SetClockStopped makes that clock stand still, or go on from where it stood.
	SetClockStopped(stopped bool)
	// SpanLabel allocates nothing for names that it knows, and writes nothing.
	SpanLabel(kind event.Kind, phase, system string) *SpanLabel
	// Start writes a span's start and sets room aside for its end. It gives
	// no ticket, having written nothing, if the class has no room.
	Start(s *Span, at Stamp, parent int64, extra []byte, class Class) Ticket
	// End ends a span that Start accepted. It always succeeds, but if the class
	// has no room for extra, a short note takes its place.
	End(s *Span, at Stamp, ticket Ticket, outcome event.Outcome, extra []byte, class Class)
	// Append writes any other event and returns it with its number and times.
	Append(e event.Event, class Class) (event.Event, bool)
	// Shed counts events that will never be written.
	Shed(events int)
	// Postponed says how many starts have not been written yet. While there are any, the
	// writer has them tried again every so often, with Mutex held.
	Postponed(starts int, by Retrier)

	// Stalled reports whether commits are failing, so that waiting for room is of no use.
	Stalled() bool
	// Closed reports whether the session has ended, so that nothing more is recorded.
	Closed() bool
	// ShedSoFar counts the events that this writer has shed.
	ShedSoFar() int64
	// NextWake takes the session's next wake number.
	NextWake() int
	// NextLoad counts the loads on this writer, from 1.
	NextLoad() int
	// Mailbox is where messages wait from one load to the next.
	Mailbox() *Mailbox
	// Audience is who can be asked for an approval.
	Audience() *Audience
	// Commands yields what other processes ask of the brain.
	Commands() <-chan steer.Command
	// Entries returns the entries after a seq, committed or not.
	Entries(after int64) ([]event.Event, error)
	// Get and Set reach the store of the named brain. An absent key gives nil.
	Get(brain, key string) (json.RawMessage, error)
	Set(brain, key string, value json.RawMessage) error
	// KnowledgeDir is where the named brain's knowledge lives by default.
	KnowledgeDir(brain string) string
}

// A Retrier writes the starts that it has postponed, as far as there is room.
type Retrier interface{ Retry() }
