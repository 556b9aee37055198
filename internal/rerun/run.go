package rerun

import (
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"sort"
	"sync"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

// ErrStopped is what a brain gets in place of a result once its rerun has stopped.
var ErrStopped = errors.New("the rerun has stopped")

type mode uint8

const (
	following mode = iota
	live
	stopped
)

// A Run is one rerun of a record, on a new session's log. Its methods are safe for concurrent use.
type Run struct {
	record *Record
	log    journal.Writer
	// mayGoLive makes effects real from the first difference on.
	mayGoLive bool
	// over is closed once the record is no longer followed, and a rerun that stops has aborted its wake.
	over     chan struct{}
	endsOnce sync.Once

	// mu is taken after the log's, and guards the passes too. Nothing is called with it held.
	mu         sync.Mutex
	mode       mode
	difference *Difference
	finding    *steer.Finding
	liveFailed bool
	// isImpatient is set once the order has been left, which will then as a rule happen again.
	isImpatient bool
	// shown are the entries after the inherited ones, with the record's seqs and times: a brain
	// may have put those in a prompt or in its store. strays have none, and are shown once it is live.
	shown, strays []event.Event
	// replies has the new seq of each recorded effect.
	replies map[int64]int64
}

// New takes a log that holds what the record has inherited, and nothing else of it.
func New(record *Record, log journal.Writer, mayGoLive bool) *Run {
	return &Run{record: record, log: log, mayGoLive: mayGoLive, over: make(chan struct{}), replies: map[int64]int64{}}
}

// Record returns the one that is rerun.
func (r *Run) Record() *Record { return r.record }

// Passes yields a log for each of the record's loads, to run a host on before the next is asked for.
func (r *Run) Passes() iter.Seq[*Pass] {
	return func(yield func(*Pass) bool) {
		for _, load := range r.record.Loads {
			if !load.Reloaded {
				r.log.Mailbox().Take() // a resume did not have them
			}
			pass := newPass(r, load)
			if r.HasStopped() || !yield(pass) {
				return
			}
			pass.finish()
		}
	}
}

func (r *Run) is(m mode) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.mode == m
}

// IsLive reports whether effects are real by now.
func (r *Run) IsLive() bool { return r.is(live) }

// HasStopped reports whether a difference or a person has ended the rerun.
func (r *Run) HasStopped() bool { return r.is(stopped) }

// Difference returns the first, and where its notice stands, once that has been written.
func (r *Run) Difference() (*Difference, *steer.Finding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.difference, r.finding
}

// HasFailedLive reports whether a load or a wake has failed since the rerun went live.
func (r *Run) HasFailedLive() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.liveFailed
}

// Entries is the conversation as the brain sees it.
func (r *Run) Entries(after int64) ([]event.Event, error) {
	var entries []event.Event
	if after < r.record.Inherited {
		logged, err := r.log.Entries(after)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(logged, func(e event.Event) bool { return e.Seq > r.record.Inherited })
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	first := sort.Search(len(r.shown), func(i int) bool { return r.shown[i].Seq > after })
	return append(entries, r.shown[first:]...), nil
}

// guardedLog writes the store only once the rerun is live.
type guardedLog struct {
	journal.Writer
	run *Run
}

func (g guardedLog) Set(brain, key string, value json.RawMessage) error {
	if !g.run.IsLive() {
		return nil
	}
	return g.Writer.Set(brain, key, value)
}
