package sessionlog

import (
	"cmp"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/brainflame/brainflame/internal/journal"
)

const (
	// commitEvery paces a busy log. An entry or a change in a wake's life is
	// committed sooner, but on average no sooner than commitGap after the commit before.
	commitEvery = 50 * time.Millisecond
	commitGap   = 8 * time.Millisecond
	// commitsAtOnce need no gap, so that a wake's end does not wait behind its abort and its last words.
	commitsAtOnce = 4
	// retryEvery paces a log whose commits fail.
	retryEvery = 250 * time.Millisecond
	// lookEvery is how often an idle log looks after its files.
	lookEvery = time.Second
)

// keepDraining commits at once after a quiet spell, and then at a steady pace.
func (w *Writer) keepDraining() {
	defer close(w.stopped)
	s := w.spool
	pace := rate.NewLimiter(rate.Every(commitGap), commitsAtOnce)
	for {
		if s.rest() && !w.pause(lookEvery, s.stir) {
			return
		}
		w.lookAfterFiles()
		if s.rest() {
			w.report(nil, false)
			continue
		}
		more, err := w.commitBatch()
		s.retryPostponed()
		w.report(err, true)
		switch {
		case more:
		case err != nil:
			if !w.pause(retryEvery, nil) {
				return
			}
		default:
			gap := pace.Reserve().Delay()
			if !w.pause(gap, nil) || !w.pause(commitEvery-gap, s.urgent) {
				return
			}
		}
	}
}

// commitBatch reports whether more was waiting.
func (w *Writer) commitBatch() (more bool, err error) {
	defer w.custody.noteOwnWrites()
	waiting := w.spool.backlog()
	at, err := w.drain.batch(waiting)
	w.spool.stalled.Store(err != nil)
	if err != nil {
		return false, err
	}
	if w.drain.frames.damaged {
		w.spool.forgetLabels()
	}
	w.spool.release(at, w.drain.state.lastSeq)
	err = w.thin()
	// The first read after a commit leaves a mark in SQLite's index, which a full disk may not
	// allow later. With that made now, no reader gets stuck there.
	_, _ = readState(w.drain.db)
	if w.custody.walIsGone {
		_ = w.drain.db.script("PRAGMA wal_checkpoint(TRUNCATE)") // the next commit tries again
	}
	return at < waiting.to && err == nil, err
}

// pause waits for the time to pass, or for sooner. It reports false on Close.
func (w *Writer) pause(d time.Duration, sooner <-chan struct{}) bool {
	select {
	case <-w.stop:
		return false
	case <-time.After(d):
	case <-sooner:
	}
	return true
}

// report tells the readers, in this process and in others, how the latest commit went.
func (w *Writer) report(commitErr error, hasNews bool) {
	var trouble string
	if err := cmp.Or(w.custody.breach, describeTrouble(commitErr)); err != nil {
		trouble = err.Error()
	}
	w.mu.Lock()
	changed := trouble != w.trouble
	w.trouble = trouble
	w.mu.Unlock()
	w.spool.currentRing().setTrouble(trouble)
	if changed || hasNews {
		w.announce()
	}
}

func describeTrouble(err error) error {
	switch {
	case err == nil:
		return nil
	case isBusy(err):
		return journal.ErrLocked
	default:
		return fmt.Errorf("the log is failing: %w", err)
	}
}
