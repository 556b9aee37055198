package tui

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"testing"

	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// parrot says what it is told, but for "hang", which waits for an abort.
var parrot = testkit.Brain(func(ctx context.Context, tick *runtime.Tick) error {
	tick.Stop()
	if tick.Text() == "hang" {
		<-ctx.Done()
		return ctx.Err()
	}
	return runtime.Say(ctx, "heard "+tick.Text())
})

// A watchedBrain tells when it is started and closed.
type watchedBrain struct {
	rigBrain
	name  string
	steps chan<- string
}

func (b watchedBrain) Start() { b.steps <- "start " + b.name }

func (b watchedBrain) Close() error {
	b.steps <- "close " + b.name
	return nil
}

// A forkingLauncher's forks are new sessions of the parrot, whose messages name the wake.
type forkingLauncher struct {
	twoBrains
	t       *testing.T
	steps   chan string
	refusal error
}

func newForkingLauncher(t *testing.T) forkingLauncher {
	return forkingLauncher{t: t, steps: make(chan string, 16)}
}

func (l forkingLauncher) brain(name string) watchedBrain {
	return watchedBrain{rigBrain{testkit.Start(l.t, parrot, runtime.Options{})}, name, l.steps}
}

func (l forkingLauncher) Fork(_ string, wake int) (steer.Brain, []string, error) {
	l.steps <- "fork"
	if l.refusal != nil {
		return nil, nil, l.refusal
	}
	return l.brain("new"), []string{fmt.Sprint("message of wake ", wake)}, nil
}

func (l forkingLauncher) stepsSoFar() (steps []string) {
	for len(l.steps) > 0 {
		steps = append(steps, <-l.steps)
	}
	return steps
}

// drivePast opens ten turns that a brain here has run.
func (l forkingLauncher) drivePast() driver {
	d := startDriver(l.t, Config{Launcher: l, Session: storeAsRun(l.t, tenTurns.Events)}, termenv.Ascii, 100, 30)
	testkit.Check(l.t, d.err)
	return d
}

// driveAwake shows a brain in the middle of its first wake.
func (l forkingLauncher) driveAwake() driver {
	d := startDriver(l.t, Config{Launcher: l, Running: l.brain("old")}, termenv.Ascii, 100, 30)
	d.await("ready")
	d.press("hang\r\t")
	d.await("wake 1 ▶ running")
	return d
}

func TestRForksAtTheSelectedWakeAndGoesBackToIt(t *testing.T) {
	d := newForkingLauncher(t).drivePast()
	testkit.Holds(t, d.text(":4\r"), "R run again")
	testkit.Holds(t, d.text("R!"), "❯ message of wake 4!")
	d.press("\r")
	d.await("heard message of wake 4!")
	d.press("\tq")
	testkit.Equal(t, len(d.stack), 1)
	testkit.Equal(t, d.session().selected.Wake, 4)
}

func TestRForksFromAModelCallAndKeysWaitForTheFork(t *testing.T) {
	d := newForkingLauncher(t).drivePast()
	testkit.Holds(t, d.text(toTurnNine), "R run again from here")
	d.typeAhead("Rq")
	testkit.Holds(t, d.View(), "Forking at wake 9…")
	d.await("❯ message of wake 9q")
}

func TestAForkTakesThePlaceOfABrainThatRunsHere(t *testing.T) {
	launcher := newForkingLauncher(t)
	d := launcher.driveAwake()
	testkit.Holds(t, d.text("R"), "Stop the running wake and fork at wake 1?")
	testkit.Holds(t, d.text("n"), "wake 1 ▶ running")
	testkit.Holds(t, d.text("Ry"), "❯ message of wake 1")
	testkit.Equal(t, launcher.stepsSoFar(), []string{"start old", "fork", "close old", "start new"})
	testkit.Equal(t, len(d.stack), 1)
}

func TestAForkThatFailsLeavesTheBrainRunning(t *testing.T) {
	launcher := newForkingLauncher(t)
	launcher.refusal = errors.New("cannot fork: the disk is full")
	d := launcher.driveAwake()
	testkit.Holds(t, d.text("Ry"), "the disk is full", "wake 1 ▶ running")
	testkit.Equal(t, launcher.stepsSoFar(), []string{"start old", "fork"})
}

func TestRSaysWhyItCannotFork(t *testing.T) {
	testkit.Holds(t, driveTenTurns(t, 100, 30).text("R"), "An imported session has no brain here")
	testkit.Holds(t, newForkingLauncher(t).drivePast().text("\tgR"), "Select a wake to run again.")
	testkit.Holds(t, drive(t, storeAsRun(t, tenTurns.Events), termenv.Ascii, 100, 30).text("R"), "this program runs no brains")
}

// storeAsRun makes a session that passes for one that a brain here has written.
func storeAsRun(t *testing.T, events iter.Seq2[event.Event, error]) string {
	path := testkit.Store(t, t.TempDir(), events)
	db, err := sql.Open("sqlite3", path)
	testkit.Check(t, err)
	defer db.Close()
	_, err = db.Exec("UPDATE session SET status = ?", string(sessionlog.Closed))
	testkit.Check(t, err)
	return path
}
