package cli_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

const anthropicKey = "sk-ant-fedcba9876543210"

func (u *user) listen(replies ...http.HandlerFunc) *model.Server {
	server := model.Serve(replies...)
	u.t.Cleanup(server.Close)
	return server
}

// askedOf gives the protocol and the key of a server's latest request.
func askedOf(server *model.Server) string {
	last := server.Last()
	return last.Protocol.Name + " " + last.Header.Get("Authorization") + last.Header.Get("X-Api-Key")
}

func TestAKeyGoesOnlyToItsOwnProtocolsServer(t *testing.T) {
	u := newUser(t)
	leaks := model.Answers(payload.ModelReply{Text: apiKey + " and " + anthropicKey})
	openAI, anthropic := u.serve(leaks), u.listen(leaks)
	u.env = append(u.env, "ANTHROPIC_API_KEY="+anthropicKey, "ANTHROPIC_BASE_URL="+anthropic.URL)

	printed := u.out("run", "zero", "-m", "hi", "--api", "responses")
	Equal(t, askedOf(openAI), "responses Bearer "+apiKey)
	u.env = append(u.env, "BRAINFLAME_API=anthropic")
	printed += u.out("run", "zero", "-m", "hi")
	Equal(t, askedOf(anthropic), "anthropic "+anthropicKey)
	printed += u.out("run", "zero", "-m", "hi", "--api", "chat")
	Equal(t, askedOf(openAI), "chat Bearer "+apiKey)

	u.keepsNoKey(printed)
	Equal(t, strings.Contains(printed+u.out("events", "last"), anthropicKey), false)
}

func TestAResumeRecallsItsProtocolAndAddressTogether(t *testing.T) {
	u := newUser(t)
	server := u.listen(model.Answers(payload.ModelReply{Text: "Yes."}))
	u.env = append(u.env, "ANTHROPIC_API_KEY="+anthropicKey)
	u.out("run", "zero", "-m", "hi", "--model", "m", "--api", "anthropic", "--base-url", server.URL, "--budget", "30")
	_, stderr := u.run(0, "run", "--resume", "last", "-m", "and what about this?")
	Equal(t, askedOf(server), "anthropic "+anthropicKey)
	Holds(t, stderr, "warning: history is left out, to fit a budget of 30 bytes")

	_, stderr = u.run(1, "run", "--resume", "last", "-m", "hi", "--api", "chat")
	Holds(t, stderr, "no server is set")
	Equal(t, len(server.Requests()), 2)
}

func TestAProtocolOrABudgetThatCannotBeIsRefused(t *testing.T) {
	u := newUser(t)
	_, stderr := u.run(2, "run", "zero", "--api", "gemini")
	Holds(t, stderr, `--api: there is no API "gemini": choose from chat, responses and anthropic`)
	_, stderr = u.run(2, "run", "zero", "--budget", "-1")
	Holds(t, stderr, "--budget cannot be negative")
	u.env = append(u.env, "BRAINFLAME_API=gemini")
	_, stderr = u.run(1, "run", "zero")
	Holds(t, stderr, `BRAINFLAME_API: there is no API "gemini"`)
}

func TestAModelWithLittleContextRefusesOnlyOnce(t *testing.T) {
	u := newUser(t)
	const context = 6000
	server := u.serve(func(w http.ResponseWriter, r *http.Request) {
		size := len(model.RequestOf(r).Body)
		if size > context {
			model.Refuses(400, fmt.Sprintf("prompt is too long: %d tokens > %d maximum", size, context))(w, r)
		} else {
			model.Says(strings.Repeat("word ", 100), 0)(w, r)
		}
	})
	args := []string{"run", "zero"}
	for range 20 {
		args = append(args, "-m", "more")
	}
	_, stderr := u.run(0, args...)
	Equal(t, len(server.Requests()), 21)
	Holds(t, stderr, "bytes of history", "prompt is too long", "history is left out")
	Equal(t, strings.Contains(stderr, "--budget"), false)
}
