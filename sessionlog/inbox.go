package sessionlog

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"time"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/remote"
	"github.com/brainflame/brainflame/runtime/event"
)

// A listener's session has no brain, and its events do not pass the spool, which only tells others
// that it is live. What it has accepted waits in a folder beside it, the inbox. The transaction that
// writes a trace also stores a receipt for it, so whoever ends the session writes the rest exactly once.

// The tables are made only in such a session. A release that does not know them passes them by.
const inboxSchema = `CREATE TABLE session_inbox (addresses TEXT NOT NULL, waiting INTEGER NOT NULL);
	CREATE TABLE receipts (up_to INTEGER NOT NULL, traces BLOB NOT NULL)`

// In a flood each transaction touches pages all over the index of messages. These settings keep
// 8 MB of pages at hand, and copy a page from the WAL to the file once for several transactions.
const floodSettings = "PRAGMA cache_size = -8192; PRAGMA wal_autocheckpoint = 8192"

// listenerName is that of the session until a program has given its own.
const listenerName = "listen"

var errRemote = errors.New("it holds the traces of another program, and has no brain here")

// An inbox is a live session of other programs' traces.
type inbox struct {
	*remote.Queue
	writer  *Writer
	notices chan payload.Notice

	// The rest belongs to keepWriting.
	labels labeller
	// taken and unsaid wait for a transaction that succeeds.
	taken  *remote.Delivery
	unsaid []payload.Notice
	// waiting is the count that the file has. No receipt is needed for the places before settled.
	waiting int
	settled int64
	// failure is that of the latest transaction.
	failure error
}

// Listen starts a session in the data folder dir, for a listener at the given addresses.
func (folders) Listen(dir, addresses string) (*inbox, error) {
	d, err := newDraft(dir, listenerName, Live, time.Now().UnixMilli(), index.SmallBlock)
	if err != nil {
		return nil, err
	}
	defer d.close()
	if err := cmp.Or(d.db.script(inboxSchema), d.db.exec("INSERT INTO session_inbox VALUES (?, 0)", addresses)); err != nil {
		return nil, fmt.Errorf("cannot create a session in %s: %w", dir, err)
	}
	in := &inbox{Queue: remote.NewQueue(d.path + inboxSuffix), notices: make(chan payload.Notice, 64)}
	in.writer, err = d.goLive(dir, Options{ringSize: minRingSize, inbox: in})
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(d.path+inboxSuffix, 0o700); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

// Writer is the session. Close the inbox, and not that.
func (in *inbox) Writer() *Writer { return in.writer }

// Say puts a warning into the conversation, unless many wait already.
func (in *inbox) Say(notice payload.Notice) {
	select {
	case in.notices <- notice:
	default:
	}
}

// Close writes every trace as far as it has come, and ends the session. Stop adding first.
func (in *inbox) Close() error {
	defer in.Queue.Close()
	return in.writer.Close()
}

// keepWriting stands in for [Writer.keepDraining].
func (in *inbox) keepWriting(w *Writer) {
	defer close(w.stopped)
	_ = w.drain.db.script(floodSettings) // SQLite's own are only slower
	isOpen := true
	for looked := time.Now(); ; {
		if time.Since(looked) > lookEvery {
			looked = time.Now()
			w.lookAfterFiles()
			w.report(in.failure, false)
		}
		hasWritten := in.writeDue(w, !isOpen)
		switch {
		case hasWritten:
		case !isOpen:
			return // after a failure, the session's end tries again
		case in.failure != nil:
			isOpen = w.pause(retryEvery, nil)
		default:
			isOpen = w.pause(commitEvery, nil)
		}
	}
}

// writeDue commits whatever there is, and reports whether traces were among it.
func (in *inbox) writeDue(w *Writer, flush bool) bool {
	if in.taken == nil {
		in.taken = in.Take(time.Now(), flush)
	}
	for len(in.notices) > 0 && len(in.unsaid) < cap(in.notices) {
		in.unsaid = append(in.unsaid, <-in.notices)
	}
	waiting := in.Waiting()
	if in.taken == nil && in.unsaid == nil && waiting == in.waiting {
		in.failure = nil // nothing is left of what had failed
		return false
	}
	if in.taken != nil {
		waiting -= in.taken.Spans()
	}

	w.custody.look(false)
	hasTried := in.failure != nil
	in.failure = w.drain.transact(func() error {
		if hasTried { // the labels of that attempt are gone
			in.labels = labeller{}
		}
		hasTried = true
		return in.write(&w.drain.appender, waiting)
	})
	w.custody.noteOwnWrites()
	w.report(in.failure, true)
	if in.failure != nil {
		return false
	}
	in.waiting = waiting
	in.unsaid = nil
	if in.taken == nil {
		return false
	}
	in.settled = in.taken.Done()
	in.taken = nil
	return true
}

func (in *inbox) write(a *appender, waiting int) error {
	t := a.timeline()
	for _, notice := range in.unsaid {
		e := t.Notice(notice)
		if err := in.labels.add(a, &e); err != nil {
			return err
		}
	}
	if in.taken != nil {
		err := cmp.Or(
			a.addTraces(&in.labels, t, in.taken.Events(t)),
			a.db.exec("DELETE FROM receipts WHERE up_to <= ?", in.settled),
			a.db.exec("INSERT INTO receipts VALUES (?, ?)", in.taken.UpTo, in.taken.Traces))
		if err != nil {
			return err
		}
	}
	return a.db.exec("UPDATE session_inbox SET waiting = ?", int64(waiting))
}

func (a *appender) timeline() *remote.Timeline {
	return &remote.Timeline{Seq: a.state.lastSeq, Ns: a.state.lastNs, Wake: int(a.state.lastWake), StartedMs: a.startedMs}
}

// addTraces also names the session after the first program.
func (a *appender) addTraces(labels *labeller, t *remote.Timeline, events iter.Seq2[event.Event, error]) error {
	for e, err := range events {
		if err == nil {
			err = labels.add(a, &e)
		}
		if err != nil {
			return err
		}
	}
	if a.state.brain != listenerName || t.Service == "" {
		return nil
	}
	return a.db.exec("UPDATE session SET brain = ?", t.Service)
}

// emptyInbox writes what a listener has accepted and not written. It does nothing in any other session.
func (a *appender) emptyInbox() error {
	stage, err := remote.OpenStage(a.db.path + inboxSuffix)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer stage.Close()
	var receipts []remote.Receipt
	err = a.db.query("SELECT up_to, traces FROM receipts", func(r row) bool {
		receipts = append(receipts, remote.Receipt{UpTo: r.int(0), Traces: r.bytes(1)})
		return true
	})
	if err != nil {
		return err
	}
	backlog, err := stage.Backlog(receipts)
	if err != nil {
		return err
	}
	t := a.timeline()
	if err := a.addTraces(new(labeller), t, backlog.Events(t)); err != nil {
		return err
	}
	return a.db.script("DELETE FROM receipts; UPDATE session_inbox SET waiting = 0")
}

// A listening is the row of session_inbox.
type listening struct {
	addresses string
	waiting   int64
}

func readListening(db *conn) (l listening, err error) {
	tables, err := db.countTables("session_inbox")
	if err != nil || tables == 0 {
		return l, err
	}
	err = db.query("SELECT addresses, waiting FROM session_inbox", func(r row) bool {
		l = listening{r.text(0), r.int(1)}
		return false
	})
	return l, err
}
