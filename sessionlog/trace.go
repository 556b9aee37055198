package sessionlog

import (
	"errors"
	"fmt"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

// Trace returns the session as spans and totals. It reads through r, which must stay open.
//
// If the session's index is old or damaged, this builds it again first, which reads every
// event. So does any later question that comes upon damage.
func (r *Reader) Trace() (*flame.Trace, error) {
	source, err := r.newTraceSource()
	if err != nil {
		return nil, err
	}
	source.isCounted = true
	trace, err := flame.NewTrace(source)
	source.isCounted = false
	if !errors.Is(err, index.ErrDamaged) {
		return trace, err
	}
	if err := r.rebuildUnlessDone(); err != nil {
		return nil, err
	}
	if source, err = r.newTraceSource(); err != nil {
		return nil, err
	}
	return flame.NewTrace(source)
}

// rebuildUnlessDone is for damage that only a trace has noticed.
func (r *Reader) rebuildUnlessDone() error {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	if r.cache.rebuilds > 0 {
		return nil
	}
	return r.rebuild()
}

// A traceSource is the reader as one trace sees it: under its locks, with errors that name
// the file, and with an index that mends itself.
type traceSource struct {
	r *Reader
	// blocks is what the latest Extent said, and edges what the cache's were when the trace began.
	blocks int64
	edges  int
	// isCounted is set while the trace opens, just after the index's rows have been counted.
	isCounted bool
	// unmended is why a rebuild failed. Without it, every question would read the whole session again.
	unmended error
}

func (r *Reader) newTraceSource() (*traceSource, error) {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	var err error
	if r.cache.private == nil {
		err = r.checkIndex()
	}
	if errors.Is(err, index.ErrDamaged) {
		err = r.rebuild()
	}
	return &traceSource{r: r, edges: r.cache.edges}, err
}

// checkIndex fails with [index.ErrDamaged] if the file's index is old, stale or short of rows.
func (r *Reader) checkIndex() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := checkStamp(r.source.db)
	if err == nil {
		err = checkRowCount(r.source.db)
	}
	return explain(r.path, err)
}

func checkStamp(db *conn) error {
	stamp, err := readStamp(db)
	if err == nil && !stamp.isCurrent() {
		return index.ErrDamaged
	}
	return err
}

func locked[T any](r *Reader, read func() (T, error)) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, err := read()
	return value, explain(r.path, err)
}

// mending runs read under the cache's lock. If that meets damage, it rebuilds the index and runs it again.
func mending[T any](s *traceSource, read func() (T, error)) (T, error) {
	c := &s.r.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	var nothing T
	if s.edges == c.edges {
		value, err := read()
		if !errors.Is(err, index.ErrDamaged) {
			return value, err
		}
		if s.unmended == nil {
			s.unmended = s.r.rebuild()
		}
		if s.unmended != nil {
			return nothing, s.unmended
		}
	}
	if s.edges != c.edges {
		return nothing, fmt.Errorf("%w, and has been rebuilt: open %s again", index.ErrDamaged, idOf(s.r.path))
	}
	return read()
}

func (s *traceSource) Extent() (flame.Extent, error) {
	return mending(s, func() (flame.Extent, error) {
		extent, err := s.fileExtent()
		if err == nil && s.r.cache.private != nil {
			live := extent.Live
			extent, err = s.r.extendPrivate()
			extent.Live = live
		}
		if err == nil {
			s.blocks = extent.Blocks
		}
		return extent, err
	})
}

func (s *traceSource) fileExtent() (flame.Extent, error) {
	r := s.r
	r.mu.Lock()
	defer r.mu.Unlock()
	stored, live, _, err := r.look()
	if err == nil && r.cache.private == nil {
		err = explain(r.path, checkStamp(r.source.db))
	}
	return flame.Extent{Blocks: stored.blocks, LastSeq: stored.lastSeq, Gated: stored.gatedSeq, Live: live}, err
}

func (s *traceSource) Rollups(from, to int64) ([]flame.Rollup, error) {
	return mending(s, func() ([]flame.Rollup, error) {
		if s.r.cache.private != nil {
			return s.r.cache.private.Rollups(from, to)
		}
		return locked(s.r, func() ([]flame.Rollup, error) { return s.fileRollups(from, to) })
	})
}

// fileRollups also notices rows that have gone since the trace began.
func (s *traceSource) fileRollups(from, to int64) ([]flame.Rollup, error) {
	db := s.r.source.db
	rollups, err := readRollups(db, from, to)
	if err != nil {
		return nil, err
	}
	part, level, first := index.Split(from)
	switch part {
	case index.Span: // which most spans do not have
	case index.Paths: // whose keys have gaps
		if !s.isCounted {
			err = checkRowCount(db)
		}
	default:
		nodes := s.blocks >> (index.FanBits * level)
		if int64(len(rollups)) < min(to-from+1, nodes-first) {
			err = index.ErrDamaged
		}
	}
	return rollups, err
}

func (s *traceSource) Events(from, to int64) (events []event.Event, err error) {
	err = s.EachEvent(from, to, func(e *event.Event) { events = append(events, *e) })
	if err != nil {
		return nil, err
	}
	return locked(s.r, func() ([]event.Event, error) { return events, s.r.source.restoreCalls(events) })
}

// EachEvent is for the fold, which has no use for a model call's messages or text, and does not get them.
func (s *traceSource) EachEvent(from, to int64, visit func(*event.Event)) error {
	r := s.r
	r.mu.Lock()
	defer r.mu.Unlock()
	large := func(e *event.Event) ([]byte, error) {
		kind, _ := e.Span()
		if r.reading.Excerpts && kind == event.NoSpan { // the fold reads the payloads of spans
			return r.excerpt(e)
		}
		return r.source.wholePayload(e)
	}
	return explain(r.path, r.source.eachBetween(from, to, large, visit))
}

func (s *traceSource) Nearest(seq int64, back bool) (int64, error) {
	return locked(s.r, func() (int64, error) { return s.r.source.Nearest(seq, back) })
}
