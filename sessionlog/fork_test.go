package sessionlog_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

func tryFork(t testing.TB, path string, wake int) (*sessionlog.Writer, *sessionlog.ForkPoint, error) {
	t.Helper()
	reader, err := sessionlog.Open(path)
	Check(t, err)
	defer reader.Close()
	point, err := inside.Of(reader).ForkPoint(wake)
	if err != nil {
		return nil, nil, err
	}
	log, err := point.Fork(t.TempDir(), sessionlog.Options{})
	return log, point, err
}

// forkAt returns a closed fork, which it has checked, and the messages to send again.
func forkAt(t *testing.T, path string, wake int) (Record, []string) {
	t.Helper()
	log, point, err := tryFork(t, path, wake)
	Check(t, err)
	Equal(t, log.Journal().NextWake(), wake)
	Check(t, log.Close())
	fork := Read(t, log.Path())
	checkAsIfImported(t, fork)

	last := fork.Events[len(fork.Events)-1]
	Equal(t, last.Type, payload.ForkType)
	Equal(t, payload.LineageOf(last), payload.Lineage{Session: point.Session.ID, Wake: wake})
	Equal(t, numberIn(t, fork.Path, "PRAGMA freelist_count"), 0)
	return fork, point.Messages
}

// checkAsIfImported wants all that follows from a session's events to be as if they had been added one by one.
func checkAsIfImported(t *testing.T, fork Record) {
	t.Helper()
	imported := Store(t, t.TempDir(), inOrder(fork.Events))
	queries := []string{
		"SELECT json_array(last_seq, last_ns, events, wakes, complete, failed, interrupted, gated_seq, first_message) FROM session",
		"SELECT seq FROM highlights UNION SELECT seq FROM chunks ORDER BY seq",
		"SELECT count(*) FROM thinned",
	}
	const blockSize = "SELECT block_events FROM session"
	if numberIn(t, fork.Path, blockSize) == numberIn(t, imported, blockSize) {
		queries = append(queries,
			"SELECT json_array(blocks, index_rows) FROM session",
			"SELECT printf('%x', key) FROM rollups ORDER BY key",
			"SELECT printf('%x %d', key, checksum) FROM rollups ORDER BY key",
			"SELECT json_array(members, text) FROM parts ORDER BY id")
	}
	for _, query := range queries {
		Equal(t, column(t, fork.Path, query), column(t, imported, query))
	}
	found := visitTo(t, fork.Path)
	Equal(t, found.Totals, visitTo(t, imported).Totals)
	if found.rebuilds > 0 {
		t.Error("the fork's index had to be rebuilt")
	}
	Equal(t, listedUsage(t, fork.Path), listedUsage(t, imported))
}

// recorded makes a session of events that does not count as imported.
func recorded(t testing.TB, events func(func(event.Event, error) bool)) string {
	log, err := folders.Continue(t.TempDir(), "test", events, sessionlog.Options{})
	Check(t, errors.Join(err, log.Close()))
	return log.Path()
}

func inheritedOf(fork Record) []event.Event { return fork.Events[:len(fork.Events)-1] }

func TestAForkIsAsIfItsEventsHadBeenRecordedInIt(t *testing.T) {
	t.Parallel()
	sessions := map[string]struct {
		events func(func(event.Event, error) bool)
		// places are among its wakes, from 1.
		places []int
	}{
		"a chat":         {Support{Turns: 120, Wrong: 30, Costly: 40, Broken: 50, Remembers: 10}.Events, []int{1, 2, 51, 120}},
		"many ticks":     {Ticks{Count: 1500, PerWake: 100, Failed: 250, Interrupted: 420}.Events, []int{4, 9, 11, 15}},
		"anything":       {Random(1, 8000), []int{3, 6, 10}},
		"changing names": {changingNames(6), []int{2, 5}},
	}
	for name, session := range sessions {
		t.Run(name, func(t *testing.T) {
			old := Read(t, recorded(t, session.events))
			before := read(t, old.Path)
			for _, place := range session.places {
				fork, _ := forkAt(t, old.Path, old.Find("run:start")[place-1].Wake)
				inherited := inheritedOf(fork)
				sameEvents(t, "the fork", inherited, old.Events[:len(inherited)])
				Equal(t, len(fork.Find("run:start")), place-1)
			}
			checkUntouched(t, old.Path, before)
		})
	}
}

