package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime/event"
)

// focus is a selector for what has the keyboard.
const focus = ":focus"

func TestThePageKeepsTheStatesApart(t *testing.T) {
	u := newUser(t)
	b := newBrowser(t)
	path := Store(t, u.data(), Agent)
	b.open(u, path)
	Holds(t, b.text(".totals"), "1 complete, 1 failed, 1 interrupted, 1 unfinished")
	Equal(t, b.text(".turn > .head .state"), "✓ complete ✗ failed ■ interrupted ░ unfinished")
	Holds(t, b.text("#failures"), "wake 2 › tick 1 › answer › refund", "NO_REFUND: the order has left")
	Equal(t, b.text(".bar.interrupted"), "■ wake 3 · List every order. ■ tick 1 ■ answer ■ list")
	colours := evaluate[int](b, `new Set(["complete", "failed", "interrupted", "unfinished"].map(
		state => getComputedStyle(document.querySelector(".bar." + state)).backgroundColor)).size`)
	Equal(t, colours, 4)

	b.do(chromedp.Click("#show-merged"))
	Holds(t, b.text(".bar"), "✗1 ■1 ░1 wake", "✗ refund", "■ list", "░ wait")
	b.isQuiet()

	b.open(u, path, "--wake", "3")
	Holds(t, b.text("h1, #conversation"), "wake 3 of session", "■ interrupted", "List every order.")
	mustLack(t, b.text("#conversation"), "Refund")
	Equal(t, b.count(".failed:not(.swatch)"), 0)
	b.isQuiet()
}

func TestThePageOfALiveSessionShowsWhatIsRunning(t *testing.T) {
	u := newUser(t)
	b := newBrowser(t)
	u.serve(model.Hangs("Let me see", func() {}))
	u.start("", "run", "zero", "-m", "hello")
	u.await("output:text", 1)
	b.open(u, "last")
	Holds(t, b.text("#conversation"), "Wake 1 ▶ running", "Model call 1 scripted ▶ running", "Let me see", "still running")
	Holds(t, b.text(".bar.running"), "wake 1", "scripted")
	b.do(chromedp.Click("#show-merged"))
	Holds(t, b.text(".bar.running"), "wake")
	Equal(t, b.count(".unfinished:not(.swatch)"), 0)
	b.isQuiet()
}

func TestKeysLeadThroughThePage(t *testing.T) {
	u := newUser(t)
	b := newBrowser(t)
	b.open(u, Store(t, u.data(), Support{Turns: 10, Wrong: 9, Broken: 4}.Events))

	b.press("f")
	Holds(t, b.text(focus), "read ✗ failed", "A-7004", "no such file")
	b.press("jjjjjjk")
	Holds(t, b.text(focus), "Wake 9", "What is the refund window?")
	b.press("m")
	Holds(t, b.text(focus), "Model call 17", "34 messages, 2 new, 1 changed")
	Holds(t, b.text(".call[open]"), "− Be brief. + Be quick.", "31 earlier messages, as before", "What is the refund window? new")
	b.press("m")
	Holds(t, b.text(".call[open]"), "Model call 18", "Refunds are accepted for 90 days.")
	mustLack(t, b.text(".call[open]"), "Model call 17")
	b.press("\t" + kb.Enter)
	Holds(t, b.text(".reader details[open]"), `"description": "Reads a file."`)
	b.isQuiet()
}

func TestTheFlameGraphZoomsByKeyboard(t *testing.T) {
	u := newUser(t)
	b := newBrowser(t)
	b.open(u, Store(t, u.data(), Support{Turns: 10, Broken: 2}.Events))
	all := b.text("#extent")

	b.press("g" + kb.ArrowRight + kb.ArrowRight + strings.Repeat(kb.ArrowDown, 3) + kb.ArrowRight)
	Holds(t, b.text("#picked"), "read ✗ failed", "no such file")
	b.press(kb.Enter)
	Holds(t, b.text("#extent"), "150ms of")
	Equal(t, b.text(".bar"), "wake 2 · Where is order A-7002? tick 1 answer ✗ read")
	b.press("+")
	Holds(t, b.text("#extent"), "75ms of")
	b.press("LLLLLLLL")
	mustLack(t, b.text(".bar"), "read")
	b.press(kb.Backspace)
	Equal(t, b.text("#extent"), all)

	b.press("\t" + kb.Enter)
	Equal(t, b.count("#wake-2 .tool.failed"+focus), 1)
	b.isQuiet()
}

