package tui

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/sessionlog"
)

// A rigBrain is a real brain that the UI steers. It refuses the message "refused".
type rigBrain struct{ *testkit.Rig }

func (b rigBrain) Path() string     { return b.Log.Path() }
func (rigBrain) Start()             {}
func (rigBrain) State() steer.State { return steer.State{MayLoad: true} }
func (rigBrain) Close() error       { return nil }

func (b rigBrain) Do(command steer.Command) error {
	if command == (steer.Send{Text: "refused"}) {
		return errors.New("no room")
	}
	return inside.Of(b.Host).Do(command)
}

// driveLive shows a brain whose wakes wait for an abort, and tell of it.
func driveLive(t *testing.T) (d driver, aborted <-chan struct{}) {
	aborts := make(chan struct{}, 8)
	rig := testkit.Start(t, testkit.Once(func(ctx context.Context) error {
		<-ctx.Done()
		aborts <- struct{}{}
		return ctx.Err()
	}), runtime.Options{})
	d = startDriver(t, Config{Running: rigBrain{rig}}, termenv.Ascii, 100, 30)
	d.await("ready")
	return d, aborts
}

// await takes results until the frame holds a text.
func (d driver) await(text string) {
	for !strings.Contains(ansi.Strip(d.View()), text) {
		d.Update(<-d.results)
	}
}

// awaitSignal takes results until a channel gives something.
func (d driver) awaitSignal(signal <-chan struct{}) {
	for {
		select {
		case msg := <-d.results:
			d.Update(msg)
		case <-signal:
			return
		}
	}
}

// typeAhead presses keys without waiting for their frames.
func (d driver) typeAhead(keys string) {
	for _, r := range keys {
		d.Update(keyOf(r))
	}
}

// stall keeps a worker busy until the function that it returns is called.
func stall[T any](t *testing.T, w *worker[T]) (release func()) {
	ctx, release := context.WithCancel(t.Context())
	w.submit(func(T) result {
		<-ctx.Done()
		return nil
	})
	return release
}

var ioTypes = regexp.MustCompile(`sessionlog\.(Reader|Writer)$|flame\.Trace$|tui\.(traceOwner|outside|twoBrains|rigBrain)$`)

