package main

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/testkit/pilot"
	"github.com/brainflame/brainflame/sessionlog"
)

// agent talks to the support agent that init writes.
func (s *studio) agent() {
	shop := filepath.Join(s.work, "support")
	check(exec.Command(filepath.Join(s.work, "brainflame"), "init", "--agent", shop).Run())
	server := model.Serve(
		calls(310, "", "find_order", `{"order":"1043"}`),
		says(372, "Your **two mugs** are on their way."),
		calls(410, "", "find_order", `{"order":"1402"}`),
		says(466, "I cannot find order `1402`. Could you check the number?"),
		calls(512, "A refund needs a delivered order, so I will look this one up first.", "find_order", `{"order":"1042"}`),
		calls(590, "", "refund", `{"order":"1042","reason":"The kettle leaks."}`),
		says(648, "I am sorry about the kettle. I have refunded **$39**:\n- It reaches your card in *three to five* days.\n- You need not send the kettle back."))
	defer server.Close()

	s.start("run", shop, "--model", "scripted", "--base-url", server.URL+"/v1", "--allow", "refund")
	s.press("Where is order 1043?"+pilot.Enter, "wake 1 ✓")
	s.press("The kettle in order 1402 leaks."+pilot.Enter, "wake 2 ✓")
	s.press("Sorry, it is 1042. Can I have my money back?"+pilot.Enter, "wake 3 ✓")
	s.shoot("agent")
	latest, err := sessionlog.Find(filepath.Join(s.work, "data"), "last")
	check(err)
	s.agentSession = latest
	s.press(pilot.Tab+":3"+pilot.Enter+"mmm", "model call 7")
	s.press("k"+pilot.Enter, "two mugs")
	s.shoot("call")
	s.press("quu", "by cost")
	s.shoot("cost")
	s.quit()
}

// difference reruns the agent's session with one of its instructions changed.
func (s *studio) difference() {
	path := filepath.Join(s.work, "support", "base.md")
	base, err := os.ReadFile(path)
	check(err)
	base = bytes.Replace(base, []byte("only an order that has been delivered"), []byte("any order"), 1)
	check(os.WriteFile(path, base, 0o644))
	s.start("rerun", s.agentSession)
	s.press("", "Refund any order")
	s.shoot("difference")
	s.Close()
}

func calls(input int, thinking, tool string, arguments payload.Arguments) http.HandlerFunc {
	return after(input, payload.ModelReply{Reasoning: thinking, Calls: []payload.Call{{ID: "call", Name: tool, Arguments: arguments}}})
}

func says(input int, text string) http.HandlerFunc {
	return after(input, payload.ModelReply{Text: text})
}

// after takes as long as a quick model would, for a prompt of so many tokens.
func after(input int, reply payload.ModelReply) http.HandlerFunc {
	output := 20 + len(reply.Text+reply.Reasoning)/4
	reply.Tokens = &payload.Tokens{Input: input, Output: output}
	return func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(time.Duration(output) * 8 * time.Millisecond)
		model.Answers(reply)(w, r)
	}
}
