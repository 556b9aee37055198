package sessionlog

import (
	"cmp"
	"context"
	"iter"
	"math"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/runtime/event"
)

// A stream reads this much per query, so that no read holds the write-ahead log for long.
const (
	pageEvents = 2048
	pageBytes  = 4 << 20
)

// Events yields the events after a seq that are committed now. Pass [event.None]
// for all. It holds few in memory, and stops after an error.
//
// From this call until the reader is closed, the gate waits for it, within a bound. Events
// that the gate takes from under it all the same come as a kernel:log:gap with the reason "keep".
func (r *Reader) Events(after int64) iter.Seq2[event.Event, error] {
	r.beginStream(after)
	return r.stream(after)
}

// Follow is the bus: it yields the events after a seq as they are committed, until
// the session is no longer live. If ctx is done first, it yields that error. The gate
// treats it as it does [Reader.Events].
func (r *Reader) Follow(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	r.beginStream(after)
	return func(yield func(event.Event, error) bool) {
		after := after // each use starts afresh
		info, err := r.Info()
		for ; err == nil; info, err = r.Wait(ctx, info) {
			for e, err := range r.stream(after) {
				after = e.Seq
				if !yield(e, err) || err != nil {
					return
				}
			}
			if info.Status != Live {
				return
			}
		}
		yield(event.Event{}, err)
	}
}

// beginStream notes what was gone already, unless the reader is only carrying on.
func (r *Reader) beginStream(after int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	begins := r.name == "" || after == event.None
	r.holdAt(after)
	if begins {
		stored, _ := readState(r.source.db) // the stream meets the same error
		r.gatedBefore = stored.gatedSeq
	}
}

func (r *Reader) stream(after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		after := after // each use starts afresh
		r.mu.Lock()
		last, err := r.source.Nearest(math.MaxInt64, true)
		r.mu.Unlock()
		var page []event.Event
		for err == nil && after < last {
			page, err = r.page(page[:0], after, last)
			if len(page) == 0 {
				break
			}
			for _, e := range page {
				after = e.Seq
				if !yield(e, nil) {
					return
				}
			}
			r.mu.Lock()
			r.holdAt(after)
			r.mu.Unlock()
		}
		if err != nil {
			yield(event.Event{}, explain(r.path, err))
		}
	}
}

// page appends the next events up to last, with a gap for each hole that the gate has made
// since the stream began.
func (r *Reader) page(page []event.Event, after, last int64) ([]event.Event, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	gated := event.None
	size := 0
	var stateErr error
	err := r.source.each(selection{where: "seq > ?1"}, func(e *event.Event) bool {
		if size == 0 {
			// Inside the query, the state is of the same moment as the rows.
			var stored state
			stored, stateErr = readState(r.source.db)
			gated = stored.gatedSeq
		}
		hole := stretch{max(after, r.gatedBefore) + 1, min(e.Seq-1, gated)}
		if hole.first <= hole.last {
			page = append(page, overtaken(hole, e))
		}
		if e.Seq > last {
			return false
		}
		page = append(page, *e)
		after = e.Seq
		size += len(e.Extra) + 1
		return len(page) < pageEvents && size < pageBytes
	}, after)
	return page, cmp.Or(err, stateErr)
}

func overtaken(hole stretch, next *event.Event) event.Event {
	e := journal.Gap{Events: hole.last - hole.first + 1, Reason: journal.GapOvertaken}.Event()
	e.Seq, e.Ms, e.Ns = hole.last, next.Ms, next.Ns
	return e
}
