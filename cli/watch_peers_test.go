package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

// sdkAgents are the programs in testdata/agents, each with a protocol that it speaks.
var sdkAgents = [][2]string{
	{"openai.js", "chat"}, {"openai.js", "responses"}, {"anthropic.js", "anthropic"},
	{"ai-sdk.js", "chat"}, {"ai-sdk.js", "responses"}, {"ai-sdk.js", "anthropic"},
	{"langchain.js", "chat"}, {"langchain.js", "responses"}, {"langchain.js", "anthropic"},
}

const onlyLoopback = "NODE_OPTIONS=--import ./only-loopback.js"

func (u *user) installAgents(modules string) {
	sources, err := filepath.Glob("testdata/agents/*.js")
	Check(u.t, err)
	for _, source := range sources {
		text, err := os.ReadFile(source)
		Check(u.t, err)
		u.write(filepath.Base(source), string(text))
	}
	u.write("package.json", `{"type":"module"}`)
	Check(u.t, os.Symlink(modules, filepath.Join(u.dir, "node_modules")))
}

// pointAt gives each program the address as its own SDK wants it.
func (u *user) pointAt(server, program string) {
	u.env = []string{onlyLoopback, "OPENAI_API_KEY=" + watchedKey, "ANTHROPIC_API_KEY=" + watchedKey, "OPENAI_BASE_URL=" + server + "/v1", "ANTHROPIC_BASE_URL=" + server}
	if program == "ai-sdk.js" {
		u.env = append(u.env, "ANTHROPIC_BASE_URL="+server+"/v1")
	}
}

func (u *user) unwatched(command ...string) string {
	program := exec.Command(command[0], command[1:]...)
	program.Dir = u.dir
	program.Env = u.command().Env
	var stderr strings.Builder
	program.Stderr = &stderr
	stdout, err := program.Output()
	if err != nil {
		u.t.Fatalf("%v: %s", err, stderr.String())
	}
	return string(stdout)
}

func answersAsAShop(w http.ResponseWriter, r *http.Request) {
	messages := model.RequestOf(r).Messages
	reply := payload.ModelReply{Text: "You are welcome.", Tokens: &payload.Tokens{Input: 100, Output: 10}}
	last := messages[len(messages)-1]
	switch {
	case last.Role == "tool":
		reply.Text = "Both are on their way."
	case strings.Contains(last.Content, "orders"):
		reply.Text = ""
		for _, order := range []string{"17", "18"} {
			reply.Calls = append(reply.Calls, payload.Call{ID: "call_" + order, Name: "find_order", Arguments: payload.Arguments(`{"order":"` + order + `"}`)})
		}
	}
	w.Header().Set("Content-Type", "application/json")
	if model.RequestOf(r).Stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	model.Answers(reply)(w, r)
}

func eachSDKAgent(t *testing.T, test func(t *testing.T, u *user, command []string)) {
	modules := optIn(t, "BRAINFLAME_TEST_AGENT_SDKS")
	for _, agent := range sdkAgents {
		for _, manner := range []string{"streamed", "whole"} {
			t.Run(fmt.Sprint(agent[0], " ", agent[1], " ", manner), func(t *testing.T) {
				u := newUser(t)
				u.installAgents(modules)
				test(t, u, []string{"node", agent[0], agent[1], manner})
			})
		}
	}
}

func TestPeerSDKsAreWatchedUnchangedAndRerun(t *testing.T) {
	eachSDKAgent(t, func(t *testing.T, u *user, command []string) {
		server := model.Serve(answersAsAShop)
		defer server.Close()
		u.pointAt(server.URL, command[1])
		alone := u.unwatched(command...)
		Holds(t, alone, "(looking for order 18)", "Both are on their way.", "You are welcome.")

		Equal(t, u.out(append([]string{"watch", "--"}, command...)...), alone)
		requests := server.Requests()
		for i, request := range requests[:3] {
			Equal(t, requests[3+i].Body, request.Body)
		}
		record := u.last()
		Equal(t, record.Lines("stimulus", "run:", "engine:", "tool:", "action:result"), []string{
			"stimulus:text Where are orders 17 and 18?", "run:start", "engine:start", "engine:complete", "tool:start", "tool:start",
			"action:result Order 17 is on its way.", "tool:complete", "action:result Order 18 is on its way.", "tool:complete",
			"engine:start", "engine:complete", "run:complete",
			"stimulus:text Thank you.", "run:start", "engine:start", "engine:complete", "run:complete",
		})
		last, _ := payload.ModelCallOf(record.Find("engine:start")[2])
		Holds(t, fmt.Sprint(last.Messages), "shop's orders", "Where are orders", "find_order", "Order 18 is on its way.", "Both are on their way.", "Thank you.")
		mustLack(t, record.JSONLines(), watchedKey)

		server.Close()
		u.env = []string{onlyLoopback, "OPENAI_BASE_URL=" + server.URL, "ANTHROPIC_BASE_URL=" + server.URL}
		again, said := u.run(0, append([]string{"rerun", "last", "--"}, command...)...)
		Equal(t, again, alone)
		Holds(t, said, "No difference in 3 requests")
	})
}

// A model's words need not repeat, so the rerun stands in for the run without watch.
func TestPeerSDKsAreWatchedAgainstLlama(t *testing.T) {
	optIn(t, "BRAINFLAME_TEST_AGENT_SDKS")
	address := startLlama(t)
	eachSDKAgent(t, func(t *testing.T, u *user, command []string) {
		if command[2] == "responses" {
			t.Skip("llama.cpp stores no responses to go on from")
		}
		u.pointAt(address, command[1])
		watched := u.out(append([]string{"watch", "--"}, command...)...)
		record := u.last()
		Equal(t, record.Lines("run:", "engine:"), slices.Repeat([]string{"run:start", "engine:start", "engine:complete", "run:complete"}, 2))
		for _, end := range record.Find("engine:complete") {
			reply, _ := payload.ModelReplyOf(end)
			Equal(t, reply.Text != "", true)
			Holds(t, watched, reply.Text)
		}
		Equal(t, u.out(append([]string{"rerun", "last", "--"}, command...)...), watched)
	})
}
