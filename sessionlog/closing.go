package sessionlog

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/brainflame/brainflame/internal/plain"
)

// Close commits what is left and ends the session. Unload the brain first.
//
// It returns an error if anything has taken events away, or the session's files. If the last
// commit fails, the events stay in the spool for whoever opens the session next, and Close
// says so. Another program's lock is no failure.
func (w *Writer) Close() error {
	if !w.spool.shut() {
		return nil
	}
	w.mu.Lock()
	close(w.stop)
	w.mu.Unlock()
	ended := make(chan error, 1)
	go func() { ended <- w.end() }()
	for {
		select {
		case err := <-ended:
			return err
		case <-time.After(lockPatience):
		}
		if isWaitingForRoom() {
			return w.unfinished(errNoRoom) // it ends by itself if there is room before the process does
		}
	}
}

var errNoRoom = errors.New("the disk is full")

func (w *Writer) end() error {
	<-w.stopped
	c := w.custody
	c.suspect = c.suspect || w.drain.state.events-c.eventsBefore <= quickAudit
	w.lookAfterFiles()
	err := w.drain.all(w.spool.backlog())
	if err == nil {
		err = whileBusy(lockPatience, func() error { return w.drain.transact(w.finish) })
	}
	if err == nil && w.drain.gate != nil && c.breach == nil && w.thin() == nil {
		compact(w.drain.db)
	}
	verdict := errors.Join(c.breach, w.loss(), w.unfinished(err))
	w.release(w.spool.ring, err == nil)
	w.announce()
	return verdict
}

// loss says what damage has cost since this writer began.
func (w *Writer) loss() error {
	if !w.drain.lost {
		return nil
	}
	loss, _ := readLoss(w.drain.db)
	return fmt.Errorf("session %s is not whole: %s", w.ID(), cmp.Or(loss, "its spool was damaged"))
}

// unfinished words the failure of the last commit.
func (w *Writer) unfinished(err error) error {
	w.spool.mu.Lock()
	defer w.spool.mu.Unlock()
	r := w.spool.ring
	if err != nil && r.faulted {
		r.markAbandoned()
	}
	switch {
	case err == nil:
		return nil
	case r.faulted || !exists(w.path) || !isAt(r.file, w.path+spoolSuffix):
		return fmt.Errorf("%w; up to %s are lost", describeTrouble(err), plain.Count(r.written-1-w.spool.released, "event"))
	case isBusy(err):
		return nil
	default:
		return fmt.Errorf("%w; the latest events wait in %s, and go in when the session is next opened with room to spare",
			describeTrouble(err), w.path+spoolSuffix)
	}
}

func (w *Writer) finish() error {
	return w.drain.finish(ending{status: Closed, shed: w.spool.ring.shed + w.spool.ring.postponed})
}

// release lets go of everything, the ring's lock last.
func (w *Writer) release(r *ring, drained bool) {
	w.store.close()
	if w.steering != nil {
		w.steering.close()
	}
	for _, reader := range []*Reader{w.forBrain, w.forFollowers} {
		if reader != nil {
			_ = reader.Close()
		}
	}
	if w.pin != nil {
		w.pin.release()
	}
	if db := w.drain.db; db != nil {
		if drained {
			settle(db)
		}
		_ = db.close()
	}
	if drained && isAt(r.file, w.path+spoolSuffix) {
		_ = os.RemoveAll(w.path + inboxSuffix)
		_ = os.Remove(w.path + spoolSuffix)
	}
	r.close()
	countWriter(-1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = true
}
