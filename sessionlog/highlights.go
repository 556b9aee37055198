package sessionlog

import (
	"context"
	"encoding/json"
	"iter"
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

// Highlights returns the short story of the session between two seqs, neither
// included: its entries, the kernel's warnings about them, and the starts and ends of
// its wakes, loads and unloads. Of more than limit it returns the latest.
func (r *Reader) Highlights(after, before int64, limit int) ([]event.Event, error) {
	events, err := r.highlightsBy("DESC", after, before, limit)
	slices.Reverse(events)
	return events, err
}

// FirstHighlights is [Reader.Highlights], but of more than limit it returns the earliest.
func (r insideReader) FirstHighlights(after, before int64, limit int) ([]event.Event, error) {
	return r.highlightsBy("ASC", after, before, limit)
}

func (r *Reader) highlightsBy(order string, after, before int64, limit int) (events []event.Event, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	between := selection{where: "seq > ?1 AND seq < ?2", onlyHighlights: true, after: order + " LIMIT ?3"}
	err = r.eachExcerpted(between, func(e *event.Event) bool {
		events = append(events, *e)
		return true
	}, after, before, int64(limit))
	return events, explain(r.path, err)
}

// highlights returns all those after a seq, committed or not, and a channel that is closed
// when there is another. It takes what is committed from reader.
func (w *Writer) highlights(reader *Reader, after int64) (events []event.Event, more <-chan struct{}, err error) {
	recent, committed, more := w.spool.recentHighlights()
	if after < committed {
		events, err = reader.Highlights(after, committed+1, math.MaxInt32)
	}
	return append(events, eventsAfter(recent, after)...), more, err
}

// recentHighlights holds the brain's mutex for no longer however many are waiting.
func (s *spool) recentHighlights() (recent []event.Event, committed int64, more <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.told == nil {
		s.told = make(chan struct{})
	}
	return s.recent, s.committed, s.told
}

func eventsAfter(events []event.Event, seq int64) []event.Event {
	first := sort.Search(len(events), func(i int) bool { return events[i].Seq > seq })
	return events[first:]
}

// FollowHighlights yields the session's highlights (see [Reader.Highlights]) from
// now on, as they are recorded and even if they cannot be committed. When ctx is
// done it yields the last of them and stops. Finish with it before Close.
func (w *Writer) FollowHighlights(ctx context.Context) iter.Seq2[event.Event, error] {
	w.spool.mu.Lock()
	after := w.spool.ring.written - 1
	w.spool.mu.Unlock()
	return func(yield func(event.Event, error) bool) {
		for {
			last := ctx.Err() != nil
			events, more, err := w.highlights(w.forFollowers, after)
			if err != nil {
				yield(event.Event{}, err)
				return
			}
			for _, e := range events {
				if after = e.Seq; !yield(e, nil) {
					return
				}
			}
			if last {
				return
			}
			select {
			case <-more:
			case <-ctx.Done():
			}
		}
	}
}

// kernelSide is the journal.Writer: the spool, and what else the kernel needs of a session.
type kernelSide struct {
	*spool
	w *Writer
}

func (k kernelSide) Mailbox() *journal.Mailbox { return &k.w.mailbox }

func (k kernelSide) Audience() *journal.Audience { return &k.w.steering.audience }

func (k kernelSide) Commands() <-chan steer.Command { return k.w.steering.commands }

func (k kernelSide) Entries(after int64) ([]event.Event, error) {
	events, _, err := k.w.highlights(k.w.forBrain, after)
	return slices.DeleteFunc(events, func(e event.Event) bool { return !e.IsEntry() }), err
}

func (k kernelSide) Get(brain, key string) (json.RawMessage, error) {
	return k.w.store.get(brain, key)
}

func (k kernelSide) Set(brain, key string, value json.RawMessage) error {
	return k.w.store.set(brain, key, value)
}

func (k kernelSide) KnowledgeDir(brain string) string {
	// Escaping makes any name one folder, ".." included.
	return filepath.Join(k.w.dir, "knowledge", strings.ReplaceAll(url.PathEscape(brain), ".", "%2E"))
}
