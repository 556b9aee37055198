package tui

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

// A driver is the UI on a session, with no terminal.
type driver struct{ *app }

func drive(t testing.TB, path string, profile termenv.Profile, width, height int) driver {
	nowhere, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	testkit.Check(t, err)
	a := &app{theme: themeFor(profile), terminal: terminal{nowhere, nowhere}, width: width, height: height}
	a.session, err = a.open(path)
	testkit.Check(t, err)
	t.Cleanup(func() {
		a.session.close()
		_ = nowhere.Close()
	})
	a.View()
	return driver{a}
}

// send gives the UI a message and the results of the work that follows from it, and returns the frame.
func (d driver) send(msg tea.Msg) string {
	for msg != nil {
		_, command := d.Update(msg)
		if msg = nil; command != nil {
			msg = command()
		}
	}
	return d.View()
}

func (d driver) press(keys string) (frame string) {
	special := map[rune]tea.KeyType{'\t': tea.KeyTab, '\r': tea.KeyEnter, '\b': tea.KeyBackspace, '\x1b': tea.KeyEsc, '↓': tea.KeyPgDown, '↑': tea.KeyPgUp}
	for _, r := range keys {
		if typ, ok := special[r]; ok {
			frame = d.send(tea.KeyMsg{Type: typ})
		} else {
			frame = d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
		}
	}
	return frame
}

func (d driver) text(keys string) string { return ansi.Strip(d.press(keys)) }

// changed passes events through a function.
func changed(events iter.Seq2[event.Event, error], change func(*event.Event)) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for e, err := range events {
			change(&e)
			yield(e, err)
		}
	}
}

func TestAnyKeysAtAnySizeFillTheScreenExactly(t *testing.T) {
	wide := strings.NewReplacer("a", "猫の👨‍👩‍👧e\u0301", "b", "\x1b[2J\n\t"+strings.Repeat("long ", 40))
	sessions := []iter.Seq2[event.Event, error]{
		testkit.Random(1, 1), testkit.Ticks{}.Events, testkit.Random(2, 40),
		changed(testkit.Random(3, 5000), func(e *event.Event) { e.Phase, e.System = wide.Replace(e.Phase), wide.Replace(e.System) }),
		testkit.Ticks{Count: 400, PerWake: 150, Failed: 30, Interrupted: 200, Slow: 9}.Events,
	}
	keys := []rune("\t\t\r\b\x1b\x1b↓↑hjklhjklgGHL+-12345fFiIs/nN pr,.<>owy?a")
	for seed, events := range sessions {
		d := drive(t, testkit.Store(t, t.TempDir(), events), []termenv.Profile{termenv.TrueColor, termenv.Ascii}[seed%2], 80, 24)
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		for step := range 1200 {
			var frame string
			switch roll := random.IntN(20); {
			case roll == 0:
				frame = d.send(tea.WindowSizeMsg{Width: 1 + random.IntN(4<<random.IntN(7)), Height: 1 + random.IntN(4<<random.IntN(5))})
			case roll < 5:
				frame = d.send(tea.MouseMsg{X: random.IntN(d.width), Y: random.IntN(d.height), Button: tea.MouseButton(1 + random.IntN(7))})
			default:
				frame = d.press(string(keys[random.IntN(len(keys))]))
			}
			lines := strings.Split(frame, "\n")
			for _, line := range lines {
				if len(lines) != d.height || ansi.StringWidth(line) != d.width || strings.Contains(line, "\x1b[2J") {
					t.Fatalf("session %d, step %d: at %d×%d, %d lines and %q", seed, step, d.width, d.height, len(lines), line)
				}
			}
		}
		testkit.Check(t, d.session.trace.Err())
	}
}

func TestTheViewsShareOneSelection(t *testing.T) {
	d := drive(t, testkit.Store(t, t.TempDir(), testkit.Ticks{Count: 900, PerWake: 900, Failed: 300, Slow: 700}.Events), termenv.TrueColor, 120, 40)
	testkit.Holds(t, d.text("f4"), "cognet:system:start · event 5,999")
	testkit.Holds(t, d.text("kk1"), "speak · system · wake 1 · tick 300")
	testkit.Holds(t, d.text("2"), "all wakes", "×900", "✗")
	testkit.Holds(t, d.text("w"), "×300")
	testkit.Holds(t, d.text("w3ooooo"), "↓max")
	testkit.Holds(t, d.text("jjj\r"), "move · system · wake 2 · tick 400")
	testkit.Holds(t, d.text("/nowhere\r"), "Nothing holds “nowhere”")
	testkit.Holds(t, d.text("/score\rnN"), "score · system · wake 2 · tick 401")
}

func TestTheTableTellsHooksAndWarnsOfVaryingNames(t *testing.T) {
	events := changed(testkit.Ticks{Count: 40, PerWake: 40}.Events, func(e *event.Event) {
		if e.System == "score" {
			e.System = fmt.Sprint("score-", e.Tick)
		}
		if e.Type == "cognet:tick:complete" {
			e.Extra = []byte(`{"hookMs":0.1}`)
		}
	})
	d := drive(t, testkit.Store(t, t.TempDir(), events), termenv.TrueColor, 120, 40)
	testkit.Holds(t, d.text("3"), "41 names in think fragment the graph", "(tick hooks)", "4.00ms")
}

func TestTheFooterGivesAKeyOneMeaning(t *testing.T) {
	d := drive(t, testkit.Store(t, t.TempDir(), testkit.Ticks{Count: 9, PerWake: 3, Failed: 2, Interrupted: 5}.Events), termenv.Ascii, 300, 40)
	for _, keys := range "12345r2345" {
		frame := d.text(string(keys))
		footer := frame[strings.LastIndex(frame, "\n")+1:]
		testkit.Holds(t, footer, " / ", "ctrl+c")
		seen := map[string]bool{}
		for hint := range strings.SplitSeq(footer, " · ") {
			key := strings.Fields(hint)[0]
			if seen[key] {
				t.Errorf("%s is listed twice in %q", key, footer)
			}
			seen[key] = true
		}
	}
}

func TestASplitSequenceIsReadWhole(t *testing.T) {
	reader, writer, err := os.Pipe()
	testkit.Check(t, err)
	defer reader.Close()
	defer writer.Close()
	// The first read ends at firstRead bytes, which here is just after the Escape.
	for _, sequence := range []string{"\x1b[A", "\x1b[<64;10;10M", "\x1bOP", "猫"} {
		sent := strings.Repeat("x", firstRead-1) + sequence
		_, err = writer.WriteString(sent)
		testkit.Check(t, err)
		got := make([]byte, 256)
		n, err := wholeSequences{reader}.Read(got)
		testkit.Check(t, err)
		testkit.Equal(t, string(got[:n]), sent)
	}
}
