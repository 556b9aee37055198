package sessionlog

import (
	"context"
	"sync"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/runtime/event"
)

// pollEvery is how often a reader looks at a session that another process writes.
const pollEvery = 40 * time.Millisecond

// A Reader reads one session, past or live. Its methods are safe for concurrent use.
type Reader struct {
	path   string
	writer *Writer // set if it came from there

	mu     sync.Mutex
	source source
	// stuck is why the spool of a writer that is gone could not be drained.
	stuck  string
	search labelSearch
	// Once it streams, name is what the gate knows it by, and gatedBefore how far that had got.
	name        string
	gatedBefore int64
}

// Open opens the session file at path, and recovers it first if its process died.
func Open(path string) (*Reader, error) {
	info, err := Stat(path)
	if err != nil {
		return nil, err
	}
	db, err := openForReading(info.Path)
	if err != nil {
		return nil, explain(path, err)
	}
	r := &Reader{path: info.Path, source: source{db: db, startedMs: info.Started.UnixMilli()}}
	if info.Status != Live {
		r.stuck = info.Trouble
	}
	return r, nil
}

// Close closes the reader.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.letGo()
	err := r.source.db.close()
	// A writer cannot leave WAL mode while it is being read.
	if exists(r.path+walSuffix) && !exists(r.path+spoolSuffix) {
		if db, err := connect(r.path, "mode=rw&_busy_timeout=0"); err == nil {
			settle(db)
			_ = db.close()
		}
	}
	return err
}

// Info returns the session as it is now. If its process has died since the last
// look, this recovers it.
func (r *Reader) Info() (Info, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	stored, live, trouble, err := r.look()
	return stored.info(r.path, live, trouble), err
}

// look reads the state after the probe, so that a session that is not live has all its events.
func (r *Reader) look() (stored state, live bool, trouble string, err error) {
	live, trouble = r.health()
	stored, err = readInfo(r.source.db)
	return stored, live, trouble, explain(r.path, err)
}

func (r *Reader) health() (live bool, trouble string) {
	if r.writer != nil {
		if trouble, known := r.writer.health(); known {
			return true, trouble
		}
	}
	if r.stuck != "" {
		return false, r.stuck
	}
	live, trouble = health(r.path)
	if !live {
		r.stuck = trouble
	}
	return live, trouble
}

// Wait blocks until the session differs from a picture of it: it has other
// events, another status or other trouble. It returns the new picture.
func (r *Reader) Wait(ctx context.Context, seen Info) (Info, error) {
	for {
		var commit <-chan struct{}
		if r.writer != nil {
			commit = r.writer.nextCommit()
		}
		pause := pollEvery
		if commit != nil {
			pause = lookEvery // a drain that is stuck announces nothing
		}
		info, err := r.Info()
		if err != nil || info.Events != seen.Events || info.Status != seen.Status || info.Trouble != seen.Trouble {
			return info, err
		}
		select {
		case <-ctx.Done():
			return info, ctx.Err()
		case <-commit:
		case <-time.After(pause):
		}
	}
}

// Trace returns the session as spans and totals. It reads through r, which must stay open.
func (r *Reader) Trace() (*flame.Trace, error) {
	return flame.NewTrace(sharedSource{r})
}

// sharedSource is the reader's source under its lock, with errors that name the file.
type sharedSource struct{ r *Reader }

func locked[T any](r *Reader, read func() (T, error)) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, err := read()
	return value, explain(r.path, err)
}

func (s sharedSource) Extent() (flame.Extent, error) {
	s.r.mu.Lock()
	defer s.r.mu.Unlock()
	stored, live, _, err := s.r.look()
	return flame.Extent{Blocks: stored.blocks, LastSeq: stored.lastSeq, Gated: stored.gatedSeq, Live: live}, err
}

func (s sharedSource) Events(from, to int64) ([]event.Event, error) {
	return locked(s.r, func() ([]event.Event, error) { return s.r.source.Events(from, to) })
}

func (s sharedSource) EachEvent(from, to int64, visit func(*event.Event)) error {
	s.r.mu.Lock()
	defer s.r.mu.Unlock()
	return explain(s.r.path, s.r.source.eachBetween(from, to, visit))
}

func (s sharedSource) Rollups(from, to int64) ([]flame.Rollup, error) {
	return locked(s.r, func() ([]flame.Rollup, error) { return s.r.source.Rollups(from, to) })
}

func (s sharedSource) Nearest(seq int64, back bool) (int64, error) {
	return locked(s.r, func() (int64, error) { return s.r.source.Nearest(seq, back) })
}
