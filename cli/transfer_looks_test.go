package cli_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	. "github.com/brainflame/brainflame/internal/testkit"
)

// faintTexts lists the texts whose contrast with what is behind them is under 4.5:1, by WCAG's formula.
// A bar's pattern only adds to its contrast, so the plain colour is the worst case.
const faintTexts = `(() => {
	const luminance = colour => {
		const linear = value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4
		const [red, green, blue] = colour.match(/[\d.]+/g).map(value => linear(value / 255))
		return 0.2126 * red + 0.7152 * green + 0.0722 * blue
	}
	const behind = element => {
		const colour = getComputedStyle(element).backgroundColor
		return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour
	}
	const faint = new Set()
	for (const element of document.querySelectorAll("body :not(script)")) {
		const hasText = [...element.childNodes].some(node => node instanceof Text && node.data.trim())
		if (!hasText) continue
		const pair = [getComputedStyle(element).color, behind(element)]
		const [darker, lighter] = pair.map(luminance).sort((a, b) => a - b)
		if ((lighter + 0.05) / (darker + 0.05) < 4.5) faint.add(element.className + ": " + pair.join(" on "))
	}
	return [...faint]
})()`

// everyKindOfBar adds those that a session may happen to lack.
const everyKindOfBar = `[0, 1, 2, 3, 4, 5, 6, 7, 8].map(n => "hue-" + n).concat("running", "denied").map(kind => {
	const bar = document.body.appendChild(document.createElement("div"))
	bar.className = "bar " + kind
	bar.textContent = kind
}).length`

func TestThePageIsLegibleInLightAndDark(t *testing.T) {
	u := newUser(t)
	b := newBrowser(t)
	u.runShop(0)
	sessions := []string{u.sessions()[0].ID, Store(t, u.data(), Agent), Store(t, u.data(), Support{Turns: 3, Wrong: 2}.Events)}
	backgrounds := map[string]bool{}
	for _, session := range sessions {
		b.open(u, session)
		b.unfold()
		evaluate[int](b, everyKindOfBar)
		for _, scheme := range []string{"light", "dark"} {
			b.prefer(scheme)
			faint := evaluate[[]string](b, faintTexts)
			if len(faint) > 0 {
				t.Errorf("in the %s scheme these are too faint:\n%s", scheme, strings.Join(faint, "\n"))
			}
			backgrounds[evaluate[string](b, `getComputedStyle(document.body).backgroundColor`)] = true
		}
	}
	if len(backgrounds) != 2 {
		t.Errorf("each scheme should have its own background, and there are %v", backgrounds)
	}
}

func TestThePageFitsAPhone(t *testing.T) {
	const width = 320
	u := newUser(t)
	b := newBrowser(t)
	b.resize(width, 640)
	u.runShop(0)
	for _, session := range []string{u.sessions()[0].ID, u.storeSaying(strings.Repeat("W", 200))} {
		b.open(u, session)
		x, y := b.middleOf(".bar:last-child")
		b.do(chromedp.MouseClickXY(x, y))
		b.unfold()
		Equal(t, evaluate[int](b, `document.documentElement.scrollWidth`), width)
	}
}
