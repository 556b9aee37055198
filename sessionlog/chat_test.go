package sessionlog_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/journal"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// A scribe writes to a live log as the kernel does, and remembers the payloads by their seqs.
type scribe struct {
	t        *testing.T
	log      *sessionlog.Writer
	wake     scribedSpan
	ticks    int
	payloads map[int64]string
}

type scribedSpan struct {
	journal.Span
	journal.Stamp
	ticket journal.Ticket
}

func spanIn(kind event.Kind, wake, tick int) scribedSpan {
	return scribedSpan{Span: journal.Span{SpanLabel: &journal.SpanLabel{Kind: kind}}, Stamp: journal.Stamp{Wake: wake, Tick: tick}}
}

func newScribe(t *testing.T, log *sessionlog.Writer) *scribe {
	s := &scribe{t: t, log: log, payloads: map[int64]string{}}
	t.Cleanup(func() { _ = log.Close() })
	s.wake = spanIn(event.Wake, log.Journal().NextWake(), 0)
	s.start(&s.wake, event.None, "")
	return s
}

func (s *scribe) locked(write func(journal.Writer)) {
	j := s.log.Journal()
	j.Mutex().Lock()
	defer j.Mutex().Unlock()
	write(j)
}

func (s *scribe) start(span *scribedSpan, parent int64, payload string) {
	s.locked(func(j journal.Writer) {
		span.ticket = j.Start(&span.Span, span.Stamp, parent, []byte(payload), journal.Entry)
	})
	Equal(s.t, span.ticket != 0, true)
	s.payloads[span.Seq] = payload
}

func (s *scribe) end(span *scribedSpan, payload string) {
	s.locked(func(j journal.Writer) {
		j.End(&span.Span, span.Stamp, span.ticket, event.Complete, []byte(payload), journal.Entry)
	})
}

// turn writes a tick with a model call. One with words to say is not the gate's to remove.
func (s *scribe) turn(request string, words ...string) {
	s.ticks++
	tick := spanIn(event.Tick, s.wake.Wake, s.ticks)
	s.start(&tick, s.wake.Seq, "")
	call := spanIn(event.Engine, tick.Wake, tick.Tick)
	s.start(&call, tick.Seq, request)
	for _, word := range words {
		payload := fmt.Sprintf(`{"content":"%s","chunk":{"of":"%d"}}`, word, call.Seq)
		output := event.Event{Label: event.Label{Type: event.Output}, Ref: tick.Seq, Wake: tick.Wake, Tick: tick.Tick, Extra: []byte(payload)}
		s.locked(func(j journal.Writer) { output, _ = j.Append(output, journal.Entry) })
		s.payloads[output.Seq] = payload
	}
	s.end(&call, "")
	s.end(&tick, "")
}

func (s *scribe) awaitCommit() { Eventually(s.t, "the commit", s.log.IsIdle) }

// check wants the calls and outputs among the events to be as they were written, and counts them.
func (s *scribe) check(events []event.Event) (calls, outputs int) {
	s.t.Helper()
	for _, e := range events {
		want, isMine := s.payloads[e.Seq]
		if isMine && string(e.Extra) != want {
			s.t.Fatalf("event %d has\n%.1000s\nin place of\n%.1000s", e.Seq, e.Extra, want)
		}
		if isMine && e.Type == callStart {
			calls++
		}
		if isMine && e.Type == event.Output {
			outputs++
		}
	}
	return calls, outputs
}

func (s *scribe) close() []event.Event {
	s.end(&s.wake, "")
	Check(s.t, s.log.Close())
	return Read(s.t, s.log.Path()).Events
}

func message(text string) string { return `{"role":"user","content":"` + text + `"}` }

func request(messages []string) string {
	return `{"model":"small","messages":[` + strings.Join(messages, ",") + `],"tools":[{"name":"run","description":"Runs code."}]}`
}

// numbered returns distinct messages, from one number up to another.
func numbered(from, to int) (messages []string) {
	for n := max(from, 0); n < to; n++ {
		messages = append(messages, message(fmt.Sprint("message ", n)))
	}
	return messages
}

