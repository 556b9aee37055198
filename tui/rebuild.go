package tui

import (
	"cmp"
	"time"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/sessionlog"
)

// quietRebuild is how long a rebuild of a session's index goes on before the screen says so. Tests lower it.
var quietRebuild = 150 * time.Millisecond

// rebuilding is the intent that says how far a rebuild has got. It is over when done reaches all.
type rebuilding struct{ done, all int64 }

func (r rebuilding) underWay() bool { return r.done < r.all }

// reading reads sessions for a screen: closing that cancels a rebuild, and one that takes long is shown.
func (out outside) reading() index.Reading {
	var began time.Time
	return index.Reading{Context: out.ctx, Excerpts: true, Progress: func(done, all int64) {
		if began.IsZero() {
			began = time.Now()
		}
		if done == all || time.Since(began) >= quietRebuild {
			out.reply(just(rebuilding{done, all}))
		}
		if done == all {
			began = time.Time{}
		}
	}}
}

// open connects to a session in that way.
func (out outside) open(path string) (*sessionlog.Reader, error) {
	reader, err := out.launcher.Open(path)
	if err == nil {
		inside.Of(reader).Configure(out.reading())
	}
	return reader, err
}

// rebuildFirst does in sight of the user what resuming a session would otherwise do in silence.
func (out outside) rebuildFirst(path string) error {
	reader, err := out.open(path)
	if err != nil {
		return err
	}
	defer reader.Close() //nolint:errcheck // it has no events to lose
	_, err = reader.Trace()
	return cmp.Or(err, out.ctx.Err())
}

func (r rebuilding) draw(t *theme, width, height int) []string {
	barWidth := max(min(width-8, 60), 0)
	filled := int(int64(barWidth) * r.done / r.all)
	bar := newLine(width).to("", 1).fill(t.accent, "━", filled).fill(t.dim, "─", barWidth-filled)
	lines := append(frame(nil, width, height/2-3),
		newLine(width).put(t.heading, " Rebuilding this session's index").String(),
		bar.put(t.bold, " "+percent(r.done, r.all)).String(),
		newLine(width).String(),
	)
	lines = append(lines, t.hint("It is from another release, or damaged. The events are untouched.", width)...)
	return append(frame(lines, width, height-1), t.hints(width, "esc", "cancel").String())
}