func TestTheFlameGraphZoomsByPointer(t *testing.T) {
	u := newUser(t)
	b := newBrowser(t)
	b.open(u, Store(t, u.data(), Agent))
	x, y := b.middleOf(".bar.interrupted")
	b.do(chromedp.MouseClickXY(x, y))
	Holds(t, b.text("#picked"), "wake 3", "■ interrupted")
	Equal(t, b.count(".bar"), b.count(".bar.interrupted"))

	x, y = b.middleOf("#graph")
	b.do(
		chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseMoved, x+300, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseReleased, x+300, y, chromedp.ButtonLeft))
	b.settle()
	Holds(t, b.text(".bar"), "wake 1")
	mustLack(t, b.text(".bar"), "wake 4")
	b.do(chromedp.Click("#zoom-all"))
	Holds(t, b.text("#extent"), "in all")
	b.isQuiet()
}

func TestThePageHasEveryPromptAsItWasSent(t *testing.T) {
	u := newUser(t)
	b := newBrowser(t)
	session := Support{Turns: 24, Wrong: 20, Remembers: 12}
	var want []string
	for e, err := range session.Events {
		Check(t, err)
		if e.Type != event.Engine.Type(event.Running) {
			continue
		}
		var call payload.ModelCall
		Check(t, json.Unmarshal(e.Extra, &call))
		var sent strings.Builder
		for _, message := range call.Messages {
			sent.WriteString(message.Content)
			for _, use := range message.Calls {
				fmt.Fprintf(&sent, "→ %s %s", use.Name, use.Arguments)
			}
		}
		want = append(want, sent.String())
	}

	b.open(u, Store(t, u.data(), session.Events))
	b.unfold()
	got := evaluate[[]string](b, `[...document.querySelectorAll(".reader")].map(reader =>
		[...reader.querySelectorAll("details > pre:not(.difference)")]
			.filter(text => !text.closest(".left-out") && !/^(options|before)/.test(text.parentElement.textContent))
			.map(text => text.textContent).join(""))`)
	Equal(t, got, want)
	Holds(t, b.text("#wake-13"), "4 messages left out since the call before")
	b.isQuiet()
}

