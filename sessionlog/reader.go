package sessionlog

import (
	"context"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
)

// pollEvery is how often a reader looks at a session that another process writes.
const pollEvery = 40 * time.Millisecond

// A Reader reads one session, past or live. Its methods are safe for concurrent use.
type Reader struct {
	readerPart
	path   string
	writer *Writer // set if it came from there

	// cache has a lock of its own, which a rebuild holds. That one comes before mu.
	cache cache

	mu      sync.Mutex
	source  source
	reading index.Reading
	// lostTotals is what a rebuild has found to be gone, in words.
	lostTotals string
	// stuck is why the spool of a writer that is gone could not be drained.
	stuck   string
	filter  *eventFilter
	finder  *finder
	calls   callExcerpts
	prompts promptCache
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
	r := &Reader{path: info.Path, source: source{db: db, startedMs: info.zeroMs}}
	r.readerPart = inside.Hide(insideReader{r})
	if info.Status != Live {
		r.stuck = info.Trouble
	}
	return r, nil
}

// Configure says how to read. Call it at most once, before anything else.
func (r insideReader) Configure(reading index.Reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reading = reading
}

// Close closes the reader, and stops any rebuild of its index.
func (r *Reader) Close() error {
	r.cache.close()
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
	if stored.loss != "" && r.lostTotals != "" {
		stored.loss += "; "
	}
	stored.loss += r.lostTotals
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
		hasNews := info.Events != seen.Events || inside.Of(info).Waiting != inside.Of(seen).Waiting
		if err != nil || hasNews || info.Status != seen.Status || info.Trouble != seen.Trouble {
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
