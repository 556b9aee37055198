package sessionlog_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

var folders = inside.Of(sessionlog.Options{})

var smallPrices = usage.Prices{"small": {Input: 0.5, Output: 2, Cached: 0.25}}

// callsPerWake is how many model calls each wake of startCalling makes.
const callsPerWake = 50

// usageOfCalls is what so many of those use.
func usageOfCalls(n int64) usage.Usage {
	tokens := usage.Tokens{Input: 10 * n, Output: 3 * n, Cached: 4 * n, Reasoning: n}
	return usage.Usage{Calls: n, Counted: n, Tokens: tokens, CostUSD: new(10 * float64(n))}
}

// startCalling runs a brain whose wakes take a few blocks each. After "quiet" it calls no model.
func startCalling(t *testing.T, log *sessionlog.Writer) *Rig {
	server := model.Serve(func(w http.ResponseWriter, _ *http.Request) {
		model.Delta(w, "yes")
		model.Send(w, `{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":10,"completion_tokens":3,`+
			`"prompt_tokens_details":{"cached_tokens":4},"completion_tokens_details":{"reasoning_tokens":1}}}`)
		model.Send(w, "[DONE]")
	})
	t.Cleanup(server.Close)
	var message string
	brain := ticking(10*callsPerWake, func(ctx context.Context, tick *runtime.Tick) error {
		if tick.Number == 1 {
			message = tick.Text()
		}
		if tick.Number%10 != 0 || message == "quiet" {
			return nil
		}
		for _, err := range engine.Stream(ctx, engine.Request{Messages: []engine.Message{{Role: "user", Content: "well?"}}}) {
			if err != nil {
				return err
			}
		}
		return nil
	})
	return StartOn(t, log, brain, runtime.Options{Model: "small", BaseURL: server.URL + "/v1"})
}

// gatedCalls returns a closed session of three wakes that have called a model, and have been thinned.
func gatedCalls(t *testing.T) string {
	log := create(t, sessionlog.Options{Keep: 5})
	rig := startCalling(t, log)
	for _, message := range []string{"a", "b", "c", "quiet"} {
		rig.Converse(message)
	}
	Check(t, errors.Join(log.Close(), rig.Reader.Close()))
	if left := callsLeft(t, log.Path()); left > callsPerWake {
		t.Fatalf("the gate has left %d calls", left)
	}
	return log.Path()
}

func callsLeft(t *testing.T, path string) int64 {
	return numberIn(t, path, "SELECT count(*) FROM events WHERE type = 'kernel:engine:complete'")
}

func listedUsage(t *testing.T, path string) usage.Usage {
	t.Helper()
	session, err := folders.StatPriced(path, smallPrices)
	Check(t, errors.Join(err, session.UsageErr))
	return *session.Usage
}

func tracedUsage(t *testing.T, path string, wake int) usage.Usage {
	t.Helper()
	reader := watch(t, path)
	trace := reader.trace(t)
	used := inside.Of(trace).Usage(wake)
	Check(t, errors.Join(trace.Err(), reader.Close()))
	return smallPrices.Apply(used)
}

// checkUsage checks a listing, which must change nothing, then a trace, and both again after any rebuild.
func checkUsage(t *testing.T, path string, want usage.Usage) {
	t.Helper()
	before := read(t, path)
	Equal(t, listedUsage(t, path), want)
	checkUntouched(t, path, before)
	Equal(t, tracedUsage(t, path, flame.AllWakes), want)
	Equal(t, listedUsage(t, path), want)
	Equal(t, tracedUsage(t, path, flame.AllWakes), want)
}

var usageDamages = map[string]string{
	"none":          "SELECT 1",
	"deleted":       damages["deleted"],
	"dropped":       damages["dropped"],
	"garbled":       damages["garbled"],
	"stale":         "UPDATE session SET index_rows = -1",
	"later":         "UPDATE session SET index_version = 99",
	"usage changed": fmt.Sprintf("UPDATE rollups SET data = x'00' WHERE key >> 58 = %d", index.Usage),
	"no models":     fmt.Sprintf("DELETE FROM rollups WHERE key >> 58 = %d", index.Models),
}

// withoutUsage turns an index into one of the version before usage.
var withoutUsage = fmt.Sprintf(`DELETE FROM rollups WHERE key >> 58 >= %[1]d; DELETE FROM thinned WHERE key >> 58 >= %[1]d;
	UPDATE session SET index_version = 1`, index.Usage)

