package tui

import (
	"fmt"
	"iter"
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
		lines = append(lines, joined(line.runs))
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
	testkit.Equal(t, d.said(), []string{"", "Say it slowly.", "w1 w2", "w3 w4"})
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
		all = append(all, "", fmt.Sprint("question ", i, "?"), fmt.Sprint("answer ", i, "."))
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
	testkit.Equal(t, d.said(), []string{"", "Say it slowly."})
	d.press(".....")
	testkit.Equal(t, d.said(), []string{"", "Say it slowly.", "w1 w2 w3"})
	d.press("\x1b")
	testkit.Equal(t, d.said(), []string{"", "Say it slowly.", "w1 w2 w3 w4 w5"})
}

func TestScrollingLooksFurtherBackThroughSilentWakes(t *testing.T) {
	path := testkit.Store(t, t.TempDir(), testkit.Ticks{Count: 700, PerWake: 1, Failed: 30}.Events)
	d := drive(t, path, termenv.Ascii, 100, 30)
	testkit.Holds(t, d.text(toConversation), "nothing said of late")
	testkit.Holds(t, d.text("↑↑"), "wake 30 failed")
}

// thinker makes a wake whose model call thinks and is cut off. The log stops after so many events.
func thinker(events int) iter.Seq2[event.Event, error] {
	const notice = `{"notice":"cut","value":"the reply was cut off"}`
	script := []struct {
		typ   string
		ref   int64
		extra string
	}{
		{"kernel:run:start", event.None, ""},
		{"kernel:engine:start", 0, `{"model":"m","messages":[],"tools":[{"name":"refund"}]}`},
		{event.EngineReasoning, 1, `{"content":"Let me "}`},
		{event.EngineReasoning, 1, `{"content":"see."}`},
		{event.LogWarning, 1, `{"value":"only in the trace"}`},
		{event.LogWarning, 1, notice},
		{"kernel:engine:complete", 1, `{"reasoning":"Let me see.","kept":"opaque","costUsd":0.0042,` +
			`"calls":[{"name":"refund","arguments":{"order":7}}],"tokens":{"input":90,"output":20,"cached":64,"reasoning":12}}`},
	}
	return func(yield func(event.Event, error) bool) {
		for i, e := range script[:events] {
			seq := int64(i)
			yield(event.Event{Label: event.Label{Type: e.typ}, Seq: seq, Ns: seq, Wake: 1, Ref: e.ref, Extra: []byte(e.extra)}, nil)
		}
	}
}

func TestOnlyANoticeStandsInTheConversation(t *testing.T) {
	d := drive(t, testkit.Store(t, t.TempDir(), thinker(7)), termenv.Ascii, 140, 50)
	testkit.Holds(t, d.said(), "the reply was cut off")
	testkit.Equal(t, strings.Contains(fmt.Sprint(d.said()), "only in the trace"), false)
}

func TestAModelCallsDetailsHaveItsThinkingOnce(t *testing.T) {
	for _, events := range []int{4, 7} {
		d := drive(t, testkit.Store(t, t.TempDir(), thinker(events)), termenv.Ascii, 140, 50)
		for _, keys := range []string{"k", "j"} { // the wake, and the call
			testkit.Equal(t, strings.Count(d.text(keys), "thinking Let me see."), 1)
		}
	}
	details := drive(t, testkit.Store(t, t.TempDir(), thinker(7)), termenv.Ascii, 140, 50).text("j")
	testkit.Holds(t, details, "90 in (64 cached) · 20 out (12 reasoning)", "cost $0.00420", "tools refund", `calls refund {"order":7}`)
	testkit.Equal(t, strings.Contains(details, "opaque"), false)
}

func TestTheConversationFollowsTheSelection(t *testing.T) {
	d := driveTenTurns(t, 80, 24)
	d.press(":3\r")
	testkit.Equal(t, d.said()[0], "Where is order A-7003?")
	testkit.Holds(t, d.words("f"), "▌✗ result │ exception: no such file")
	testkit.Holds(t, d.words(" "), "parcel-10")
}

func TestASelectedModelCallPointsAtTheToolThatItAskedFor(t *testing.T) {
	thoughtless := changed(tenTurns.Events, func(e *event.Event) {
		e.Extra = []byte(strings.ReplaceAll(string(e.Extra), `"reasoning"`, `"other"`))
	})
	testkit.Holds(t, driveEvents(t, thoughtless, 80, 24).words(toTurnNine+"q"), `▌calls │ read {"path":"policy-old.md"}`)
}

func TestAMessageSelectsItsSpan(t *testing.T) {
	d := driveTenTurns(t, 80, 30)
	d.press(":9\r" + toConversation)
	var kinds []event.Kind
	for range 5 {
		d.press("j")
		kinds = append(kinds, d.session().selected.Kind)
	}
	testkit.Equal(t, kinds, []event.Kind{event.Engine, event.Tool, event.Tool, event.Engine, event.Wake})
	testkit.Equal(t, d.session().selected.Wake, 10)
	d.press("k")
	testkit.Equal(t, d.copied(t), "You can ask for a refund within **90** days.")
	testkit.Holds(t, d.words("\r"), "model call 18 of 20")
}

func TestThinkingAndLongResultsAreFolded(t *testing.T) {
	d := driveTenTurns(t, 80, 50)
	folded := d.words(":9\r" + toConversation)
	testkit.Holds(t, folded, "thinks ▸ The file should say. I will read it.", "│ ▸ 667 B in all")
	lacks(t, strings.Join(d.said(), "\n"), "Ask the desk.")
	testkit.Holds(t, d.words("j\r"), "thinks │ The file should say.\n▌ │ I will read it.")
	d.press("jj\r")
	testkit.Holds(t, d.said(), "Ask the desk.")
}

func TestRepliesAreRenderedWithTheirCodeHighlighted(t *testing.T) {
	events := changed(testkit.ChunkedReply(1), func(e *event.Event) {
		if e.Type == event.Output {
			e.Extra = []byte(`{"content":"A **bold** plan:\n` + "```go" + `\nreturn \"\u001b[2J\""}`)
		}
	})
	d := drive(t, testkit.Store(t, t.TempDir(), events), termenv.TrueColor, 80, 24)
	frame := d.View()
	testkit.Holds(t, frame, string(d.theme.bold)+"bold", string(d.theme.heading)+"return")
	lacks(t, frame, "\x1b[2J")
	lacks(t, strings.Join(d.said(), "\n"), "**", "```")
}

func TestAStepGoesByLinesThroughAMessageThatIsTallerThanThePane(t *testing.T) {
	d := driveEvents(t, testkit.ChunkedReply(700), 80, 24)
	d.press(toConversation)
	before := d.said()
	d.press("k")
	testkit.Equal(t, d.said()[1:], before[:len(before)-1])
}
