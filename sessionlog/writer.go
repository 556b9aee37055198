package sessionlog

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/journal"
)

// Options are the choices for writing a session. The zero value keeps everything.
type Options struct {
	// Keep, if positive, turns the gate on: only that many of the latest ticks are
	// sure to stay whole. Older ones lose their events, unless they are among the
	// slowest or hold a failure, an interruption, an entry or a warning. Totals stay exact.
	Keep int

	optionsPart
	inbox    *inbox        // for a listener
	ringSize int           // for tests: a ring of this size, which cannot grow
	holdFor  time.Duration // for tests
}

func (o Options) blockEvents() int64 {
	if o.Keep > 0 {
		return index.LargeBlock
	}
	return index.SmallBlock
}

// A Writer is a live session: the log to give runtime.NewHost. One brain at a time
// may be loaded on it. Its methods are safe for concurrent use.
type Writer struct {
	dir, path string
	spool     *spool
	drain     drain
	steering  *steering
	store     store
	mailbox   journal.Mailbox
	holds     holds
	custody   *custody
	pin       *pin
	// These read the highlights that have left the spool. With its own, a brain waits for no follower.
	forBrain, forFollowers *Reader

	stop, stopped chan struct{}

	mu sync.Mutex
	// commit is closed, if a reader made it, at the next commit or change of health.
	commit  chan struct{}
	trouble string
	ended   bool
}

// Create starts a session in the data folder dir, which it makes if need be.
func Create(dir, brain string, options Options) (*Writer, error) {
	d, err := newDraft(dir, brain, Live, time.Now().UnixMilli(), options.blockEvents())
	if err != nil {
		return nil, err
	}
	defer d.close()
	return d.goLive(dir, options)
}

// goLive publishes the draft as a live session, or leaves nothing.
func (d *draft) goLive(dir string, options Options) (*Writer, error) {
	w, err := start(dir, d.path, options, d)
	if err != nil {
		_ = os.Remove(d.path)
		return nil, fmt.Errorf("cannot create a session in %s: %w", dir, err)
	}
	return w, nil
}

// Resume carries on in the session at path, with the stores of the data folder
// dir. A session whose process died is recovered first, and an old or damaged
// index is rebuilt.
func Resume(dir, path string, options Options) (*Writer, error) {
	info, err := Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Status == Live:
		err = ErrLive
	case info.Status == Imported:
		err = errors.New("it was imported, and has no brain here")
	case inside.Of(info).IsForeign:
		err = errRemote
	case info.Trouble != "":
		err = errors.New(info.Trouble)
	default:
		err = mendIndex(info.Path)
	}
	var w *Writer
	if err == nil {
		w, err = start(dir, info.Path, options, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot resume %s: %w", info.ID, err)
	}
	return w, nil
}

// start makes a session live. A new one comes with its draft.
func start(dir, path string, options Options, fresh *draft) (_ *Writer, err error) {
	r, err := createLargestRing(filepath.Dir(path), cmp.Or(options.ringSize, ringSize))
	if err != nil {
		return nil, err
	}
	countWriter(1)
	w := &Writer{dir: dir, path: path, store: store{dir: dir}, stop: make(chan struct{}), stopped: make(chan struct{})}
	defer func() {
		if err != nil {
			w.release(r, true)
		}
	}()
	if fresh != nil {
		// Its spool comes first, so that nobody takes it for dead.
		if err = r.publish(path); err != nil {
			return nil, err
		}
		if err = fresh.publish(); err != nil {
			return nil, err
		}
	}
	if w.drain.db, err = openForWriting(path); err != nil {
		return nil, err
	}
	var lastLabel int64
	opened := time.Now().UnixNano()
	err = whileBusy(lockPatience, func() error {
		return w.drain.transact(func() (err error) {
			if err := w.claim(r); err != nil {
				return err
			}
			if lastLabel, err = w.drain.lastLabel(); err != nil {
				return err
			}
			return w.drain.db.exec("UPDATE session SET status = ?, opened_ns = ?", string(Live), opened)
		})
	})
	if err != nil {
		return nil, err
	}
	w.drain.opened = opened
	w.spool = newSpool(path, r, cmp.Or(options.ringSize, maxRingSize), w.drain.state, lastLabel)
	if options.Keep > 0 && !w.drain.unindexed {
		w.drain.gate = newGate(options.Keep, w.drain.state)
		w.spool.removable = map[int64]*knownLabel{}
		w.drain.parts.removable = map[int64]int64{}
	}
	w.holds.patience = cmp.Or(options.holdFor, holdFor)
	w.pin = newPin(path)
	w.custody = newCustody(path, w.drain.state)
	if w.forBrain, err = w.Reader(); err != nil {
		return nil, err
	}
	if w.forFollowers, err = w.Reader(); err != nil {
		return nil, err
	}
	w.steering = listen(path+steerSuffix, &w.holds, &w.mailbox)
	if options.inbox != nil {
		go options.inbox.keepWriting(w)
	} else {
		go w.keepDraining()
	}
	return w, nil
}

// claim publishes the ring, unless the session has another. The database's write lock is
// held, which is what orders two processes that resume at once.
func (w *Writer) claim(r *ring) error {
	switch {
	case isAt(r.file, w.path+spoolSuffix):
		return nil
	case exists(w.path + spoolSuffix):
		return ErrLive
	default:
		return r.publish(w.path)
	}
}

// ID is the session's name in its data folder.
func (w *Writer) ID() string { return idOf(w.path) }

// Path is the session's file.
func (w *Writer) Path() string { return w.path }

// Journal is how the runtime writes. It is not for other callers.
func (w *Writer) Journal() journal.Writer { return kernelSide{w.spool, w} }

// Reader opens the session for reading. Unlike one from [Open], it is woken by
// each commit instead of polling.
func (w *Writer) Reader() (*Reader, error) {
	r, err := Open(w.path)
	if err == nil {
		r.writer = w
	}
	return r, err
}

// nextCommit returns a channel that is closed when there may be news, or nil once the writer is closed.
func (w *Writer) nextCommit() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-w.stop:
		return nil
	default:
	}
	if w.commit == nil {
		w.commit = make(chan struct{})
	}
	return w.commit
}

func (w *Writer) announce() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.commit != nil {
		close(w.commit)
		w.commit = nil
	}
}

// health is probe for this process's own readers. known is false once the session has ended.
func (w *Writer) health() (trouble string, known bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.trouble == "" && isWaitingForRoom() {
		return describeTrouble(errNoRoom).Error(), !w.ended
	}
	return w.trouble, !w.ended
}
