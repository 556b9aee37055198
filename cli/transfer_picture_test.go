package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

// runShop records the agent of `init --agent` on a scripted model, with a failure, a denial and an interruption.
func (u *user) runShop(pause time.Duration) {
	input := 380
	answers := func(reply payload.ModelReply) http.HandlerFunc {
		input += 95
		reply.Tokens = &payload.Tokens{Input: input, Cached: input / 256 * 128, Output: 24 + len(reply.Text)/4}
		return func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(pause * time.Duration(reply.Tokens.Output) / 40)
			model.Answers(reply)(w, r)
		}
	}
	uses := func(thought, name string, arguments payload.Arguments) http.HandlerFunc {
		return answers(payload.ModelReply{Reasoning: thought, Calls: []payload.Call{{ID: "call", Name: name, Arguments: arguments}}})
	}
	u.serve(
		uses("The customer names an order, so I should look it up before I say anything about it.", "find_order", `{"order":"1042"}`),
		answers(payload.ModelReply{Text: "Order **1042**, a kettle, has been delivered.\n\n- I can refund it in full.\n- Or I can send another."}),
		uses("", "refund", `{"order":"1043","reason":"it is late"}`),
		answers(payload.ModelReply{Text: "I could not refund order **1043**, since it has not been delivered yet."}),
		answers(payload.ModelReply{Text: "## From a script\n\nCall `findOrder`, as [the manual](https://example.org/orders) says:\n\n" +
			"```ts\n// Throws if there is no such order.\nconst order = await findOrder(\"1042\")\nif (order.total > 30) console.log(order.status)\n```\n\n" +
			"| Status | Refund |\n|---|---|\n| delivered | yes |\n| shipped | not yet |"}),
		uses("", "refund", refund),
		answers(payload.ModelReply{Text: "I am not allowed to refund it myself, so I have left it as it is."}),
		model.Hangs("Here are all of our orders, from the", func() {}))
	u.write("prices.json", `{"qwen3": {"input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6, "cache_read_input_token_cost": 5e-7}}`)
	u.env = append(u.env, "BRAINFLAME_PRICES=prices.json", "BRAINFLAME_MODEL=qwen3")
	u.run(0, "init", "--agent", "shop")
	u.run(0, "run", "./shop", "--allow", "refund",
		"-m", "Where is order 1042?", "-m", "Refund order 1043, it is late.", "-m", "How do I check an order from a script?")
	u.run(0, "run", "--resume", "last", "-m", "The kettle leaks. Refund it, please.")
	u.run(0, "run", "--resume", "last", "-m", "List every order.", "--interrupt-after", "400ms")
}

// TestPagePictures retakes screenshots/page.png. The same page in other looks, to check a change by
// eye, goes into the folder that the variable names.
func TestPagePictures(t *testing.T) {
	folder := optIn(t, "BRAINFLAME_TEST_PICTURES")
	Check(t, os.MkdirAll(folder, 0o755))
	u := newUser(t)
	b := newBrowser(t)
	u.runShop(300 * time.Millisecond)
	for _, look := range []struct {
		path, scheme  string
		width, height int64
	}{
		{filepath.Join("..", "screenshots", "page.png"), "dark", 1280, 1530},
		{filepath.Join(folder, "light.png"), "light", 1280, 3300},
		{filepath.Join(folder, "phone-light.png"), "light", 390, 5000},
		{filepath.Join(folder, "phone-dark.png"), "dark", 390, 5000},
	} {
		b.resize(look.width, look.height)
		b.prefer(look.scheme)
		b.open(u, "last")
		b.press("mmg" + strings.Repeat(kb.ArrowDown, 3) + kb.ArrowRight + kb.ArrowDown) // opens a call, and picks another
		evaluate[bool](b, `document.activeElement.blur(), scrollTo(0, 0), true`)
		b.photograph(look.path)
		b.isQuiet()
	}
}