// changingNames is wakes with systems of their own, and with a large output each.
func changingNames(wakes int) func(func(event.Event, error) bool) {
	return func(yield func(event.Event, error) bool) {
		var seq int64
		add := func(label event.Label, wake int, ref int64, extra string) int64 {
			yield(event.Event{Label: label, Seq: seq, Ns: seq, Wake: wake, Ref: ref, Extra: []byte(extra)}, nil)
			seq++
			return seq - 1
		}
		for wake := 1; wake <= wakes; wake++ {
			start := add(event.Label{Type: "kernel:run:start"}, wake, event.None, "")
			add(event.Label{Type: event.Output}, wake, start, `{"content":"`+strings.Repeat("long ", 20_000)+`"}`)
			for n := range 700 {
				name := fmt.Sprint("system ", wake, " ", n)
				system := add(event.Label{Type: "cognet:system:start", System: name}, wake, start, "")
				add(event.Label{Type: "cognet:system:complete", System: name}, wake, system, "")
			}
			add(event.Label{Type: "kernel:run:complete"}, wake, start, "")
		}
	}
}

// leaking puts each message wherever a file keeps text: in a name, in a prompt, and in a streamed reply.
func leaking(t *testing.T, secrets ...string) string {
	log := create(t, sessionlog.Options{})
	s := newScribe(t, log)
	var history []string
	for i, secret := range secrets {
		if i > 0 {
			s.end(&s.wake, "")
			s.wake.Wake, s.wake.Ns = log.Journal().NextWake(), 0
			s.start(&s.wake, event.None, "")
		}
		log.Journal().Mutex().Lock()
		log.Journal().Append(event.Event{Label: event.Label{Type: event.EntityAdd, Entity: secret}, Ref: event.None}, 0)
		log.Journal().Mutex().Unlock()
		history = append(history, message(secret))
		s.turn(request(history), secret, secret, secret)
	}
	s.close()
	return log.Path()
}

func TestAForksFileHasNothingOfLaterWakes(t *testing.T) {
	old := leaking(t, "first-secret", "second-secret", "third-secret")
	Check(t, sessionlog.SetLabel(old, "label-secret"))
	fork, _ := forkAt(t, old, 2)
	file := read(t, fork.Path)
	Equal(t, bytes.Contains(file, []byte("first-secret")), true)
	for _, secret := range []string{"second-secret", "third-secret", "label-secret"} {
		if bytes.Contains(file, []byte(secret)) {
			t.Errorf("the fork's file holds %s", secret)
		}
	}
}

// waiting is a brain whose wakes last until end is closed or they are aborted, if their first message is "wait".
func waiting() (brain runtime.Brain, end chan struct{}) {
	end = make(chan struct{})
	return Brain(func(ctx context.Context, tick *runtime.Tick) error {
		tick.Stop()
		if tick.Stimuli[0].Text() == "wait" {
			select {
			case <-end:
			case <-ctx.Done():
			}
		}
		return nil
	}), end
}

func send(t *testing.T, rig *Rig, texts ...string) {
	for _, text := range texts {
		Check(t, rig.Send(t.Context(), text))
	}
}

func checkHistory(t *testing.T, fork Record, want ...string) {
	t.Helper()
	Check(t, event.Validate(fork.Events))
	var messages []string
	for _, e := range fork.Find("stimulus") {
		messages = append(messages, e.Text())
	}
	Equal(t, messages, want)
	_, trace := Open(t, fork.Path)
	if len(trace.Open()) > 0 {
		t.Errorf("the fork has left %s unfinished", trace.Open()[0].Title())
	}
}

