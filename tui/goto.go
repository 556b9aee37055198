package tui

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// goTo takes the number of a wake or a tick.
type goTo struct {
	field  field
	typing bool
}

func (g *goTo) cancel() {
	g.typing = false
	g.field.set("")
}

func (g *goTo) draw(s scene, width int) string {
	placeholder := "a wake: 9; a tick: t3, or 9.3"
	if s.continuous() {
		placeholder = "a tick: 311; a wake: w2; both: 2.311"
	}
	l := newLine(width).put(s.heading, " : ")
	return g.field.draw(l, s.theme, placeholder, true, width-32).flush(run{s.dim, "enter go · esc cancel"}).String()
}

var (
	wakeAndTick = regexp.MustCompile(`^(?:w|wake)?(\d{1,9})(?:\.|\.?t|tick)(\d{1,9})$`)
	oneNumber   = regexp.MustCompile(`^(w|wake|t|tick)?(\d{1,9})$`)
	// The screen marks thousands with commas.
	withoutGaps = strings.NewReplacer(" ", "", ",", "")
)

func (g *goTo) enter() intent {
	typed := g.field.text()
	g.field.commit()
	g.typing = false
	text := withoutGaps.Replace(strings.ToLower(typed))
	both := wakeAndTick.FindStringSubmatch(text)
	one := oneNumber.FindStringSubmatch(text)
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // nine digits fit
		return n
	}
	return lookup(func(s source) intent {
		switch {
		case text == "":
			return nil
		case both != nil:
			return s.inWake(number(both[1]), func(wake flame.Span) intent { return s.showTick(wake, number(both[2])) })
		case one == nil:
			return notice("“" + typed + "” is no wake or tick. Type w9, t3 or 9.3.")
		case strings.HasPrefix(one[1], "t") || one[1] == "" && s.continuous():
			return s.showTick(or(s.enclosing(event.Wake), s.latestRoot), number(one[2]))
		default:
			return s.inWake(number(one[2]), func(wake flame.Span) intent { return showSpan{wake} })
		}
	})
}

func (s source) inWake(number int, then func(wake flame.Span) intent) intent {
	wake, found := inside.Of(s.trace).Numbered(s.trace.Root(), number)
	if !found {
		return s.noSuch("There is no wake " + plain.Number(number))
	}
	return then(wake)
}

func (s source) showTick(wake flame.Span, number int) intent {
	if wake.Kind != event.Wake {
		return notice("There is no wake yet.")
	}
	tick, found := inside.Of(s.trace).Numbered(wake, number)
	if !found {
		return s.noSuch("There is no tick " + plain.Number(number) + " in " + title(wake))
	}
	return showSpan{tick}
}

func (s source) noSuch(text string) notice {
	if s.logged.Gated != event.None {
		text += ", or --keep has removed it"
	}
	return notice(text + ".")
}