// countingServer is one that a page must never reach.
func countingServer(t *testing.T) (address string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestTextStaysTextInThePage(t *testing.T) {
	u := newUser(t)
	b := newBrowser(t)
	address, requests := countingServer(t)
	// With its last fence closed, a reply's links and images are Markdown's and not code.
	text := strings.NewReplacer("http://127.0.0.1:1", address, "~~~\n", "~~~\n~~~\n").Replace(markup)
	b.open(u, u.storeSaying(text+controls))
	b.press("g" + kb.ArrowRight + strings.Repeat(kb.ArrowDown, 3) + kb.ArrowRight)
	b.unfold()

	Equal(t, b.count("script"), 3)
	Equal(t, b.count("style"), 1)
	Equal(t, b.count(`[src], [onerror], body [href]:not([href^="#"])`), 0)
	Equal(t, anyControl.FindString(evaluate[string](b, `document.title + document.body.innerText`)), "")
	for _, place := range []string{"h1", "#picked", "#failures", ".message", ".reply", ".model", ".tool", ".reader", "#usage", "#wakes"} {
		if !strings.Contains(b.text(place), "</script><!--<script>alert(1)</script>") {
			t.Errorf("%s does not show the text as it was written: %.300q", place, b.text(place))
		}
	}
	Holds(t, b.text(".reply"), "image: picture ("+address+"/p.png)", "click (javascript:alert(3))", "<style>*{display:none}</style>")
	b.isQuiet()
	Equal(t, requests.Load(), 0)
}

func TestThePagesPolicyStopsMarkupThatGotIn(t *testing.T) {
	u := newUser(t)
	b := newBrowser(t)
	address, requests := countingServer(t)
	intruder := fmt.Sprintf(`<img src="%[1]s/image"><link rel="stylesheet" href="%[1]s/style"><iframe src="%[1]s/frame"></iframe>`+
		`<script src="%[1]s/script"></script><script>document.title = "it ran"</script></body>`, address)
	u.write("page.html", strings.Replace(u.out("export", Store(t, u.data(), Agent), "--format", "html"), "</body>", intruder, 1))
	b.do(chromedp.Navigate("file://" + filepath.Join(u.dir, "page.html")))
	Equal(t, evaluate[string](b, fmt.Sprintf(`fetch(%q, {mode: "no-cors"}).then(() => "sent", () => "refused")`, address)), "refused")
	mustLack(t, evaluate[string](b, `document.title`), "it ran")
	Equal(t, requests.Load(), 0)
}

func TestALargeSessionGetsItsMergedGraphAndANote(t *testing.T) {
	u := newUser(t)
	b := newBrowser(t)
	path := Store(t, u.data(), Ticks{Count: 3200, PerWake: 100, Failed: 3150}.Events)
	b.open(u, path)
	Holds(t, b.text(".note"), "too large for a timeline", "--wake N")
	Equal(t, b.count("#show-timeline:disabled"), 1)
	Holds(t, b.text(".bar"), "✗1 wake", "recall")
	b.isQuiet()

	b.open(u, path, "--wake", "32")
	Equal(t, b.count(".note"), 0)
	Holds(t, b.text(".bar.failed"), "wake 32")
	b.isQuiet()
}

func TestSessionsOfEveryShapeMakeAPageThatOpens(t *testing.T) {
	u := newUser(t)
	b := newBrowser(t)
	firstRelease.unpack(u)
	Store(t, u.data(), Support{}.Events)
	Store(t, u.data(), Random(1, 2000))
	Store(t, u.data(), OpenSpans(500))
	for _, session := range u.sessions() {
		b.open(u, session.ID)
		b.press("g" + kb.ArrowRight + kb.Enter + "jmf")
		if b.count(".bar") == 0 {
			t.Errorf("the flame graph of %s is empty", session.Brain)
		}
		b.isQuiet()
	}
}

func TestAPageGrowsInStepWithItsSession(t *testing.T) {
	u := newUser(t)
	sizeOf := func(session Support) int {
		return len(u.out("export", Store(t, u.data(), session.Events), "--format", "html"))
	}
	empty := sizeOf(Support{})
	short := sizeOf(Support{Turns: 30}) - empty
	long := sizeOf(Support{Turns: 300}) - empty
	if long > 11*short {
		t.Errorf("30 turns add %d bytes to a page, and ten times as many add %d", short, long)
	}
	const preamble = 100_000
	added := sizeOf(Support{Turns: 30, Preamble: preamble}) - empty - short
	if added < preamble || added > 2*preamble {
		t.Errorf("a system prompt of %d bytes should be in the page once, and adds %d", preamble, added)
	}
}

func TestPromptsPastThePagesRoomAreLeftOutWithANote(t *testing.T) {
	u := newUser(t)
	filler := strings.Repeat("word ", 900_000)
	path := Store(t, u.data(), func(yield func(event.Event, error) bool) {
		for e, err := range (Support{Turns: 6}).Events {
			e.Extra = []byte(strings.Replace(string(e.Extra), "Be brief.", fmt.Sprint(e.Seq, filler), 1))
			if !yield(e, err) {
				return
			}
		}
	})
	page := u.out("export", path, "--format", "html")
	Holds(t, page, "are left out from model call 11 on. Export one wake with --wake N.", "Model call 12")
	Equal(t, strings.Count(page, filler), 10)
}