func TestACallCostsLittleHoweverItsHistoryIsMade(t *testing.T) {
	t.Parallel()
	const turns, window = 700, 500
	random := rand.New(rand.NewPCG(1, 1))
	shapes := map[string]struct {
		chats int
		say   func(turn int) []string
	}{
		"all is new":        {1, func(turn int) []string { return numbered(2*turn, 2*turn+2) }},
		"one reply":         {1, func(turn int) []string { return append(numbered(turn, turn+1), message("ok")) }},
		"nothing is new":    {1, func(int) []string { return numbered(0, 2) }},
		"a few stock lines": {1, func(int) []string { return []string{pick(random, numbered(0, 4)...), pick(random, numbered(4, 8)...)} }},
		"three chats":       {3, func(turn int) []string { return numbered(2*turn, 2*turn+2) }},
	}
	for name, shape := range shapes {
		histories := make([][]string, shape.chats)
		var calls []event.Event
		for turn := range turns {
			history := append(histories[turn%shape.chats], shape.say(turn)...)
			histories[turn%shape.chats] = history
			// As a renderer does, it begins with what changes at every turn.
			shown := append([]string{message(fmt.Sprint("state ", turn))}, history[max(len(history)-window, 0):]...)
			calls = append(calls, event.Event{Label: event.Label{Type: callStart}, Seq: int64(turn), Ref: event.None, Extra: []byte(request(shown))})
		}
		path := Store(t, t.TempDir(), inOrder(calls))
		sameEvents(t, name, Read(t, path).Events[turns-20:], calls[turns-20:])
		Equal(t, numberIn(t, path, "SELECT count(text) - count(DISTINCT text) FROM parts"), 0)
		Equal(t, column(t, path, "SELECT DISTINCT extra FROM log"), []string{`{"model":"small","messages":[],"tools":[]}`})
		ids := numberIn(t, path, "SELECT (SELECT sum(length(parts)) FROM cuts) + (SELECT sum(length(members)) FROM parts)")
		if ids/turns > 200 {
			t.Errorf("%s: a call has %d bytes of ids", name, ids/turns)
		}
	}
}

func TestALargeCallAddsNoExcerptOfItsMessages(t *testing.T) {
	t.Parallel()
	s := newScribe(t, create(t, sessionlog.Options{}))
	for turn := range 50 {
		s.turn(request(append(numbered(0, turn), message(strings.Repeat("long ", 20_000)))))
	}
	s.check(s.close())
	if size := len(read(t, s.log.Path())); size > 300_000 {
		t.Errorf("100 kB were said, and the file has %d bytes", size)
	}
}

func TestAResumedSessionSharesWhatIsStored(t *testing.T) {
	t.Parallel()
	first := newScribe(t, create(t, sessionlog.Options{}))
	first.turn(request(numbered(0, 200)), "a", "b", "c")
	first.close()
	path := first.log.Path()
	parts := numberIn(t, path, "SELECT count(*) FROM parts")

	log, err := sessionlog.Resume(t.TempDir(), path, sessionlog.Options{})
	Check(t, err)
	second := newScribe(t, log)
	second.turn(request(numbered(0, 200)), "d", "e", "f")
	events := second.close()
	for _, s := range []*scribe{first, second} {
		calls, outputs := s.check(events)
		Equal(t, []int{calls, outputs}, []int{1, 3})
	}
	Equal(t, numberIn(t, path, "SELECT count(*) FROM parts"), parts)
}

const unusedParts = `WITH RECURSIVE used (part) AS (
	SELECT value FROM cuts, json_each(cuts.parts) WHERE seq IN (SELECT seq FROM log)
	UNION SELECT value FROM used, parts, json_each(members) WHERE parts.id = part
) SELECT count(*) FROM parts WHERE id NOT IN used`

func TestTheGateTakesTheMessagesThatOnlyRemovedCallsHad(t *testing.T) {
	t.Parallel()
	const turns = 3500
	log := create(t, sessionlog.Options{Keep: 5})
	path := log.Path()
	var runs []*scribe
	var events []event.Event
	for run := range 2 {
		if run > 0 {
			var err error
			log, err = sessionlog.Resume(t.TempDir(), path, sessionlog.Options{Keep: 5})
			Check(t, err)
		}
		s := newScribe(t, log)
		for turn := range turns {
			// These come round again after the gate has taken them, and in the next run.
			shown := request(numbered(turn%2500-20, turn%2500))
			if turn%1000 == 30*(run+1) {
				s.turn(shown, "this ", "tick ", "stays")
			} else {
				s.turn(shown)
			}
			if turn%500 == 0 {
				s.awaitCommit()
			}
		}
		runs, events = append(runs, s), s.close()
	}
	for _, s := range runs {
		calls, outputs := s.check(events)
		Equal(t, []bool{calls > 4, calls < turns/3, outputs == 12}, []bool{true, true, true})
	}
	Equal(t, numberIn(t, path, unusedParts), 0)
	Equal(t, numberIn(t, path, "SELECT count(*) FROM cuts WHERE seq NOT IN (SELECT seq FROM log)"), 0)
}

