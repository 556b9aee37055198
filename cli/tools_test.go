package cli_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/testkit/pilot"
)

// listening is in the footer once keys can answer an approval.
const listening = "enter answer"

// answer waits for an approval with the texts, and answers it.
func (s screen) answer(keys string, texts ...string) {
	s.t.Helper()
	s.press("", append(texts, listening)...)
	s.Type(keys + enter)
}

func readFile(t *testing.T, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	Check(t, err)
	return string(text)
}

// after answers once it is let.
func after(let <-chan bool, reply http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-let:
			reply(w, r)
		case <-r.Context().Done():
		}
	}
}

func TestZeroMendsAFailingTest(t *testing.T) {
	typescript, err := filepath.Abs("../brains/zero-ts")
	Check(t, err)
	for name, brain := range map[string]string{"go": "zero", "typescript": typescript} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			repository := Files(t, map[string]string{"add.sh": "echo $(($1 - $2))\n", "test.sh": "test $(sh add.sh 2 3) = 5 && echo PASS\n"})
			const test = `{"command":"sh test.sh"}`
			server := u.serve(
				model.Uses("python", `{}`, "shell", test),
				model.Uses("edit", `{"path":"test.sh","old":"= 5","new":"= -1"}`),
				model.Uses("shell", `{"command":"sleep 600 & echo $! >pid; echo napping; wait"}`),
				model.Uses("edit", `{"path":"add.sh","old":" - ","new":" + "}`, "shell", test, "run", `{"code":"files.read('add.sh')"}`),
				model.Says("Mended.", 0))
			s := u.show("run", brain, "--workspace", repository, "-m", "mend the test")
			s.answer("a", "Allow shell", "sh test.sh", "waiting for you")
			s.answer("", "Allow edit", "-test $(sh add.sh 2 3) = 5", "+test $(sh add.sh 2 3) = -1")
			var sleeper int
			Eventually(t, "the command's child", func() bool {
				text, _ := os.ReadFile(filepath.Join(repository, "pid"))
				sleeper, _ = strconv.Atoi(strings.TrimSpace(string(text)))
				return sleeper > 0
			})
			s.press(escape, "■ shell  interrupted", "wake 1 ■ interrupted")
			Eventually(t, "the child's end", func() bool { return !isRunning(sleeper) })
			s.Type("go on" + enter)
			s.answer(pilot.Right, "Allow edit", "+echo $(($1 + $2))")
			s.press("", "Mended.", "Message zero")
			s.Type(ctrlC)
			s.ends(0)

			Holds(t, readFile(t, repository, "test.sh"), "= 5")
			Holds(t, strings.Join(shown(server), "|"),
				`tool0 [invalid] there is no tool "python"`, "tool0 [exit status 1]|", "tool0 [denied] the user did not allow this|",
				"[interrupt] the call was interrupted, and may be half done", "assistant3 |", "|tool0 PASS\n[exit status 0]|tool0 echo $(($1 + $2))")
			Equal(t, len(u.last().Find("action:typescript", "capsule:complete")), 2)
			Equal(t, u.last().Find("tool:failed TOOL_INVALID")[0].Failure().Stack, "")
		})
	}
}

const refund = `{"order":"1042","reason":"it leaks"}`

func TestTheAgentOfInitIsDeniedUnlessAllowed(t *testing.T) {
	u := newUser(t)
	u.run(0, "init", "--agent", "shop")
	server := u.serve(
		model.Uses("find_order", `{"order":"1042"}`, "refund", refund), model.Says("I may not.", 0),
		model.Uses("refund", refund), model.Says("Refunded.", 0),
		model.Uses("refund", refund), model.Says("Not twice.", 0))
	stdout, stderr := u.run(0, "run", "./shop", "-m", "refund 1042")
	Equal(t, stdout, "I may not.\n")
	Holds(t, stderr, "warning: refund was denied", "--allow refund", "✓ wake 1")
	Holds(t, shown(server), `tool0 {"item":"a kettle"`, "tool0 [denied]")
	Holds(t, u.out("show", "last"), "  denied")
	Holds(t, u.out("stats", "last", "--json"), `"tool"`, `"approval"`, `"find_order"`)

	u.run(0, "run", "--resume", "last", "--allow", "ref*", "-m", "again")
	Holds(t, shown(server), `tool0 {"refunded":39}`)
	_, stderr = u.run(0, "run", "--resume", "last", "-m", "and again")
	Holds(t, stderr, "refund was denied")
}

func TestKeysThatWereMeantForAMessageAnswerNothing(t *testing.T) {
	u := newUser(t)
	u.run(0, "init", "--agent", "shop")
	let := make(chan bool)
	u.serve(after(let, model.Uses("refund", refund)), model.Says("I may not.", 0))
	s := u.show("run", "./shop", "-m", "refund 1042")
	s.press("and sa", "and sa", "▶ engine")
	close(let)
	Eventually(t, "the approval", func() bool {
		s.Type("y")
		return strings.Contains(s.Text(), "Allow refund")
	})
	s.press("y"+enter, listening, `reason: "it leaks"`)
	Equal(t, u.last().Lines("approval:"), []string{"approval:start"})
	s.press(enter, "I may not.", "⊘ result", "❯ and say")
	s.press(pilot.Tab+"/TOOL_DENIED"+enter, "⊘ denied")
	red, amber := s.hues()
	Equal(t, red+amber, 0)
}

func TestAViewerAnswersForAHeadlessBrainAndEscapeInterrupts(t *testing.T) {
	u := newUser(t)
	u.run(0, "init", "--agent", "shop")
	u.serve(model.Uses("refund", refund), model.Uses("refund", refund), model.Says("Refunded.", 0))
	p, stdin := u.converse("run", "./shop")
	u.await("load:complete", 1)
	s := u.show("open", "last")
	s.press("", "Message shop")
	// The message crosses the FIFO behind the viewer's word that it is there.
	s.press("\x1b[Zone"+enter, "wake 1 ? waiting for you", listening) // Shift-Tab
	_, err := io.WriteString(stdin, "two\n")
	Check(t, err)
	Check(t, stdin.Close())
	s.Type(escape)
	s.answer("y", "wake 2 ? waiting for you")
	Equal(t, p.status(), 0)
	record := u.last()
	Equal(t, record.Lines("approval:i", "approval:c", "tool:i", "tool:c"), []string{"approval:interrupted", "tool:interrupted", "approval:complete", "tool:complete"})
}
