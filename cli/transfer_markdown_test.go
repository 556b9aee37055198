package cli_test

import (
	"bytes"
	"encoding/json"
	"html"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// markup is what a format could take for its own. controls is what could hide or reorder text.
const (
	markup = "</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>\"'&amp; \\| a|b `c` ``d\n```\n````\n~~~\n" +
		"# head\n\n![picture](http://127.0.0.1:1/p.png) [click](javascript:alert(3)) <http://127.0.0.1:1/> www.example.org @name\n\n" +
		"<style>*{display:none}</style>\n\n&#x202e;&#27; {{.}}"
	controls = "\x1b]0;title\x07\r\x00\u009b\u202e\u2066\u2028"
)

var anyControl = regexp.MustCompile("[\x00-\x08\x0b-\x1f\x7f-\u009f\u2028-\u202e\u2066-\u2069]")

// storeSaying makes a support agent's session with a text in every place where a user's text can be.
func (u *user) storeSaying(text string) string {
	quoted, err := json.Marshal(text)
	Check(u.t, err)
	inside := string(quoted[1 : len(quoted)-1])
	replacer := strings.NewReplacer(
		"A-7001", inside, `"small"`, string(quoted), `"read"`, string(quoted), "no such file", inside, "Be brief.", inside,
		"The file should say.", inside, `{"result":`, `{"attributes":{`+string(quoted)+`:`+string(quoted)+`},"result":`)
	path, err := sessionlog.Import(u.data(), text, func(yield func(event.Event, error) bool) {
		for e, err := range (Support{Turns: 2, Broken: 2}).Events {
			e.Extra = []byte(replacer.Replace(string(e.Extra)))
			if e.Phase != "" {
				e.Phase = text
			}
			if !yield(e, err) {
				return
			}
		}
	})
	Check(u.t, err)
	return path
}

func TestMarkdownTellsAWake(t *testing.T) {
	u := newUser(t)
	path := Store(t, u.data(), Support{Turns: 3, Broken: 2}.Events)
	got := u.out("export", path, "--format", "markdown", "--wake", "2")
	got = strings.ReplaceAll(got, strings.TrimSuffix(filepath.Base(path), ".db"), "ID")
	Equal(t, got, readFile(t, "testdata", "wake.md"))
}

func TestMarkdownKeepsTheStatesApart(t *testing.T) {
	u := newUser(t)
	path := Store(t, u.data(), Agent)
	Holds(t, u.out("export", path, "--format", "markdown"),
		"4 wakes: 1 complete, 1 failed, 1 interrupted, 1 unfinished", "### Wake 2: ✗ failed", "### Wake 4: ░ unfinished", "the process died",
		"**✗ failed** in `wake 2 › tick 1 › answer › refund`\n\n```text\nNO_REFUND: the order has left\n\nat refund (")
	interrupted := u.out("export", path, "--format", "markdown", "--wake", "3")
	Holds(t, interrupted, "### Wake 3: ■ interrupted", "List every order.")
	mustLack(t, strings.ToLower(interrupted), "fail", "✗", "refund")
}

func TestADenialIsNoFailureInAReport(t *testing.T) {
	u := newUser(t)
	u.run(0, "init", "--agent", "shop")
	u.serve(model.Uses("refund", refund), model.Says("I may not.", 0))
	u.run(0, "run", "./shop", "-m", "refund 1042")
	text := u.out("export", "last", "--format", "markdown")
	Holds(t, text, "**Tool** `refund` · ⊘ denied", "it leaks", "**Notice**", "--allow refund")
	mustLack(t, strings.ToLower(text), "fail", "✗")
}

func TestAReportPricesCallsOrSaysThatItCannot(t *testing.T) {
	u := newUser(t)
	path := Store(t, u.data(), Agent)
	unpriced := u.out("export", path, "--format", "markdown")
	Holds(t, unpriced, "1,204 in · 31 out · cost unknown", "| small | 1 | 1,204 | - | 31 | - | ? |", "--prices FILE")
	mustLack(t, unpriced, "$0")

	u.write("prices.json", `{"small": {"input_cost_per_token": 1e-3, "output_cost_per_token": 1e-2}}`)
	priced := u.out("export", path, "--format", "markdown", "--prices", "prices.json")
	Holds(t, priced, "first token 120ms · 1,204 in · 31 out · $1.51", "| $1.51 |")
	mustLack(t, priced, "unknown")
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	u := newUser(t)
	tagsOf := func(text string) (tags []string, shown string) {
		source := u.out("export", u.storeSaying(text), "--format", "markdown")
		Equal(t, anyControl.FindString(source), "")
		var page bytes.Buffer
		trusting := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
		Check(t, trusting.Convert([]byte(source), &page))
		return regexp.MustCompile(`<[^>]*>`).FindAllString(page.String(), -1), html.UnescapeString(page.String())
	}
	harmless, _ := tagsOf("harmless")
	hostile, shown := tagsOf(markup + controls)
	if !slices.Equal(hostile, harmless) {
		t.Errorf("the text has changed the document's structure:\n%s", shown)
	}
	Holds(t, shown, "Where is order "+markup, "<td>"+strings.ReplaceAll(markup, "\n", "↵")[:150])
}

func TestABadReportLeavesTheFileAlone(t *testing.T) {
	u := newUser(t)
	Store(t, u.data(), Agent)
	u.write("out", "precious")
	u.write("bad.json", "{")
	for flags, want := range map[string]string{
		"--format markdown --wake 9":          "1 has no wake 9: it has 4 wakes",
		"--format html --wake 9":              "1 has no wake 9: it has 4 wakes",
		"--format markdown --wake 0":          "2 counts from 1",
		"--format markdown --wake -1":         `2 invalid argument "-1" for "--wake"`,
		"--format markdown --prices bad.json": "1 bad.json",
		"--format chrome --wake 1":            "2 --wake is only for --format",
	} {
		_, stderr := u.run(int(want[0]-'0'), append([]string{"export", "last", "-o", "out"}, strings.Fields(flags)...)...)
		Holds(t, stderr, want[2:])
		Equal(t, readFile(t, u.dir, "out"), "precious")
	}
}

func TestTheReleasedSessionsMakeReports(t *testing.T) {
	u := newUser(t)
	firstRelease.unpack(u)
	all := u.out("export", u.releasedSession(), "--format", "markdown")
	for _, session := range u.sessions() {
		all += u.out("export", session.ID, "--format", "markdown")
	}
	Holds(t, all, "Pick a mishap", `parsing "twelve"`, "--keep has removed old ticks", "■ interrupted", "░ unfinished")
	mustLack(t, all, "UNKNOWN", "caused by")
}

func TestALongConversationIsCutWithANote(t *testing.T) {
	u := newUser(t)
	Holds(t, u.out("export", Store(t, u.data(), LargeOutputs(5)), "--format", "markdown"), "[… cut …]", "only its beginning is here")

	path := Store(t, u.data(), ManyWakes(10_001))
	text := u.out("export", path, "--format", "markdown")
	Holds(t, text, "Export one wake with --wake N.", "### Wake 10000:")
	mustLack(t, text, "### Wake 10001:", "Outside any wake")
	Holds(t, u.out("export", path, "--format", "markdown", "--wake", "10001"), "### Wake 10001:", "**User**")
}
