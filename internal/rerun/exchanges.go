package rerun

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// maxReplay bounds a recorded reply, uncompressed.
const maxReplay = 32 << 20

var errNotWatched = errors.New("it is not of a watched program, so no command can take its place")

// Exchanges are the record of a watched program: what it asked of servers, and what was done to it.
type Exchanges struct {
	// List is in the order of the requests.
	List []*Exchange
	Cues []Cue
	// HasLines means that some of the cues are typed lines.
	HasLines bool
	// Status is what the program ended with, and Crash is set if that was a failure. Neither counts if it IsCutShort.
	Status     int
	Crash      *event.Error
	IsCutShort bool

	events iter.Seq2[event.Event, error]
}

// An Exchange is a request, known by its digest, and what came of it.
type Exchange struct {
	Seq    int64
	Kind   event.Kind
	Digest string
	// Outcome is Running if the record has no end.
	Outcome  event.Outcome
	Duration time.Duration
	// Status is 0 if no response came. IsBroken means that the connection failed, for the Reason.
	Status   int
	IsBroken bool
	Reason   string
	// IsRetried means that the program made it again.
	IsRetried bool

	wake int
	// The response is in body, in packed or, if neither could be kept, in reply.
	body, packed []byte
	reply        *payload.ModelReply
	protocol     ReplyWriter
	model        string
	isStream     bool
}

// A Cue is something that was done to the program, Wait after the last that happened, once it had made so many requests.
type Cue struct {
	Kind     CueKind
	Requests int
	Wait     time.Duration
	Line     payload.Printed
}

// A CueKind is what was done.
type CueKind int

// The kinds of cue.
const (
	Type CueKind = iota
	Interrupt
	Quit
)

// A ReplyWriter is a protocol of package wire. To import that would link net/http into every program that embeds the runtime.
type ReplyWriter interface {
	WriteReply(w io.Writer, model string, reply payload.ModelReply, isStream bool) error
}

// ReadExchanges keeps of each request only its digest. It ranges over the events again for a diff.
func ReadExchanges[Protocol ReplyWriter](events iter.Seq2[event.Event, error], named func(api string) (Protocol, error)) (*Exchanges, error) {
	r := exchangeReader{Exchanges: &Exchanges{events: events, IsCutShort: true}, bySeq: map[int64]*Exchange{}}
	r.protocolNamed = func(api string) (ReplyWriter, error) { return named(api) }
	last := event.None
	for e, err := range events {
		if err == nil {
			err = CheckOrder(&e, last)
		}
		if err == nil {
			err = r.add(e)
		}
		if err != nil {
			return nil, err
		}
		last = e.Seq
	}
	if !r.isWatched {
		return nil, errNotWatched
	}
	if r.IsCutShort {
		r.Cues = append(r.Cues, Cue{Kind: Quit, Requests: len(r.List)})
	}
	return r.Exchanges, nil
}

type exchangeReader struct {
	*Exchanges
	bySeq         map[int64]*Exchange
	isWatched     bool
	protocolNamed func(api string) (ReplyWriter, error)
	// busyAt is the time of the latest request, response or cue.
	busyAt int64
}

func (r *exchangeReader) add(e event.Event) error {
	kind, outcome := e.Span()
	switch {
	case kind == event.Load && outcome == event.Running:
		r.isWatched = payload.LoadOf(e).Mode == payload.Watched
		r.busyAt = e.Ns
	case kind != event.NoSpan && !r.isWatched:
		return errNotWatched
	case kind == event.Engine || kind == event.Fetch:
		r.busyAt = e.Ns
		if err := CheckWhole(&e); err != nil {
			return err
		}
		if outcome == event.Running {
			return r.begin(e, kind)
		}
		return r.end(e, outcome)
	case kind == event.Unload && outcome != event.Running:
		r.Status = int(gjson.GetBytes(e.Extra, "status").Int())
		r.IsCutShort = false
	case e.Type == event.Interrupt && gjson.GetBytes(e.Extra, "reason").Str == "shutdown":
		r.addCue(e, Cue{Kind: Quit})
	case e.Type == event.Interrupt:
		r.addCue(e, Cue{Kind: Interrupt})
	case payload.PrintedOf(e).Stream == payload.Stdin:
		r.HasLines = true
		r.addCue(e, Cue{Kind: Type, Line: payload.PrintedOf(e)})
	}
	if outcome == event.Failed && e.Failure() != nil && e.Failure().Code == payload.CodeCrashed {
		r.Crash = e.Failure()
	}
	return nil
}