func TestUsageOutlivesTheGateAndTheIndex(t *testing.T) {
	t.Parallel()
	whole := gatedCalls(t)
	for name, statement := range usageDamages {
		t.Run(name, func(t *testing.T) {
			path := copyOf(t, whole)
			execute(t, path, statement)
			checkUsage(t, path, usageOfCalls(3*callsPerWake))
			Equal(t, tracedUsage(t, path, 2), usageOfCalls(callsPerWake))
			Equal(t, tracedUsage(t, path, 4), usage.Usage{})
		})
	}

	t.Run("with its labels gone too", func(t *testing.T) {
		path := copyOf(t, whole)
		execute(t, path, `DELETE FROM log WHERE label IN (SELECT id FROM labels WHERE type LIKE 'kernel:engine:%');
			DELETE FROM labels WHERE type LIKE 'kernel:engine:%';`+damages["deleted"])
		Equal(t, listedUsage(t, path), usageOfCalls(3*callsPerWake))
	})

	t.Run("from before usage was kept", func(t *testing.T) {
		path := copyOf(t, whole)
		execute(t, path, withoutUsage)
		left := callsLeft(t, path)
		want := usageOfCalls(left)
		want.Calls = 3 * callsPerWake
		want.Unpriced = want.Calls - left
		if left == 0 {
			want.CostUSD = nil
		}
		checkUsage(t, path, want)
	})

	t.Run("lost", func(t *testing.T) {
		path := copyOf(t, whole)
		execute(t, path, "DELETE FROM thinned WHERE key = ?", index.Usage.Key(0, 1))
		Holds(t, visitTo(t, path).loss, "lost")
		checkUsage(t, path, tracedUsage(t, path, flame.AllWakes))
	})

	t.Run("resumed", func(t *testing.T) {
		path := copyOf(t, whole)
		execute(t, path, damages["deleted"])
		log, err := sessionlog.Resume(t.TempDir(), path, sessionlog.Options{Keep: 5})
		Check(t, err)
		rig := startCalling(t, log)
		for range 3 { // which is enough to merge the first blocks
			rig.Converse("more")
		}
		Equal(t, listedUsage(t, path), usageOfCalls(6*callsPerWake))
		Check(t, errors.Join(log.Close(), rig.Reader.Close()))
		checkUsage(t, path, usageOfCalls(6*callsPerWake))
	})
}

// longCalls has three calls that each stay open over several blocks. The first ends, the second
// is cut off by a load, and the third never ends.
func longCalls(yield func(event.Event, error) bool) {
	special := map[int64]event.Event{
		10:   {Label: event.Label{Type: "kernel:engine:start"}, Ref: event.None, Extra: []byte(`{"model":"small"}`)},
		20:   {Label: event.Label{Type: "kernel:engine:start"}, Ref: event.None, Extra: []byte(`{"model":"small"}`)},
		2100: {Label: event.Label{Type: "kernel:engine:complete"}, Ref: 10, Extra: []byte(`{"tokens":{"input":10,"output":3,"cached":4,"reasoning":1}}`)},
		3100: {Label: event.Label{Type: "cognet:load:start"}, Ref: event.None},
		3200: {Label: event.Label{Type: "kernel:engine:start"}, Ref: event.None, Extra: []byte(`{"model":"small"}`)},
	}
	for seq := range int64(5000) {
		e, isSpecial := special[seq]
		if !isSpecial {
			e = event.Event{Label: event.Label{Type: event.LogInfo}, Ref: event.None}
		}
		e.Seq, e.Ns = seq, seq
		if !yield(e, nil) {
			return
		}
	}
}

func TestACallThatCrossesBlocksCountsOnce(t *testing.T) {
	t.Parallel()
	whole := Store(t, t.TempDir(), longCalls)
	want := usageOfCalls(1)
	want.Calls, want.Unpriced = 3, 2
	for _, gate := range []string{"", "; UPDATE session SET gated_seq = 4000"} {
		for name, statement := range usageDamages {
			t.Run(name+gate, func(t *testing.T) {
				path := copyOf(t, whole)
				execute(t, path, statement+gate)
				checkUsage(t, path, want)
			})
		}
		path := copyOf(t, whole)
		execute(t, path, withoutUsage+gate)
		checkUsage(t, path, want)
	}
}

func TestASessionIsListedEvenIfItsUsageCannotBeRead(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := Store(t, dir, Agent)
	execute(t, path, "DROP TABLE log")
	sessions, unreadable, err := folders.ListPriced(dir, nil)
	Check(t, errors.Join(append(unreadable, err)...))
	Equal(t, len(sessions), 1)
	Equal(t, sessions[0].Usage, nil)
	Holds(t, sessions[0].UsageErr, filepath.Base(path))
}
