package tui

import (
	"database/sql"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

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
		tenTurns.Events, testkit.Agent, testkit.Bouncing(50, 7),
	}
	for seed, events := range sessions {
		d := drive(t, testkit.Store(t, t.TempDir(), events), []termenv.Profile{termenv.TrueColor, termenv.Ascii}[seed%2], 80, 24)
		d.mash(t, seed, 1200)
		testkit.Check(t, d.session().unreadable)
	}
}

// mash presses keys, clicks and resizes at random, and wants each frame to fill the screen exactly.
func (d driver) mash(t *testing.T, seed, steps int) {
	keys := []rune("\t\t\r\b\x1b\x1b↓↑hjklhjklgGHL+-12345fFiIs/nN pbrR,.<>owy?ammMdzu:")
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	for step := range steps {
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
}

// jumbled is a continuous brain's session in which any span may be anywhere, or lack its start or its end.
func jumbled(seed int) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		random := rand.New(rand.NewPCG(uint64(seed), 3))
		load := `{"mode":"continuous","hz":` + []string{"125", "1e-300", "1e300", "0"}[seed%4] + `}`
		yield(event.Event{Label: event.Label{Type: "cognet:load:start"}, Ref: event.None, Extra: []byte(load)}, nil)
		yield(event.Event{Label: event.Label{Type: "cognet:load:complete"}, Seq: 1}, nil)
		var ns int64
		for seq := int64(2); seq < int64(4+seed); seq++ {
			kind := []event.Kind{event.Tick, event.Tick, event.Tick, event.Phase, event.Wake}[random.IntN(4+seed%2)]
			ns += random.Int64N(3) << random.IntN(30)
			yield(event.Event{
				Label: event.Label{Type: kind.Type(event.Outcome(random.IntN(7) % 4))},
				Seq:   seq, Ns: ns, Ref: max(seq-1-random.Int64N(6), event.None), Wake: random.IntN(3), Tick: random.IntN(3),
			}, nil)
		}
	}
}

func TestSpansOutOfTheirPlacesAreDrawn(t *testing.T) {
	for seed := range 40 {
		d := drive(t, testkit.Store(t, t.TempDir(), jumbled(seed)), termenv.TrueColor, 120, 30)
		d.mash(t, seed, 100)
		testkit.Check(t, d.session().unreadable)
	}
}

func TestATickWithNoWakeGetsAPanel(t *testing.T) {
	events := changed(testkit.Ticks{Count: 3, PerWake: 3}.Events, func(e *event.Event) {
		e.Wake = 0
		if strings.HasPrefix(e.Type, "kernel:run") {
			e.Type = "cognet:no-wake"
		}
	})
	d := drive(t, testkit.Store(t, t.TempDir(), events), termenv.TrueColor, 120, 30)
	testkit.Holds(t, d.text("s"), "waits left out", "tick 2", "sense")
}

func TestADamagedRollupChangesNothingOnScreen(t *testing.T) {
	const tour = "f23\r1gs5"
	whole := storeAs(t, t.TempDir(), "damaged", 0, testkit.Ticks{Count: 450, PerWake: 150, Failed: 30}.Events)
	file, err := os.ReadFile(whole)
	testkit.Check(t, err)
	frames := func(path string) (frames []string) {
		d := drive(t, path, termenv.Ascii, 120, 30)
		for _, key := range tour {
			_, belowHeader, _ := strings.Cut(d.text(string(key)), "\n") // which has the file's size
			frames = append(frames, belowHeader)
		}
		return frames
	}
	want := frames(whole)
	for seed := range 20 {
		path := filepath.Join(t.TempDir(), "damaged.db")
		testkit.Check(t, os.WriteFile(path, file, 0o600))
		damageARollup(t, path, rand.New(rand.NewPCG(uint64(seed), 4)))
		testkit.Equal(t, frames(path), want)
	}
}

func damageARollup(t *testing.T, path string, random *rand.Rand) {
	db, err := sql.Open("sqlite3", path)
	testkit.Check(t, err)
	defer db.Close()
	var key int64
	var data []byte
	const anyRollup = "SELECT key, data FROM rollups LIMIT 1 OFFSET ? % (SELECT count(*) FROM rollups)"
	testkit.Check(t, db.QueryRow(anyRollup, random.IntN(1000)).Scan(&key, &data))
	_, err = db.Exec("UPDATE rollups SET data = ? WHERE key = ?", testkit.WithANumberChanged(random, data), key)
	testkit.Check(t, err)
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
		n, err := wholeSequences{File: reader}.Read(got)
		testkit.Check(t, err)
		testkit.Equal(t, string(got[:n]), sent)
	}
}

func TestCodeThatWasInterruptedIsNotShownAsFailed(t *testing.T) {
	path := testkit.Store(t, t.TempDir(), func(yield func(event.Event, error) bool) {
		result := `{"for":"1","ok":false,"content":"","error":{"kind":"interrupt","message":"stopped"}}`
		yield(event.Event{Label: event.Label{Type: event.ActionResult}, Ref: event.None, Extra: []byte(result)}, nil)
	})
	testkit.Holds(t, drive(t, path, termenv.Ascii, 80, 24).text("1"), "■ result")
}