func (r *exchangeReader) addCue(e event.Event, cue Cue) {
	const sameAbort = 20 * time.Millisecond
	cue.Requests = len(r.List)
	cue.Wait = time.Duration(e.Ns - r.busyAt)
	r.busyAt = e.Ns
	isOfAnotherWake := len(r.Cues) > 0 && r.Cues[len(r.Cues)-1].Kind == cue.Kind && cue.Kind != Type && cue.Wait < sameAbort
	if !isOfAnotherWake {
		r.Cues = append(r.Cues, cue)
	}
}

func (r *exchangeReader) begin(start event.Event, kind event.Kind) error {
	fields := gjson.GetManyBytes(start.Extra, "digest", "bodyDigest", "api", "model", "stream", "attempt", "follows")
	protocol, err := r.protocolNamed(fields[2].Str)
	x := &Exchange{
		Seq: start.Seq, Kind: kind, Digest: fields[0].Str + fields[1].Str,
		wake: start.Wake, protocol: protocol, model: fields[3].Str, isStream: fields[4].Bool(),
	}
	if err != nil || x.Digest == "" {
		return fmt.Errorf("event %d (%s) is not a request as watch records one", start.Seq, start.Type)
	}
	tried := r.bySeq[fields[6].Int()]
	if fields[5].Exists() && tried != nil && tried.Digest == x.Digest {
		tried.IsRetried = true
	}
	r.List = append(r.List, x)
	r.bySeq[x.Seq] = x
	return nil
}

func (r *exchangeReader) end(end event.Event, outcome event.Outcome) error {
	const statusUpgraded = 101
	x := r.bySeq[end.Ref]
	var fields struct {
		payload.Fetched
		Replay []byte
		Broken bool
	}
	err := json.Unmarshal(end.Extra, &fields)
	switch {
	case x == nil || x.Outcome != event.Running:
		return fmt.Errorf("event %d (%s) ends no span that is open", end.Seq, end.Type)
	case err != nil && len(end.Extra) > 0, fields.Status != 0 && (fields.Status < statusUpgraded || fields.Status > 999):
		return fmt.Errorf("event %d (%s) is not a response as watch records one", end.Seq, end.Type)
	case fields.Status == statusUpgraded:
		return fmt.Errorf("event %d (%s) is a WebSocket, whose messages are not recorded", end.Seq, end.Type)
	}
	x.Outcome = outcome
	x.Duration = end.Duration
	x.Status = fields.Status
	x.IsBroken = fields.Broken
	x.packed = fields.Replay
	x.body = append(fields.BodyBase64, fields.Body...)
	if end.Failure() != nil {
		x.Reason = end.Failure().Message
	}
	if x.Status == 0 && outcome == event.Complete {
		const statusOK = 200
		reply, _ := payload.ModelReplyOf(end) // it has been read as JSON
		x.reply = &reply
		x.Status = statusOK
	}
	return nil
}

// Body returns as much of the response as had come, uncompressed.
func (x *Exchange) Body() ([]byte, error) {
	var body bytes.Buffer
	switch {
	case x.reply != nil:
		err := x.protocol.WriteReply(&body, x.model, *x.reply, x.isStream)
		return body.Bytes(), err
	case x.packed == nil:
		return x.body, nil
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(x.packed))
	if err == nil {
		_, err = body.ReadFrom(io.LimitReader(unpacked, maxReplay))
	}
	if err != nil {
		return nil, fmt.Errorf("the reply to event %d is damaged in the record: %w", x.Seq, err)
	}
	return body.Bytes(), nil
}

// StartOf returns the start of an exchange's span. If the record cannot be read again, as from a pipe, that has no payload.
func (r *Exchanges) StartOf(x *Exchange) event.Event {
	for e, err := range r.events {
		if err == nil && e.Seq == x.Seq {
			return e
		}
	}
	return event.Event{Label: event.Label{Type: x.Kind.Type(event.Running)}, Wake: x.wake}
}
