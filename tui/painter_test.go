package tui

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"

	"github.com/brainflame/brainflame/internal/testkit"
)

func TestAFrameWritesOnlyItsChangesUnlessTheTerminalWasResized(t *testing.T) {
	first := painting{text: "same\nlong\nfull", width: 4}
	second := painting{text: "same\nab\ntoo wide", width: 4}
	screen := vt.NewEmulator(4, 3)
	_, err := screen.WriteString(first.over(painting{}) + second.over(first))
	testkit.Check(t, err)
	testkit.Equal(t, strings.Fields(screen.String()), []string{"same", "ab", "too"})
	testkit.Equal(t, strings.Contains(second.over(first), "same"), false)

	second.resizes++
	testkit.Holds(t, second.over(first), "same")
}

func TestAStalledTerminalHoldsUpNoFrameAndThenGetsTheLatest(t *testing.T) {
	stalled, out := io.Pipe()
	p := startPainter(out)
	for i := range 100 {
		p.paint(painting{text: fmt.Sprint("frame ", i), width: 20})
	}
	go func() {
		p.stop()
		_ = out.Close()
	}()
	written, err := io.ReadAll(stalled)
	testkit.Check(t, err)
	testkit.Holds(t, string(written), "frame 99")
	testkit.Equal(t, strings.Count(string(written), "frame") <= 2, true)
}
