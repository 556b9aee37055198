package tui

import (
	"flag"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

var update = flag.Bool("update", false, "write the golden frames again")

func TestMain(m *testing.M) {
	time.Local = time.UTC
	os.Exit(m.Run())
}

var styledText = regexp.MustCompile(`((?:\x1b\[[0-9;]+m)*)([^\x1b]*)(?:\x1b\[0?m)?`)

// readable gives a frame's text, then a letter for the style of each cell, then what the letters mean.
func readable(frame string) string {
	const letters = ".abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	styles := []string{""}
	var text, cells strings.Builder
	for line := range strings.SplitSeq(frame, "\n") {
		for _, match := range styledText.FindAllStringSubmatch(line, -1) {
			if !slices.Contains(styles, match[1]) {
				styles = append(styles, match[1])
			}
			letter := letters[slices.Index(styles, match[1])]
			cells.WriteString(strings.Repeat(string(letter), ansi.StringWidth(match[2])))
		}
		text.WriteString(strings.TrimRight(ansi.Strip(line), " ") + "\n")
		cells.WriteString("\n")
	}
	for i, style := range styles[1:] {
		fmt.Fprintf(&cells, "\n%c %s", letters[i+1], strings.ReplaceAll(style, "\x1b", ""))
	}
	return text.String() + "\n" + cells.String() + "\n"
}

var goldenFolder, _ = filepath.Abs("testdata")

func matchGolden(t *testing.T, name, frame string) {
	t.Helper()
	path := filepath.Join(goldenFolder, name+".txt")
	if *update {
		testkit.Check(t, os.WriteFile(path, []byte(readable(frame)), 0o644))
	}
	want, err := os.ReadFile(path)
	testkit.Check(t, err)
	testkit.Equal(t, readable(frame), string(want))
}

// storeAs makes a session whose id, size and age on screen do not vary.
func storeAs(t *testing.T, dir, id string, age time.Duration, events iter.Seq2[event.Event, error]) string {
	if age > 0 {
		began := time.Now().Add(-age).UnixMilli()
		events = changed(events, func(e *event.Event) { e.Ms = began + e.Ns/1e6 })
	}
	path := filepath.Join(dir, "sessions", id+".db")
	testkit.Check(t, os.Rename(testkit.Store(t, dir, events), path))
	testkit.Check(t, os.Truncate(path, 2<<20)) // SQLite ignores what follows its pages
	return path
}

var goldenTicks = testkit.Ticks{Count: 900, PerWake: 400, Failed: 300, Interrupted: 650, Slow: 120}

func TestSessionScreensLookAsTheyDid(t *testing.T) {
	agent := storeAs(t, t.TempDir(), "a9e27001", 0, testkit.Agent)
	ticks := storeAs(t, t.TempDir(), "71c45002", 0, goldenTicks.Events)
	support := storeAs(t, t.TempDir(), "50990003", 0, tenTurns.Events)
	ball := storeAs(t, t.TempDir(), "ba110004", 0, testkit.Bouncing(90, 60))
	for _, screen := range []struct {
		name, path, keys string
		width, height    int
		profile          termenv.Profile
	}{
		{"unfinished", agent, "1", 110, 30, termenv.TrueColor},
		{"failed", agent, "f", 110, 30, termenv.TrueColor},
		{"interrupted", agent, "i", 80, 24, termenv.ANSI256},
		{"interrupted-no-colour", agent, "i", 80, 24, termenv.Ascii},
		{"narrow", agent, "f", 50, 24, termenv.TrueColor},
		{"tiny", agent, "f", 30, 7, termenv.TrueColor},
		{"model-call", agent, "hhhjjj\t\t", 110, 30, termenv.TrueColor},
		{"turn", support, ":9\r", 110, 36, termenv.TrueColor},
		{"reader", support, toTurnNine, 80, 24, termenv.TrueColor},
		{"reader-wide", support, toTurnNine + "m", 130, 24, termenv.TrueColor},
		{"cost", support, "uu", 110, 30, termenv.TrueColor},
		{"history", ball, "5j\rjj", 80, 24, termenv.TrueColor},
		{"notes", agent, "hhhjj\t\tj", 80, 24, termenv.TrueColor},
		{"conversation", agent, "\t\t\tk", 80, 24, termenv.TrueColor},
		{"world", agent, "5j", 110, 24, termenv.TrueColor},
		{"events", agent, "f4k", 110, 30, termenv.TrueColor},
		{"events-filtered", agent, "4/order\r", 80, 24, termenv.TrueColor},
		{"search-typing", agent, "/depot", 80, 24, termenv.TrueColor},
		{"search-found", agent, "/depot\r", 80, 24, termenv.TrueColor},
		{"help", agent, "?", 80, 24, termenv.TrueColor},
		{"continuous", ticks, "1", 130, 30, termenv.TrueColor},
		{"slowest-zoomed", ticks, "s\r-", 110, 30, termenv.TrueColor},
		{"tree", ticks, "f\thhkk", 110, 30, termenv.TrueColor},
		{"strip", ticks, "\t\t\t\thhh", 110, 24, termenv.TrueColor},
		{"merged", ticks, "2jjl", 110, 24, termenv.TrueColor},
		{"table", ticks, "3wojj", 110, 30, termenv.TrueColor},
		{"replay", agent, "hhhr ,,,,,,,,,,,,,,,,,,,,,,,,........", 110, 30, termenv.TrueColor},
	} {
		t.Run(screen.name, func(t *testing.T) {
			d := drive(t, screen.path, screen.profile, screen.width, screen.height)
			matchGolden(t, screen.name, d.press(screen.keys))
		})
	}
}

func TestHomeScreensLookAsTheyDid(t *testing.T) {
	dir := t.TempDir()
	storeAs(t, dir, "a9e27001", 3*time.Hour, testkit.Agent)
	storeAs(t, dir, "71c45002", 100*time.Hour, goldenTicks.Events)
	for _, screen := range []struct{ name, dir, keys string }{
		{"home-empty", t.TempDir(), "j"},
		{"home", dir, "\tm"},
		{"home-filter", dir, "/order"},
		{"home-label", dir, "\tlrefund"},
		{"home-question", dir, "\td"},
		{"home-help", dir, "?"},
		{"compare", dir, "\tmjmjj"},
	} {
		t.Run(screen.name, func(t *testing.T) {
			d := driveHome(t, screen.dir, termenv.TrueColor, 100, 24)
			matchGolden(t, screen.name, d.press(screen.keys))
		})
	}
}

// The snapshot of a paused replay stands in for that of a live wake, whose times would vary.
func TestALiveScreenLooksAsItDid(t *testing.T) {
	d := drive(t, storeAs(t, t.TempDir(), "a9e27001", 0, testkit.Agent), termenv.TrueColor, 110, 30)
	s := d.session()
	s.runsHere = true
	d.press("hhhr " + strings.Repeat(",", 24) + "......\t\t\t\t\tAnd 1043?")
	s.replay = replay{}
	s.info.Status = sessionlog.Live
	s.logged.Live = true
	s.body = s.drawBody()
	matchGolden(t, "live", d.View())
}