func TestARebuildDoesNotTakeABlockWithChunksForThinned(t *testing.T) {
	t.Parallel()
	s := newScribe(t, create(t, sessionlog.Options{Keep: 5}))
	s.turn(request(nil), slices.Repeat([]string{"word "}, 5000)...)
	for turn := range 2500 {
		s.turn(request(numbered(turn-3, turn)))
	}
	s.close()
	path := s.log.Path()
	const thinnedKeys = "SELECT key FROM thinned"
	thinned := column(t, path, thinnedKeys)
	Equal(t, len(thinned) > 0, true)
	want := visitTo(t, path).views
	execute(t, path, "UPDATE session SET index_version = index_version - 1")
	got := visitTo(t, path)
	Equal(t, got.rebuilds, 1)
	Equal(t, got.views, want)
	Equal(t, column(t, path, thinnedKeys), thinned)
}

func TestACommitThatFailsLeavesNoCallOrReplyShort(t *testing.T) {
	t.Parallel()
	s := newScribe(t, create(t, sessionlog.Options{}))
	s.awaitCommit()
	path := s.log.Path()
	execute(t, path, "CREATE TRIGGER refuse BEFORE INSERT ON chunks WHEN new.text = 'd' BEGIN SELECT raise(ABORT, 'refused'); END")
	release := holdLock(t, path)
	s.turn(request(numbered(0, 50)), "a", "b", "c", "d")
	release()
	reader, err := s.log.Reader()
	Check(t, err)
	awaitTrouble(t, reader, "refused")
	Check(t, reader.Close())
	execute(t, path, "DROP TRIGGER refuse")
	calls, outputs := s.check(s.close())
	Equal(t, []int{calls, outputs}, []int{1, 4})
}

func TestCallsAndRepliesInTheSpoolSurviveAKill(t *testing.T) {
	t.Parallel()
	s := newScribe(t, create(t, sessionlog.SmallRing))
	s.turn(request(numbered(0, 50)), "a", "b", "c")
	s.awaitCommit()
	defer holdLock(t, s.log.Path())()
	s.turn(request(numbered(2, 52)), "d", "e", "f")
	record, _ := asIfKilled(t, s.log.Path())
	calls, outputs := s.check(record.Events)
	Equal(t, []int{calls, outputs}, []int{2, 6})
	Equal(t, numberIn(t, record.Path, "SELECT count(text) FROM parts"), 52+1)
}

func TestAReaderOfAReleasedSessionFollowsItsUpgrade(t *testing.T) {
	t.Parallel()
	path := copyOf(t, releasedSession)
	const view = "SELECT seq || ' ' || ms || ' ' || type || ' ' || data FROM events"
	viewBefore := column(t, path, view)
	reader, err := sessionlog.Open(path)
	Check(t, err)
	defer reader.Close()
	before := collect(t, reader.Events(event.None))

	log, err := sessionlog.Resume(t.TempDir(), path, sessionlog.Options{})
	Check(t, err)
	s := newScribe(t, log)
	s.turn(request(numbered(0, 50)), "a", "b", "c")
	s.close()
	after := collect(t, reader.Events(event.None))
	sameEvents(t, "the upgraded session", after[:len(before)], before)
	calls, outputs := s.check(after)
	Equal(t, []int{calls, outputs}, []int{1, 3})
	Equal(t, numberIn(t, path, "SELECT count(text) FROM parts"), 50+1)
	Equal(t, slices.Equal(column(t, path, view)[:len(before)], viewBefore), true)
}

// A session is not upgraded while it has a spool, nor if the totals of its gated ticks are lost.
func TestAWriterOnAFileOfFormat1StoresEventsAsTheyAre(t *testing.T) {
	t.Parallel()
	path := copyOf(t, gatedSession)
	execute(t, path, damages["deleted"])
	log, err := sessionlog.Resume(t.TempDir(), path, sessionlog.Options{Keep: 5})
	Check(t, err)
	s := newScribe(t, log)
	s.turn(request(numbered(0, 50)), "a", "b", "c")
	calls, outputs := s.check(s.close())
	Equal(t, []int{calls, outputs}, []int{1, 3})
	Equal(t, numberIn(t, path, "PRAGMA user_version"), 1)
}
