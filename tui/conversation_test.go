package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

const toConversation = "\t\t\t"

// said returns the text of the conversation's lines on screen.
func (d driver) said() (lines []string) {
	for _, line := range d.session().panes[inConversation].(*conversation).lines {
		lines = append(lines, line.text)
	}
	return lines
}

func TestAFinalChunkEndsItsMessage(t *testing.T) {
	events := changed(testkit.ChunkedReply(4), func(e *event.Event) {
		if strings.Contains(string(e.Extra), "w2") {
			e.Extra = []byte(`{"content":"w2","chunk":{"of":"a","final":true}}`)
		}
	})
	d := drive(t, testkit.Store(t, t.TempDir(), events), termenv.Ascii, 100, 30)
	testkit.Holds(t, d.text("1"), "output w1 w2 ", "output w3 w4 ")
	testkit.Equal(t, d.said(), []string{"Say it slowly.", "w1 w2", "w3 w4 "})
}

func TestALongReplyIsShownFromItsFirstChunk(t *testing.T) {
	d := drive(t, testkit.Store(t, t.TempDir(), testkit.ChunkedReply(3*transcriptPage)), termenv.Ascii, 100, 30)
	atEnd := d.said()
	testkit.Holds(t, d.text(toConversation+"g"), "you      Say it slowly.", "clerk    w1 w2 w3 ")
	d.press("↓↓↓↓↓")
	shown := d.said()
	testkit.Equal(t, shown[len(shown)-len(atEnd):], atEnd)
	testkit.Holds(t, atEnd, "w768")
}

func TestPagingGoesThroughEveryLineInBothDirections(t *testing.T) {
	const wakes = 3 * keptMessages
	var all []string
	for i := 1; i <= wakes; i++ {
		all = append(all, fmt.Sprint("question ", i, "?"), fmt.Sprint("answer ", i, "."))
	}
	d := drive(t, testkit.Store(t, t.TempDir(), testkit.ManyWakes(wakes)), termenv.Ascii, 80, 90)
	d.press(toConversation)
	height := len(d.said())
	last := len(all) - height
	shows := func(top int) {
		if !slices.Equal(d.said(), all[top:top+height]) {
			t.Fatalf("wanted the lines from %q, and got %q", all[top], d.said())
		}
	}
	for top := last; top > 0; {
		d.press("↑")
		top = max(top-height+1, 0)
		shows(top)
	}
	for top := 0; top < last; {
		d.press("↓")
		top = min(top+height-1, last)
		shows(top)
	}
	d.press("g")
	shows(0)
	d.press("G")
	shows(last)
}

func TestAConversationThatIsScrolledBackStaysPut(t *testing.T) {
	d, _ := driveLive(t)
	d.press("first\r")
	d.await("wake 1 ▶ running")
	for i := range 20 {
		d.press(fmt.Sprint("line ", i, "\r"))
	}
	d.await("line 19")
	d.press("↑")
	before := d.said()
	d.session().steer(steer.Send{Text: "line 20"})
	d.await("21 messages waiting")
	testkit.Equal(t, d.said(), before)
	d.press("↓↓")
	testkit.Holds(t, d.said(), "line 20")
}

func TestAReplayShowsAsMuchOfAReplyAsHadCome(t *testing.T) {
	d := drive(t, testkit.Store(t, t.TempDir(), testkit.ChunkedReply(5)), termenv.Ascii, 100, 30)
	d.press("r " + strings.Repeat(",", 12))
	testkit.Equal(t, d.said(), []string{"Say it slowly."})
	d.press(".....")
	testkit.Equal(t, d.said(), []string{"Say it slowly.", "w1 w2 w3 "})
	d.press("\x1b")
	testkit.Equal(t, d.said(), []string{"Say it slowly.", "w1 w2 w3 w4 w5 "})
}

func TestScrollingLooksFurtherBackThroughSilentWakes(t *testing.T) {
	path := testkit.Store(t, t.TempDir(), testkit.Ticks{Count: 700, PerWake: 1, Failed: 30}.Events)
	d := drive(t, path, termenv.Ascii, 100, 30)
	testkit.Holds(t, d.text(toConversation), "Nothing has been said.")
	testkit.Holds(t, d.text("kk"), "wake 30 failed")
}
