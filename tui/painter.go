package tui

import (
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/time/rate"
)

// A few frames may come at once, such as those of a key and of what it does. A flood is held to one every paintEvery.
const (
	paintEvery  = time.Second / 120
	paintAtOnce = 8
)

// A painting is a frame, and the width that it was made for.
type painting struct {
	text  string
	width int
	// resizes counts those before it. After one, the terminal may show anything.
	resizes int
}

// A painter writes each frame as soon as it is made, on a goroutine of its own.
//
// Bubble Tea's renderer writes only on the beat of a ticker. A slow one delays every key, and a
// quick one costs over 1% of a core on a screen where nothing changes.
type painter struct {
	next chan painting
	done chan struct{}
}

func startPainter(out io.Writer) *painter {
	p := &painter{next: make(chan painting, 1), done: make(chan struct{})}
	go func() {
		defer close(p.done)
		pace := rate.NewLimiter(rate.Every(paintEvery), paintAtOnce)
		var shown painting
		for next := range p.next {
			if next == shown {
				continue
			}
			_, _ = io.WriteString(out, next.over(shown)) // a terminal that has gone ends the input too
			shown = next
			time.Sleep(pace.Reserve().Delay())
		}
	}()
	return p
}

// paint never waits: a frame takes the place of one that is not written yet. It is for one goroutine.
func (p *painter) paint(next painting) {
	select {
	case <-p.next:
	default:
	}
	p.next <- next
}

// stop returns when the last frame is written.
func (p *painter) stop() {
	close(p.next)
	<-p.done
}

// over returns what turns the frame on screen into this one.
func (p painting) over(shown painting) string {
	var before []string
	if p.resizes == shown.resizes && shown.text != "" {
		before = strings.Split(shown.text, "\n")
	}
	var changes strings.Builder
	changes.WriteString(ansi.SetModeSynchronizedOutput)
	for row, line := range strings.Split(p.text, "\n") {
		if row < len(before) && before[row] == line {
			continue
		}
		changes.WriteString(ansi.CursorPosition(1, row+1))
		changes.WriteString(filling(line, p.width))
	}
	changes.WriteString(ansi.ResetModeSynchronizedOutput)
	return changes.String()
}

// filling makes a line cover its row. Erasing after a full one would take its last cell too.
func filling(line string, width int) string {
	cells := ansi.StringWidth(line)
	if cells > width {
		line = ansi.Truncate(line, width, "")
		cells = ansi.StringWidth(line)
	}
	if cells < width {
		return line + ansi.EraseLineRight
	}
	return line
}
