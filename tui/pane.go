package tui

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// newViews lists the panes that can take the main place, in the order of their tabs. The
// first is where a span is opened from the others.
func newViews() []view {
	return []view{
		new(timeline),
		new(merged),
		new(table),
		new(eventList),
		new(worldView),
	}
}

// A pane is one region of the session screen.
//
// It is drawn only after its reading has been delivered, for the same scene and width. What
// it is asked to do, it does to its own state; for anything more it returns an intent.
type pane interface {
	// reading returns nil if the scene is all that the pane needs.
	reading() reading
	draw(s scene, width, height int) []string
	move(s scene, m motion) intent
	// x and y count from the pane's corner.
	click(s scene, x, y int) intent
}

// A reading is a pane's part of a query. It runs on the trace's goroutine, and returns
// what hands its answer to the pane, on the UI's, and how many rows the pane needs for that.
type reading func(s source, width, height int) (deliver func(), rows int)

// newReading makes a reading. read must hold copies of what it needs of the pane, as a method
// with a value receiver does, and return nothing that it will change later.
func newReading[T any](read func(s source, width, height int) T, take func(T)) reading {
	return func(s source, width, height int) (func(), int) {
		answer := read(s, width, height)
		rows := allRows
		measured, isSized := any(answer).(sized)
		if isSized {
			rows = max(measured.rowsNeeded(), 1)
		}
		return func() { take(answer) }, rows
	}
}

// A view is a pane that can take the main place.
type view interface {
	pane
	traits() viewTraits
	// key is given the keys among its traits.
	key(s scene, pressed tea.KeyMsg) intent
	// hints are for the footer: pairs of a key and what it does.
	hints(s scene) []string
	// note says in a few words what it is showing.
	note(s scene) string
	// describe returns the details of what its own cursor is on, or nil for those of the selected span.
	describe() description
}

type viewTraits struct {
	name string
	keys []key.Binding
	// withTree leaves room for the tree and the conversation.
	withTree bool
	// totals means that it shows no single spans, so that a jump to one leaves it.
	totals bool
	// ownDetails means that describe is never nil, which saves reading those of the span.
	ownDetails bool
}

// simpleView has the methods that a view may have no use for.
type simpleView struct{}

func (simpleView) key(scene, tea.KeyMsg) intent { return nil }
func (simpleView) hints(scene) []string         { return nil }
func (simpleView) describe() description        { return nil }

// A description gives details, and holds copies of what it needs. It passes each event
// through whole, which puts back the rest of a large payload when the details are copied.
type description func(s scene, whole func(event.Event) event.Event) []paragraph

// What a pane may also be.
type (
	// A zoomer zooms out on Escape.
	zoomer interface {
		zoomed() bool
		unzoom()
	}
	// A wheelTurner has its own use for the wheel.
	wheelTurner interface {
		turnWheel(s scene, m motion, x int) intent
	}
	// A follower is told when the screen goes back to following, whether it is showing or not.
	follower interface{ follow() }
	// A revealer is told in the same way of a jump to a span, which may be too small to see.
	revealer interface{ reveal() }
	// A foreseer's keys go far. While it has the focus, what they would select is read ahead.
	foreseer interface {
		likelyNext(s scene) []func(source) flame.Span
	}
	// A filterer takes what is typed after "/", in place of the search.
	filterer interface {
		filterText() string
		setFilter(text string)
	}
	// A fetcher's rows may lie far apart in the log.
	fetcher interface {
		// fetch returns what would find the next, or nil.
		fetch(s scene) logSearch
	}
	// A pointer has a cursor of its own, which can be put on an event.
	pointer interface{ pointAt(there arrival) }
	// A totalPicker's cursor is on the total of a name, or on nil.
	totalPicker interface{ current() *flame.Total }
	// A weigher has another view stand in for it while tokens or cost are weighed.
	weigher interface{ weighed() view }
)

// The intents that a session carries out.
type (
	// pick ends following, and selects a span unless that is nothing.
	pick struct{ span flame.Span }
	// jumpTo selects a span that may be anywhere.
	jumpTo struct{ span flame.Span }
	// showSpan is jumpTo in a view that has single spans.
	showSpan struct{ span flame.Span }
	// openSpan is jumpTo in the first view.
	openSpan struct{ span flame.Span }
	// order gives the brain a command.
	order struct{ command steer.Command }
	// several are carried out in order. None of them may be for the app.
	several []intent
	// A lookup runs on the trace's goroutine, for the scene on screen. Keys wait for its answer.
	lookup func(s source) intent
	// A logSearch runs on the search's goroutine and connection. Nothing waits for it.
	logSearch func(log *sessionlog.Reader) result
)

func (pick) isIntent()      {}
func (jumpTo) isIntent()    {}
func (showSpan) isIntent()  {}
func (openSpan) isIntent()  {}
func (order) isIntent()     {}
func (several) isIntent()   {}
func (lookup) isIntent()    {}
func (logSearch) isIntent() {}
func (result) isIntent()    {}

// pickFound picks what find returns.
func pickFound(find func(s source) flame.Span) lookup {
	return func(s source) intent { return pick{find(s)} }
}

// pickIfFound is pickFound for a click, which changes nothing if it misses.
func pickIfFound(find func(s source) flame.Span) lookup {
	return func(s source) intent {
		span := find(s)
		if !exists(span) {
			return nil
		}
		return pick{span}
	}
}
