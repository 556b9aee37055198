package tui

import (
	"hash/fnv"
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/runtime/event"
)

// A style is the escape sequence that turns it on. Lip Gloss works these out once:
// styling each run through it would cost a frame several milliseconds.
type style string

// A paint is the look of a bar. It sets both colours, so it reads on any background.
type paint struct {
	fill, picked style
	// ink draws in the bar's colour on the terminal's background.
	ink style
}

// A theme is every colour in the UI. Only failure is red, and only interruption amber.
type theme struct {
	// mono means that there is no colour, so that shapes must say everything.
	mono bool

	plain, dim, bold, accent, heading, code, added, cursor, idleCursor, chip style
	// overBudget marks a slow tick, and extent the selection on the ruler. reverse adds to another style.
	overBudget, extent, reverse style
	// outcome colours text; states and calm paint bars.
	outcome [event.Unfinished + 1]style
	states  [event.Unfinished + 1]paint
	calm    []paint
	// shaded is states for every other depth, so that a stack of such bars stays a stack.
	shaded [event.Unfinished + 1]paint
	// change goes from much quicker to much slower.
	change [5]paint
}

func colour(hex, ansi256, ansi string) lipgloss.TerminalColor {
	return lipgloss.CompleteColor{TrueColor: hex, ANSI256: ansi256, ANSI: ansi}
}

var (
	white  = colour("#f4f7fb", "231", "15")
	black  = colour("#10151c", "16", "0")
	red    = colour("#d92f3f", "160", "1")
	amber  = colour("#f2a516", "214", "3")
	grey   = colour("#666b73", "242", "8")
	sky    = colour("#3d8fe0", "32", "4")
	mint   = colour("#1fa37d", "36", "2")
	violet = colour("#a06ee1", "135", "5")
	// Amber text is darker than amber bars, or a light background would swallow it.
	amberText = colour("#cf8600", "172", "3")
	redText   = colour("#e8434f", "196", "1")
	highlight = colour("#cfe3ff", "189", "7")

	calmColours = []lipgloss.TerminalColor{
		colour("#2f6fb3", "25", "4"), colour("#1f7f86", "30", "6"), colour("#6559b8", "61", "5"), colour("#2b7d9f", "31", "4"),
		colour("#2e7d64", "29", "6"), colour("#4b63c4", "62", "4"), colour("#7a55a8", "97", "5"), colour("#3b6e8f", "24", "6"),
	}
)

func newTheme(out io.Writer) *theme {
	// Told nothing, termenv takes any terminal under CI=true for a file.
	return themeFor(termenv.NewOutput(out, termenv.WithTTY(true)).EnvColorProfile())
}

func themeFor(profile termenv.Profile) *theme {
	t := &theme{mono: profile == termenv.Ascii}
	if t.mono {
		profile = termenv.ANSI // bold and reverse are no colours, and Lip Gloss would drop them too
	}
	lipgloss.SetColorProfile(profile) // Bubbles draws through the default renderer
	base := lipgloss.NewStyle()
	prepare := func(s lipgloss.Style) style {
		if t.mono {
			s = s.UnsetForeground().UnsetBackground()
		}
		on, _, _ := strings.Cut(s.Render("\x00"), "\x00")
		return style(on)
	}
	bar := func(background, text lipgloss.TerminalColor) paint {
		fill := base.Background(background).Foreground(text)
		return paint{prepare(fill), prepare(fill.Bold(true).Underline(true).Reverse(t.mono)), prepare(base.Foreground(background))}
	}
	picked := prepare(base.Background(highlight).Foreground(black).Bold(true).Reverse(t.mono))
	calm := func(background lipgloss.TerminalColor) paint {
		p := bar(background, white)
		p.picked = picked
		return p
	}

	t.dim, t.bold = prepare(base.Faint(true)), prepare(base.Bold(true))
	t.accent, t.heading = prepare(base.Foreground(sky)), prepare(base.Foreground(sky).Bold(true))
	t.code = prepare(base.Foreground(violet))
	t.added = prepare(base.Foreground(mint))
	t.cursor = picked
	t.idleCursor = prepare(base.Bold(true).Foreground(sky).Underline(t.mono))
	t.chip = prepare(base.Background(calmColours[0]).Foreground(white).Bold(true).Reverse(t.mono))
	t.overBudget = prepare(base.Foreground(violet).Underline(true))
	t.extent, t.reverse = prepare(base.Foreground(sky).Underline(true)), prepare(base.Reverse(true))
	t.outcome = [...]style{
		event.Running: prepare(base.Foreground(mint).Bold(true)), event.Complete: t.accent,
		event.Failed: prepare(base.Foreground(redText).Bold(true)), event.Interrupted: prepare(base.Foreground(amberText).Bold(true)),
		event.Unfinished: prepare(base.Foreground(colour("#8b919a", "245", "8"))),
	}
	t.shaded = [...]paint{
		event.Running: bar(colour("#7fe3c3", "122", "14"), black), event.Failed: bar(colour("#bd2433", "124", "1"), white),
		event.Interrupted: bar(colour("#e0920a", "172", "3"), black), event.Unfinished: bar(colour("#565b63", "240", "8"), white),
	}
	t.states = [...]paint{
		event.Running:  bar(colour("#4fd6a8", "79", "10"), black),
		event.Complete: calm(colour("#44536b", "60", "4")), // wakes and ticks, which only frame the rest
		event.Failed:   bar(red, white), event.Interrupted: bar(amber, black), event.Unfinished: bar(grey, white),
	}
	for _, c := range calmColours {
		t.calm = append(t.calm, calm(c))
	}
	t.change = [...]paint{
		bar(colour("#0c8a8a", "30", "6"), white), bar(colour("#37707e", "66", "6"), white), bar(colour("#44536b", "60", "4"), white),
		bar(colour("#6f56a3", "97", "5"), white), bar(colour("#9440d6", "92", "5"), white),
	}
	return t
}

// named returns the calm paint of a name, which is the same in every session.
func (t *theme) named(kind event.Kind, name string) paint {
	switch kind {
	case event.Wake, event.Load, event.Unload:
		return t.states[event.Complete]
	case event.Tick:
		return t.calm[len(t.calm)-1]
	default:
		hash := fnv.New32a()
		_, _ = io.WriteString(hash, name)
		return t.calm[hash.Sum32()%uint32(len(t.calm)-1)]
	}
}

// pointer is the style of the selected row of a list.
func (t *theme) pointer(focused bool) style {
	if focused {
		return t.cursor
	}
	return t.idleCursor
}
