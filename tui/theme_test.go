package tui

import (
	"image/color"
	"math"
	"slices"
	"testing"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
)

// contrast is the ratio of WCAG 2.
func contrast(a, b color.Color) float64 {
	luminance := func(c color.Color) (sum float64) {
		r, g, b, _ := c.RGBA()
		for i, channel := range []uint32{r, g, b} {
			value := float64(channel) / 0xffff
			linear := value / 12.92
			if value > 0.04045 {
				linear = math.Pow((value+0.055)/1.055, 2.4)
			}
			sum += []float64{0.2126, 0.7152, 0.0722}[i] * linear
		}
		return sum + 0.05
	}
	return max(luminance(a)/luminance(b), luminance(b)/luminance(a))
}

func (t *theme) paints() []paint {
	all := slices.Concat(t.states[:], t.shaded[:], t.calm, t.change[:])
	return slices.DeleteFunc(all, func(p paint) bool { return p == paint{} })
}

func TestTextReadsOnItsBackground(t *testing.T) {
	papers := [backgrounds][]string{
		eitherBackground: {"#000000", "#ffffff"},
		darkBackground:   {"#000000", "#14181f", "#282c34", "#002b36"},
		lightBackground:  {"#ffffff", "#fbfbf8", "#fdf6e3", "#eeeeee"},
	}
	for _, profile := range []termenv.Profile{termenv.TrueColor, termenv.ANSI256} {
		theme := themeFor(profile)
		styles := append([]style{theme.cursor, theme.chip, theme.match}, theme.inked...)
		for _, p := range theme.paints() {
			styles = append(styles, p.fill, p.picked)
		}
		for behind := range backgrounds {
			for _, s := range styles {
				cells := uv.NewScreenBuffer(1, 1)
				uv.NewStyledString(theme.recolour[behind].Replace(string(s))+"x").Draw(cells, cells.Bounds())
				look := cells.CellAt(0, 0).Style
				for _, name := range papers[behind] {
					paper := look.Bg
					if paper == nil {
						paper = ansi.XParseColor(name)
					}
					if contrast(look.Fg, paper) < 4.5 {
						t.Errorf("%q on %s has a contrast of %.2f", theme.recolour[behind].Replace(string(s)), name, contrast(look.Fg, paper))
					}
				}
			}
		}
	}
}

func TestBarsKeepTheirColoursOnAnyBackground(t *testing.T) {
	for _, profile := range []termenv.Profile{termenv.TrueColor, termenv.ANSI256, termenv.ANSI} {
		theme := themeFor(profile)
		for _, recolour := range theme.recolour {
			for _, p := range theme.paints() {
				whole := string(p.fill + p.picked + p.ink)
				testkit.Equal(t, recolour.Replace(whole), whole)
			}
		}
	}
}

func TestTheBackgroundIsReadFromASettingOrAnAnswer(t *testing.T) {
	for setting, want := range map[string]background{
		"": eitherBackground, "0;default": eitherBackground, "0;15": lightBackground, "0;default;7": lightBackground, "15;0": darkBackground, "7;8": darkBackground,
	} {
		testkit.Equal(t, backgroundNamed(setting), want)
	}
	for answer, want := range map[string]background{
		"rgb:fdfd/f6f6/e3e3\a": lightBackground, "rgb:28/2c/34\x1b\\": darkBackground, "what\a": eitherBackground,
	} {
		input := []byte("a\x1b]11;" + answer + "b")
		left, behind := cutBackground(input)
		testkit.Equal(t, string(input[:left]), "ab")
		testkit.Equal(t, behind, want)
	}
}
