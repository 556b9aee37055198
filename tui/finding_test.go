package tui

import (
	"encoding/json"
	"iter"
	"sync/atomic"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

const differenceText = "wake 1, ask-carrier: the request differs\n@ message 1, system\n  You are a clerk.\n- Be brief.\n+ Be thorough.\nHas base.md changed?"

// rerunOfAgent is the agent's session as a rerun, whose first log is a difference. It gives the seq of that.
func rerunOfAgent(t *testing.T) (iter.Seq2[event.Event, error], int64) {
	events := []event.Event{{Label: event.Label{Type: payload.RerunType}, Ms: 1_798_000_000_000, Ref: event.None, Extra: []byte(`{"session":"case.jsonl"}`)}}
	var at int64
	for e, err := range testkit.Agent {
		testkit.Check(t, err)
		e.Seq++
		if e.Ref != event.None {
			e.Ref++
		}
		if e.Type == event.LogInfo && at == 0 {
			at = e.Seq
			e.Type = event.LogWarning
			e.Extra, err = json.Marshal(payload.Notice{Code: differenceCode, Value: differenceText})
			testkit.Check(t, err)
		}
		events = append(events, e)
	}
	return func(yield func(event.Event, error) bool) {
		for _, e := range events {
			yield(e, nil)
		}
	}, at
}

// A rerunBrain has written its session already, and comes to its finding when it is told.
type rerunBrain struct {
	path    string
	finding *atomic.Pointer[steer.Finding]
}

func (b rerunBrain) Path() string         { return b.path }
func (rerunBrain) Start()                 {}
func (b rerunBrain) State() steer.State   { return steer.State{Rerun: b.finding.Load()} }
func (rerunBrain) Do(steer.Command) error { return nil }
func (rerunBrain) Close() error           { return nil }

func driveRerun(t *testing.T) (d driver, finding *atomic.Pointer[steer.Finding], at int64) {
	events, at := rerunOfAgent(t)
	brain := rerunBrain{testkit.Store(t, t.TempDir(), events), new(atomic.Pointer[steer.Finding])}
	return startDriver(t, Config{Running: brain}, termenv.Ascii, 100, 30), brain.finding, at
}

func TestARerunGoesToItsDifferenceOnce(t *testing.T) {
	d, finding, at := driveRerun(t)
	testkit.Equal(t, d.session().selected.Wake, 4)
	finding.Store(&steer.Finding{Summary: "It differs in wake 1", Differs: true, At: at})
	d.await("ask-carrier · system")
	testkit.Holds(t, ansi.Strip(d.View()), "≠ It differs in wake 1", "- Be brief.", "+ Be thorough.")
	d.press("f1")
	testkit.Equal(t, d.session().selected.Name, "refund")
}

func TestARerunWithNoDifferenceSaysSo(t *testing.T) {
	d, finding, _ := driveRerun(t)
	finding.Store(&steer.Finding{Summary: "No difference in 4 wakes"})
	d.await("✓ No difference in 4 wakes")
	testkit.Equal(t, d.session().selected.Wake, 4)
}

func TestAPastRerunOpensOnItsDifferenceUnlessToldWhere(t *testing.T) {
	events, _ := rerunOfAgent(t)
	path := storeAs(t, t.TempDir(), "d1ff0006", 0, events)
	d := drive(t, path, termenv.TrueColor, 80, 24)
	matchGolden(t, "difference", d.View())

	d = startDriver(t, sessionAt(path, 1), termenv.Ascii, 80, 40)
	testkit.Holds(t, d.text("1"), "↻ rerun of case.jsonl")
	testkit.Equal(t, d.session().selected.Kind, event.Load)
}

func TestAForkSaysWhereItCameFrom(t *testing.T) {
	forked := changed(testkit.Agent, func(e *event.Event) {
		if e.Type == event.LogWarning {
			*e = event.Event{Label: event.Label{Type: payload.ForkType}, Seq: e.Seq, Ms: e.Ms, Ns: e.Ns, Ref: event.None}
			e.Extra = []byte(`{"session":"a9e27001","wake":5}`)
		}
	})
	dir := t.TempDir()
	d := drive(t, storeAs(t, dir, "f0440007", time.Hour, forked), termenv.Ascii, 100, 30)
	testkit.Holds(t, d.text("1"), "↻ forked from a9e27001 at wake 5")
	testkit.Holds(t, d.words("4G"), "kernel:fork forked from a9e27001 at wake 5")
	testkit.Holds(t, driveHome(t, dir, termenv.Ascii, 140, 24).text("j"), "fork of a9e27001 at wake 5 · Where is")
}