func TestMessagesSentDuringAWakeBelongToTheNext(t *testing.T) {
	brain, end := waiting()
	rig := Start(t, brain, plainOptions)
	send(t, rig, "wait")
	rig.Await("tick:start", 1)
	send(t, rig, "early-one", "early-two")
	close(end)
	rig.Await("run:complete", 2)
	rig.Converse("later")

	// The session is still live.
	fork, messages := forkAt(t, rig.Log.Path(), 2)
	Equal(t, messages, []string{"early-one", "early-two"})
	checkHistory(t, fork, "wait")
	Equal(t, len(fork.Find("fork:withheld")), 2)
	if bytes.Contains(read(t, fork.Path), []byte("early-")) {
		t.Error("the fork's file holds a withheld message")
	}

	fork, messages = forkAt(t, rig.Log.Path(), 3)
	Equal(t, messages, []string{"later"})
	checkHistory(t, fork, "wait", "early-one", "early-two")
	rig.Converse("and on")
	Equal(t, len(rig.Stop().Find("run:complete")), 4)
}

// leaveUnheard unloads a brain while a message waits.
func leaveUnheard(t *testing.T, brain runtime.Brain) *Rig {
	rig := Start(t, brain, plainOptions)
	send(t, rig, "wait")
	rig.Await("tick:start", 1)
	send(t, rig, "unheard")
	rig.Unload()
	return rig
}

func TestAnUnheardMessageOutlastsAReload(t *testing.T) {
	brain, _ := waiting()
	rig := leaveUnheard(t, brain)
	rig.Log.Journal().Mailbox().Post("meanwhile")
	rig = StartOn(t, rig.Log, brain, plainOptions)
	rig.Await("run:complete", 1)

	fork, messages := forkAt(t, rig.Stop().Path, 2)
	Equal(t, messages, []string{"unheard", "meanwhile"})
	checkHistory(t, fork, "wait")
}

func TestAnUnheardMessageDoesNotOutlastAResume(t *testing.T) {
	brain, _ := waiting()
	rig := leaveUnheard(t, brain)
	Check(t, rig.Log.Close())
	log, err := sessionlog.Resume(t.TempDir(), rig.Log.Path(), sessionlog.Options{})
	Check(t, err)
	old := StartOn(t, log, brain, plainOptions, "new", "newer").Wait()

	fork, messages := forkAt(t, old.Path, 2)
	Equal(t, messages, []string{"new"})
	checkHistory(t, fork, "wait", "unheard")

	// A fork knows as much of its history as the session that it came from.
	fork, _ = forkAt(t, old.Path, 3)
	_, messages = forkAt(t, fork.Path, 2)
	Equal(t, messages, []string{"new"})
}

func TestAContinuousBrainIsForkedBeforeItsWake(t *testing.T) {
	heard := make(chan struct{})
	brain := Brain(func(_ context.Context, tick *runtime.Tick) error {
		if len(tick.Stimuli) > 0 && tick.Stimuli[0].Text() == "at a tick" {
			close(heard)
		}
		return nil
	})
	brain.Continuous = true
	rig := Start(t, brain, plainOptions)
	rig.Await("tick:complete", 1)
	send(t, rig, "at a tick")
	<-heard
	rig.Interrupt()
	rig.Await("run:interrupted", 1)
	send(t, rig, "go on")
	rig.Await("run:start", 2)
	old := rig.Stop()

	fork, messages := forkAt(t, old.Path, 1)
	Equal(t, messages, nil)
	Equal(t, fork.Lines(""), []string{"load:start", "load:complete", "fork"})

	fork, messages = forkAt(t, old.Path, 2)
	Equal(t, messages, []string{"go on"})
	checkHistory(t, fork, "at a tick")
}

