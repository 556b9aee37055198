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
//
// It never changes, since several goroutines draw with it. Its text is made for a background that
// may be black or white. Once that is known, whole frames go through recolour.
type theme struct {
	// mono means that there is no colour, so that shapes must say everything.
	mono bool

	plain, dim, bold, accent, heading, code, added, cursor, idleCursor, chip style
	// overBudget marks a slow tick, and extent the selection on the ruler. match marks what a search has found.
	overBudget, extent, match style
	// These add to another style.
	reverse, italic, struck, underline style
	// outcome colours text; states and calm paint bars.
	outcome [event.Unfinished + 1]style
	states  [event.Unfinished + 1]paint
	calm    []paint
	// shaded is states for every other depth, so that a stack of such bars stays a stack.
	shaded [event.Unfinished + 1]paint
	// change goes from much quicker to much slower.
	change [5]paint

	// inked are the styles that depend on the background.
	inked    []style
	recolour [backgrounds]*strings.Replacer
}

func colour(hex, ansi256, ansi string) lipgloss.TerminalColor {
	return lipgloss.CompleteColor{TrueColor: hex, ANSI256: ansi256, ANSI: ansi}
}

// An ink is a colour of text, with a contrast of 4.5:1 on each kind of background.
// The first of each must be no other colour's twin, or recolour would change that too.
type ink [backgrounds]lipgloss.TerminalColor

var (
	greyInk   = ink{colour("#71767e", "243", "8"), colour("#99a0ab", "247", "8"), colour("#60666f", "241", "8")}
	skyInk    = ink{colour("#2f78c6", "63", "4"), colour("#62aaf2", "75", "12"), colour("#1a62b0", "25", "4")}
	mintInk   = ink{colour("#178565", "29", "2"), colour("#3cc49b", "78", "10"), colour("#0d7054", "23", "2")}
	violetInk = ink{colour("#8f5cd0", "98", "5"), colour("#bd95f0", "141", "13"), colour("#7640bd", "91", "5")}
	redInk    = ink{colour("#dd2f3d", "131", "1"), colour("#ff7580", "210", "9"), colour("#c01c2b", "160", "1")}
	amberInk  = ink{colour("#a26a00", "130", "3"), colour("#f2a516", "214", "3"), colour("#8f5a00", "94", "3")}

	white     = colour("#f9fbfd", "231", "15")
	black     = colour("#10151c", "16", "0")
	red       = colour("#d62c3c", "160", "1")
	amber     = colour("#f2a516", "214", "3")
	grey      = colour("#666b73", "242", "8")
	highlight = colour("#cfe3ff", "189", "7")

	calmColours = []lipgloss.TerminalColor{
		colour("#2f6fb3", "25", "4"), colour("#1d7b82", "23", "6"), colour("#6559b8", "61", "5"), colour("#28789a", "26", "4"),
		colour("#2e7d64", "22", "6"), colour("#4b63c4", "62", "4"), colour("#7a55a8", "97", "5"), colour("#3b6e8f", "24", "6"),
	}
)

func newTheme(out io.Writer) *theme {
	// Told nothing, termenv takes any terminal under CI=true for a file.
	return themeFor(termenv.NewOutput(out, termenv.WithTTY(true)).EnvColorProfile())
}

func themeFor(profile termenv.Profile) *theme {
	t := themeOn(eitherBackground, profile)
	for behind := range backgrounds {
		var pairs []string
		for i, fitting := range themeOn(behind, profile).inked {
			// The 16 colours are too few to tell text from a bar's edge by, and the terminal has chosen them for its background.
			if fitting != t.inked[i] && profile != termenv.ANSI {
				pairs = append(pairs, string(t.inked[i]), string(fitting))
			}
		}
		t.recolour[behind] = strings.NewReplacer(pairs...)
	}
	return t
}

func themeOn(behind background, profile termenv.Profile) *theme {
	t := &theme{mono: profile == termenv.Ascii}
	if t.mono {
		profile = termenv.ANSI // bold and reverse are no colours, and Lip Gloss would drop them too
	}
	lipgloss.SetColorProfile(profile) // Bubbles draws through the default renderer
	t.setText(behind, profile)
	t.setBars()
	return t
}

func (t *theme) prepare(s lipgloss.Style) style {
	if t.mono {
		s = s.UnsetForeground().UnsetBackground()
	}
	on, _, _ := strings.Cut(s.Render("\x00"), "\x00")
	return style(on)
}

func (t *theme) setText(behind background, profile termenv.Profile) {
	base := lipgloss.NewStyle()
	in := func(i ink) lipgloss.Style { return base.Foreground(i[behind]) }
	inked := func(s lipgloss.Style) style {
		t.inked = append(t.inked, t.prepare(s))
		return t.prepare(s)
	}
	dim := in(greyInk)
	if profile == termenv.ANSI {
		dim = base.Faint(true)
	}
	interrupted := in(amberInk)
	if profile == termenv.ANSI || profile == termenv.ANSI256 && behind == eitherBackground {
		interrupted = base.Background(amber).Foreground(black) // they have no amber that reads on both black and white
	}

	t.dim = inked(dim)
	t.accent = inked(in(skyInk))
	t.heading = inked(in(skyInk).Bold(true))
	t.code = inked(in(violetInk))
	t.added = inked(in(mintInk))
	t.idleCursor = inked(in(skyInk).Bold(true).Underline(t.mono))
	t.overBudget = inked(in(violetInk).Underline(true))
	t.extent = inked(in(skyInk).Underline(true))
	t.outcome = [...]style{
		event.Running:     inked(in(mintInk).Bold(true)),
		event.Complete:    t.accent,
		event.Failed:      inked(in(redInk).Bold(true)),
		event.Interrupted: inked(interrupted.Bold(true)),
		event.Unfinished:  inked(in(greyInk)),
	}
	t.cursor = t.prepare(base.Background(highlight).Foreground(black).Bold(true).Reverse(t.mono))
	t.chip = t.prepare(base.Background(calmColours[0]).Foreground(white).Bold(true).Reverse(t.mono))
	t.match = t.prepare(base.Background(calmColours[6]).Foreground(white).Bold(true).Reverse(t.mono))
	t.bold = t.prepare(base.Bold(true))
	t.reverse = t.prepare(base.Reverse(true))
	t.italic = t.prepare(base.Italic(true))
	t.struck = t.prepare(base.Strikethrough(true))
	t.underline = t.prepare(base.Underline(true))
}

func (t *theme) setBars() {
	base := lipgloss.NewStyle()
	bar := func(background, text lipgloss.TerminalColor) paint {
		fill := base.Background(background).Foreground(text)
		return paint{t.prepare(fill), t.prepare(fill.Bold(true).Underline(true).Reverse(t.mono)), t.prepare(base.Foreground(background))}
	}
	calm := func(background lipgloss.TerminalColor) paint {
		p := bar(background, white)
		p.picked = t.cursor
		return p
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
		bar(colour("#087c7c", "23", "6"), white), bar(colour("#37707e", "24", "6"), white), bar(colour("#44536b", "60", "4"), white),
		bar(colour("#6f56a3", "97", "5"), white), bar(colour("#9440d6", "92", "5"), white),
	}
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