// findIO returns the way from a value to anything that can do I/O, or "".
func findIO(v reflect.Value, seen map[uintptr]bool) string {
	if !v.IsValid() {
		return ""
	}
	if ioTypes.MatchString(v.Type().String()) {
		return v.Type().String()
	}
	var inner []reflect.Value
	switch v.Kind() {
	case reflect.Pointer:
		if !seen[v.Pointer()] && !strings.Contains(v.Type().String(), "context.") {
			seen[v.Pointer()] = true
			inner = append(inner, v.Elem())
		}
	case reflect.Interface:
		inner = append(inner, v.Elem())
	case reflect.Struct:
		for name, field := range v.Fields() {
			if name.Name != "jobs" { // which another goroutine takes
				inner = append(inner, field)
			}
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, element := range v.Seq2() {
			inner = append(inner, element)
		}
	}
	for _, value := range inner {
		way := findIO(value, seen)
		if way != "" {
			return v.Type().String() + " → " + way
		}
	}
	return ""
}

func TestUpdateAndViewHoldNothingThatReadsOrSteers(t *testing.T) {
	dir := t.TempDir()
	testkit.Store(t, dir, testkit.Agent)
	past := driveHome(t, dir, termenv.Ascii, 100, 30)
	testkit.Holds(t, past.text("\t\r/order\r2354/order\r1"), "Timeline", "Conversation")
	live, _ := driveLive(t)
	for _, d := range []driver{past, live} {
		testkit.Equal(t, findIO(reflect.ValueOf(d.app), map[uintptr]bool{}), "")
	}
}

func TestTypingAndEscapeDoNotWaitForTheTrace(t *testing.T) {
	d, aborted := driveLive(t)
	d.press("go\r")
	d.await("wake 1 ▶ running")
	release := stall(t, d.session().reads)

	d.typeAhead("\rnext")
	testkit.Holds(t, ansi.Strip(d.View()), "❯ next", "wake 1 ▶ running")
	d.typeAhead("↑↑\x1b")
	d.awaitSignal(aborted)
	testkit.Equal(t, len(d.held), 2)

	release()
	d.await("wake 1 ■ interrupted")
}

func TestEscapeDoesNotPassAKeyThatGivesItAnotherMeaning(t *testing.T) {
	d, aborted := driveLive(t)
	d.press("go\r\t")
	d.await("wake 1 ▶ running")
	release := stall(t, d.session().reads)
	d.typeAhead("k/\x1b")
	release()
	testkit.Holds(t, d.text("?"), "Keys")
	testkit.Holds(t, d.text("?"), "wake 1 ▶ running", "esc interrupt")
	testkit.Equal(t, len(aborted), 0)
}

func TestKeysTypedAheadActOnWhatEachBeforeShowed(t *testing.T) {
	const keys = "f4kk1\tjjl3oo\r"
	path := testkit.Store(t, t.TempDir(), goldenTicks.Events)
	patient := drive(t, path, termenv.Ascii, 100, 30)
	hasty := drive(t, path, termenv.Ascii, 100, 30)
	release := stall(t, hasty.session().reads)
	hasty.typeAhead(keys)
	release()
	testkit.Equal(t, hasty.text("h"), patient.text(keys+"h"))
}

func TestATerminalWithNoSizeGetsAFrameOnceItHasOne(t *testing.T) {
	d := drive(t, testkit.Store(t, t.TempDir(), testkit.Agent), termenv.Ascii, 0, 0)
	testkit.Equal(t, d.text("f2345\t\tj1"), "")
	testkit.Holds(t, d.send(tea.WindowSizeMsg{Width: 100, Height: 30}), "Timeline", "NO_REFUND")
}

func TestAStaleAnswerIsDropped(t *testing.T) {
	d := drive(t, testkit.Store(t, t.TempDir(), testkit.Agent), termenv.Ascii, 100, 30)
	d.Update(tea.WindowSizeMsg{Width: 60, Height: 20})
	var stale finished
	for stale.result == nil {
		stale = (<-d.results).(finished)
	}
	latest := d.send(tea.WindowSizeMsg{Width: 90, Height: 25})
	d.Update(stale)
	testkit.Equal(t, d.session().layout.width, 90)
	testkit.Equal(t, d.View(), latest)
}

func TestASearchShowsProgressAndHoldsUpNoKey(t *testing.T) {
	d := drive(t, testkit.Store(t, t.TempDir(), testkit.Agent), termenv.Ascii, 100, 30)
	release := stall(t, d.session().searches)
	d.press("hhh/depot")
	d.pressWithoutSearch('\r')
	testkit.Holds(t, ansi.Strip(d.pressWithoutSearch('f')), "depot  searching ", "NO_REFUND")
	d.pressWithoutSearch('\x1b')

	ended := make(chan struct{})
	d.session().searches.submit(func(*sessionlog.Reader) result { return doing(func() { close(ended) }) })
	release()
	d.awaitSignal(ended)
	d.press("1")
	testkit.Equal(t, d.session().selected.Name, "refund")
}

func TestAMessageThatIsNotSentGoesBackIntoTheInput(t *testing.T) {
	d, _ := driveLive(t)
	testkit.Holds(t, d.text("refused\r"), "❯ refused", "Not sent: no room")
}

// childCount is all that a further view takes, but for its line in newViews.
type childCount struct {
	simpleView
	count int
}

func (*childCount) traits() viewTraits           { return viewTraits{name: "Children"} }
func (*childCount) note(scene) string            { return "" }
func (*childCount) click(scene, int, int) intent { return nil }
func (*childCount) move(s scene, _ motion) intent {
	return pick{s.lineage[0]}
}

func (c *childCount) reading() reading {
	count := func(s source, _, _ int) int { return len(s.trace.Children(s.selected, s.selected.Seq, false, 99)) }
	return newReading(count, func(n int) { c.count = n })
}

func (c *childCount) draw(s scene, width, _ int) []string {
	return s.hint(fmt.Sprint(title(s.selected), " has ", c.count), width)
}

func TestAFurtherViewGetsItsTabKeyAndHelp(t *testing.T) {
	d := drive(t, testkit.Store(t, t.TempDir(), testkit.Agent), termenv.Ascii, 100, 30)
	d.session().views = append(d.session().views, new(childCount))
	testkit.Holds(t, d.text("f6"), "6 Children", "refund has 0")
	testkit.Holds(t, d.text("k"), "wake 2 has 1")
	testkit.Holds(t, d.text("?"), "1 2 3 4 5 6", "the six views")
}

func TestReadingAheadChangesNothingThatIsShown(t *testing.T) {
	path := testkit.Store(t, t.TempDir(), goldenTicks.Events)
	hasty := drive(t, path, termenv.Ascii, 100, 30)
	patient := drive(t, path, termenv.Ascii, 100, 30)
	for _, key := range stripTour {
		idle := make(chan struct{})
		patient.session().reads.submit(func(*traceOwner) result { return doing(func() { close(idle) }) })
		patient.awaitSignal(idle)
		testkit.Equal(t, patient.text(string(key)), hasty.text(string(key)))
	}
}