func TestAForkDoesWithoutADamagedIndex(t *testing.T) {
	t.Parallel()
	whole := recorded(t, Ticks{Count: 300, PerWake: 100}.Events)
	for _, damage := range []string{
		"UPDATE rollups SET data = x'00' WHERE key = (SELECT max(key) FROM rollups WHERE key & 1023 = 0)",
		"DELETE FROM rollups WHERE key = (SELECT max(key) FROM rollups WHERE key & 1023 = 0)",
		"UPDATE session SET index_version = 1",
		"DROP TABLE rollups",
	} {
		path := copyOf(t, whole)
		execute(t, path, damage)
		before := read(t, path)
		forkAt(t, path, 3)
		checkUntouched(t, path, before)
	}
}

func TestAReadOnlySessionIsForked(t *testing.T) {
	path := copyOf(t, Run(t, ticking(3, quiet), plainOptions, "one", "two").Path)
	execute(t, path, "PRAGMA journal_mode = WAL")
	Check(t, errors.Join(os.Chmod(path, 0o400), os.Chmod(filepath.Dir(path), 0o500)))
	defer os.Chmod(filepath.Dir(path), 0o700)
	_, messages := forkAt(t, path, 2)
	Equal(t, messages, []string{"two"})
}

func TestAGatedSessionIsForkedOnlyWhereItIsWhole(t *testing.T) {
	t.Parallel()
	// The gate spares a tick with a warning.
	brain := ticking(400, func(ctx context.Context, tick *runtime.Tick) error {
		if tick.Stimuli[0].Text() == "notable" {
			return runtime.Emit(ctx, event.LogWarning, "look")
		}
		return nil
	})
	rig := StartOn(t, create(t, sessionlog.Options{Keep: 10}), brain, plainOptions)
	Check(t, rig.Reader.Close())
	send(t, rig, "notable")
	for wakes, text := range []string{"plain", "plain", "plain"} {
		awaitWakes(t, rig.Log.Path(), wakes+1)
		send(t, rig, text)
	}
	awaitWakes(t, rig.Log.Path(), 4)
	rig.Unload()
	Check(t, rig.Log.Close())

	fork, _ := forkAt(t, rig.Log.Path(), 2)
	checkHistory(t, fork, "notable")
	_, _, err := tryFork(t, rig.Log.Path(), 4)
	Holds(t, err, "--keep has removed ticks from before wake 4")
}

func awaitWakes(t *testing.T, path string, complete int) {
	Eventually(t, "the wake's end", func() bool {
		info, err := sessionlog.Stat(path)
		return err == nil && info.Complete == int64(complete)
	})
}

func TestAForkIsRefusedWithTheReason(t *testing.T) {
	_, _, err := tryFork(t, Store(t, t.TempDir(), ManyWakes(3)), 2)
	Holds(t, err, "cannot fork", "imported")
	_, _, err = tryFork(t, recorded(t, ManyWakes(3)), 4)
	Holds(t, err, "no wake 4, only wakes 1 to 3")
}

func TestAForkPointKnowsWhetherTheStoreWasUsed(t *testing.T) {
	uses := map[string]bool{
		`kernel:read {"from":"mcp"}`:          false,
		`kernel:read {"from":"store"}`:        true,
		`kernel:read {"from":"catalogue"}`:    true,
		`cognet:knowledge:write {"name":"a"}`: true,
		`cognet:log:info {"from":"store"}`:    false,
	}
	for line, want := range uses {
		events := collect(t, ManyWakes(2))
		typ, extra, _ := strings.Cut(line, " ")
		last := events[len(events)-1]
		use := event.Event{Label: event.Label{Type: typ}, Seq: last.Seq + 1, Ns: last.Ns, Ref: event.None, Extra: []byte(extra)}
		log, point, err := tryFork(t, recorded(t, inOrder(slices.Concat(events, []event.Event{use}))), 1)
		Check(t, errors.Join(err, log.Close()))
		if point.UsesStore != want {
			t.Errorf("after %s, UsesStore is %v", line, point.UsesStore)
		}
	}
}
