package tui

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/testkit"
)

func drawProposal(asked payload.Approval, width, height int, motions ...motion) []string {
	s := scene{theme: themeFor(termenv.TrueColor), focused: true}
	s.proposal = proposal{waiting: 3, width: width}
	s.proposal.set(s.theme, asked)
	a := approval{selected: len(answers) - 1}
	for _, m := range motions {
		a.draw(s, width, height)
		a.move(s, m)
	}
	return a.draw(s, width, height)
}

func TestApprovalsLookAsTheyDid(t *testing.T) {
	const diff = "--- a/add.go\n+++ b/add.go\n@@ -1,3 +1,3 @@\n func add(a, b int) int {\n-\treturn a - b\n+\treturn a + b\n }\n"
	var lines []string
	for _, drawn := range [][]string{
		drawProposal(payload.Approval{Tool: "edit", Diff: diff}, 70, 9, left),
		drawProposal(payload.Approval{Tool: "edit", Diff: diff}, 40, 5, down),
		drawProposal(payload.Approval{Tool: "edit", Diff: diff}, 24, 3),
		drawProposal(payload.Approval{Tool: "shell", Command: "ls \x1b[8m; rm x\r\u202e" + strings.Repeat(" ", 60) + "done", Note: "in /shop"}, 70, 5),
		drawProposal(payload.Approval{Tool: "mail", Arguments: `{"to":"caf\u00e9","text":"Hello\namount: 1","amount":900,"cc":["a"]}`}, 70, 8, right),
	} {
		lines = append(lines, drawn...)
	}
	matchGolden(t, "approvals", strings.Join(lines, "\n"))
}

func TestAnApprovalLeavesNothingOut(t *testing.T) {
	words := []string{"rm", " ", "世界", "é", "e" + strings.Repeat("\u0301", 900), "👍", "\x1b[31m", "\r", "\u200b", "\n", strings.Repeat("x", 70)}
	visible := strings.NewReplacer(" ", "", "\n", "", "↪", "")
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		command := "begin"
		for range random.IntN(30) {
			command += words[random.IntN(len(words))]
		}
		width := 8 + random.IntN(90)
		lines := drawProposal(payload.Approval{Command: command + "end"}, width, 600)
		got := ansi.Strip(strings.Join(lines[1:len(lines)-1], ""))
		want := strings.NewReplacer("\x1b", "⟨U+001B⟩", "\r", "⟨U+000D⟩", "\u200b", "⟨U+200B⟩").Replace(command + "end")
		testkit.Equal(t, visible.Replace(got), visible.Replace(want))
	}
}

// askedSession has no goroutines behind it, so its keys change only its own state.
func askedSession() *session {
	s := newSession(scene{theme: themeFor(termenv.Ascii)}, true)
	s.backstage = backstage{lifetime: context.Background(), reads: new(worker[*traceOwner]), steering: new(worker[steer.Target]), cancelQuery: func() {}}
	return s
}

func TestOnlyKeysThatAreMeantForAnApprovalAnswerIt(t *testing.T) {
	// In a script, ! is the approval's coming, and each key or dot takes 200 ms.
	for script, want := range map[string]string{
		"!..y\r":              "yes, with the message ",
		"!..\r":               "no, with the message ",
		"go\r!..a\r":          "always, with the message ",
		"!y\r":                "nothing, with the message ",
		"ok!ay say\r":         "nothing, with the message okay say",
		"ok!ay....y\r":        "yes, with the message okay",
		"!..okay\r":           "nothing, with the message kay",
		"!..yes please....\r": "no, with the message s please",
	} {
		synctest.Test(t, func(t *testing.T) {
			s := askedSession()
			for _, r := range script {
				switch r {
				case '!':
					s.proposal = proposal{seq: 9, waiting: 1}
					s.layout.boxes[inApproval].shown = true
					s.followProposal()
					continue
				case '.':
				default:
					s.input(keyOf(r))
				}
				time.Sleep(200 * time.Millisecond)
			}
			verdict := steer.Verdict("nothing")
			if s.approval.answered {
				verdict = answers[s.approval.selected].verdict
			}
			testkit.Equal(t, string(verdict)+", with the message "+s.message.text(), want)
		})
	}
}
