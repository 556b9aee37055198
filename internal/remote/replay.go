package remote

import (
	"cmp"
	"iter"
	"runtime/debug"
	"slices"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Receipt says that the records of some traces are in a session, up to a place on the stage.
type Receipt struct {
	UpTo int64
	// Traces has eight bytes for each.
	Traces []byte
}

// A Backlog is what a stage holds, as whole traces in the order of their starts.
type Backlog struct {
	stage *Stage
	// entries are in the order of their traces, and traces has where each begins.
	entries []entry
	traces  []traceStart
	written map[uint64]int64
	spans   int
}

type traceStart struct {
	time       int64
	first, end int32
}

// Backlog reads all that is on a stage, other than what the receipts cover.
func (s *Stage) Backlog(receipts []Receipt) (*Backlog, error) {
	b := &Backlog{stage: s, written: map[uint64]int64{}}
	for _, receipt := range receipts {
		for trace := range slices.Chunk(receipt.Traces, 8) {
			if len(trace) == 8 {
				b.written[little.Uint64(trace)] = max(b.written[little.Uint64(trace)], receipt.UpTo)
			}
		}
	}
	// Growing the list as it fills would take twice the memory.
	b.entries = make([]entry, 0, s.records)
	err := s.scan(func(e entry) {
		if e.at >= b.written[e.trace] {
			b.entries = append(b.entries, e)
		}
	})
	slices.SortFunc(b.entries, func(x, y entry) int { return cmp.Or(cmp.Compare(x.trace, y.trace), cmp.Compare(x.at, y.at)) })
	for first := 0; first < len(b.entries); {
		trace := b.traceAt(first)
		b.traces = append(b.traces, traceStart{startOf(trace), int32(first), int32(first + len(trace))})
		first += len(trace)
	}
	slices.SortFunc(b.traces, func(x, y traceStart) int {
		return cmp.Or(cmp.Compare(x.time, y.time), cmp.Compare(b.entries[x.first].at, b.entries[y.first].at))
	})
	for i := range b.entries {
		if !b.entries[i].traits.has(isLog) {
			b.spans++
		}
	}
	return b, err
}

func (b *Backlog) traceAt(first int) []entry {
	last := first
	for last < len(b.entries) && b.entries[last].trace == b.entries[first].trace {
		last++
	}
	return b.entries[first:last]
}

// startOf goes by a trace's root, whose clock the others are set by, or else by its earliest record.
func startOf(trace []entry) int64 {
	rank := func(e entry) int {
		if e.parent == 0 && !e.traits.has(isLog) {
			return 0
		}
		return 1
	}
	return slices.MinFunc(trace, func(a, b entry) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.start, b.start)) }).start
}

// Spans counts the records that are no logs.
func (b *Backlog) Spans() int { return b.spans }

// Service is the name of the first program that gave one.
func (b *Backlog) Service() (string, error) {
	const tries = 64
	reader := &stageReader{stage: b.stage}
	for _, trace := range b.traces[:min(len(b.traces), tries)] {
		root := slices.MinFunc(b.entries[trace.first:trace.end], func(x, y entry) int { return cmp.Compare(x.parent, y.parent) })
		from, err := reader.record(root.at, new(Record))
		if err != nil {
			return "", err
		}
		if from.service != "" {
			return from.service, nil
		}
	}
	return "", nil
}

// Events can be ranged over only once.
func (b *Backlog) Events(t *Timeline) iter.Seq2[event.Event, error] {
	return ahead(func(yield func(event.Event, error) bool) {
		// Nearly all of the heap is then entries, which hold no pointers and stay. The collector
		// would let as much again pile up as garbage.
		const many, gcPercent = 200_000, 20
		if len(b.entries) > many {
			defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
		}
		w := newWriter(t, b.stage, yield)
		for _, trace := range b.traces {
			entries := b.entries[trace.first:trace.end]
			err := w.write(entries, b.written[entries[0].trace] > 0, noneWritten)
			if err != nil {
				w.finish(err)
				return
			}
		}
	})
}

// ahead makes events on a goroutine of its own, so that storing them has a core to itself.
func ahead(events iter.Seq2[event.Event, error]) iter.Seq2[event.Event, error] {
	const (
		chunkEvents = 256
		chunkBytes  = 256 << 10
		chunksAhead = 16
	)
	return func(yield func(event.Event, error) bool) {
		chunks := make(chan []event.Event, chunksAhead)
		stop := make(chan struct{})
		var failure error
		go func() {
			defer close(chunks)
			chunk := make([]event.Event, 0, chunkEvents)
			size := 0
			for e, err := range events {
				if err != nil {
					failure = err
					return
				}
				chunk = append(chunk, e)
				size += len(e.Extra)
				if len(chunk) < chunkEvents && size < chunkBytes {
					continue
				}
				select {
				case chunks <- chunk:
				case <-stop:
					return
				}
				chunk = make([]event.Event, 0, chunkEvents)
				size = 0
			}
			chunks <- chunk
		}()
		defer func() {
			close(stop)
			for range chunks { //nolint:revive // until the goroutine has ended
			}
		}()
		for chunk := range chunks {
			for i := range chunk {
				if !yield(chunk[i], nil) {
					return
				}
			}
		}
		if failure != nil {
			yield(event.Event{}, failure)
		}
	}
}
