package cli_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	cdpruntime "github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	. "github.com/brainflame/brainflame/internal/testkit"
)

// needsChromium is the variable with which .ci/run turns a missing Chromium from a skip into a failure.
const needsChromium = "BRAINFLAME_TEST_NEEDS_CHROMIUM"

// oneBrowser keeps the tests from starting several at once, which a small machine would not bear.
var oneBrowser sync.Mutex

// A browser is a Chromium of its own, with one page.
type browser struct {
	t   testing.TB
	ctx context.Context

	mu sync.Mutex
	// requests has the address of each, and complaints each exception, console message and breach of the policy.
	requests, complaints []string
}

func newBrowser(t testing.TB) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv(needsChromium) == "" {
		t.Skip("there is no chromium on PATH")
	}
	Check(t, err)
	oneBrowser.Lock()
	t.Cleanup(oneBrowser.Unlock)

	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopWaiting := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(stopWaiting)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopBrowser)
	b := &browser{t: t}
	b.ctx, _ = chromedp.NewContext(ctx, chromedp.WithListener(b.note))
	t.Cleanup(func() { _ = chromedp.Cancel(b.ctx) })
	b.resize(1280, 900)
	return b
}

func (b *browser) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, event.Request.URL)
	case *cdpruntime.EventExceptionThrown:
		b.complaints = append(b.complaints, fmt.Sprint(event.ExceptionDetails.Text, event.ExceptionDetails.Exception))
	case *cdplog.EventEntryAdded:
		b.complaints = append(b.complaints, event.Entry.Text)
	}
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	Check(b.t, chromedp.Do(b.ctx, actions...))
}

// open exports a session, and opens the file.
func (b *browser) open(u *user, args ...string) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "page.html")
	u.run(0, append([]string{"export", "--format", "html", "-o", path}, args...)...)
	b.mu.Lock()
	b.requests = nil
	b.mu.Unlock()
	b.do(chromedp.Navigate("file://" + path))
}

// isQuiet checks that the page has asked for nothing but itself, and that the browser has found no fault.
func (b *browser) isQuiet() {
	b.t.Helper()
	b.settle()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.requests) != 1 {
		b.t.Errorf("the requests should be for the page alone, and are %q", b.requests)
	}
	Equal(b.t, b.complaints, []string(nil))
}

func (b *browser) resize(width, height int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
	b.settle()
}

func (b *browser) prefer(scheme string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	Check(b.t, err)
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
	b.settle()
}

// settle waits until the page has been drawn.
func (b *browser) settle() {
	b.t.Helper()
	evaluate[bool](b, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
}

// unfold opens every fold, and those that appear inside them.
func (b *browser) unfold() {
	b.t.Helper()
	for evaluate[int](b, `[...document.querySelectorAll("details:not([open])")].map(fold => fold.open = true).length`) > 0 {
		b.settle()
	}
}

// text returns what can be seen in the elements that a selector finds, with a space between words.
func (b *browser) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join(" ").replace(/\s+/g, " ").trim()`, selector))
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	Check(b.t, err)
	return value
}

func (b *browser) photograph(path string) {
	b.t.Helper()
	b.settle()
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	Check(b.t, err)
	Check(b.t, os.WriteFile(path, picture, 0o644))
}

// count returns how many elements a selector finds.
func (b *browser) count(selector string) int {
	b.t.Helper()
	return evaluate[int](b, fmt.Sprintf(`document.querySelectorAll(%q).length`, selector))
}

// middleOf scrolls to the first element that a selector finds, and returns where it is in the window.
func (b *browser) middleOf(selector string) (x, y float64) {
	b.t.Helper()
	point := evaluate[[2]float64](b, fmt.Sprintf(`(() => {
		const element = document.querySelector(%q)
		element.scrollIntoView({block: "center"})
		const box = element.getBoundingClientRect()
		return [box.x + box.width / 2, box.y + box.height / 2]
	})()`, selector))
	return point[0], point[1]
}
