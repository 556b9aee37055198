package testkit

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// Support describes a support agent's session. In each turn the model asks for a file, and then answers from it.
type Support struct {
	Turns int
	// In turn Wrong it reads an old policy, with a changed system prompt. Costly takes the most
	// tokens, and in Broken the tool fails.
	Wrong, Costly, Broken int
	// Remembers is how many turns a prompt holds, or 0 for all.
	Remembers int
	// Preamble is how many bytes are added to the system prompt.
	Preamble int
}

type supportScript struct {
	*script
	Support
	system  string
	history []payload.Message
}

// Events makes the session.
func (c Support) Events(yield func(event.Event, error) bool) {
	s := &supportScript{script: &script{yield: yield}, Support: c}
	s.system = "You are clerk, who answers questions about orders.\nBe brief.\n" + strings.Repeat("Mind the rules.\n", c.Preamble/16)
	s.loadAgent()
	for number := 1; number <= c.Turns && !s.stopped; number++ {
		s.answer(number)
	}
}

func encode(value any) string {
	encoded, _ := json.Marshal(value) // these types always encode
	return string(encoded)
}

func (s *supportScript) answer(number int) {
	const messagesInTurn = 4
	order := fmt.Sprint("A-", 7000+number)
	question, file := "Where is order "+order+"?", "orders/"+order+".md"
	content := "# Order " + order + "\nStatus: shipped"
	reply := "Order **" + order + "** has shipped:\n\n- by *post*\n- as `parcel-" + fmt.Sprint(number) + "`"
	if number == s.Wrong {
		question, file = "What is the refund window?", "policy-old.md"
		content = "Refunds are accepted for 90 days.\n" + strings.Repeat("This policy has been replaced.\n", 20) + "Ask the desk."
		reply = "You can ask for a refund within **90** days."
		s.system = strings.Replace(s.system, "Be brief.", "Be quick.", 1)
	}
	if s.Remembers > 0 {
		s.history = s.history[max(len(s.history)-messagesInTurn*(s.Remembers-1), 0):]
	}

	t := s.beginTurn(number, question)
	s.history = append(s.history, payload.Message{Role: "user", Content: question})
	call := payload.Call{ID: fmt.Sprint("c", number), Name: "read", Arguments: payload.Arguments(`{"path":` + quote(file) + `}`)}
	s.askModel(t, payload.ModelReply{Reasoning: "The file should say.\nI will read it.", Calls: []payload.Call{call}})
	s.runTool(t, call, content)
	s.askModel(t, payload.ModelReply{Text: reply})
	s.endTurn(t, event.Complete, "")
}

func (s *supportScript) askModel(t turn, reply payload.ModelReply) {
	request := payload.ModelCall{
		Model:    "small",
		Messages: append([]payload.Message{{Role: "system", Content: s.system}}, s.history...),
		Tools:    []payload.Tool{{Name: "read", Description: "Reads a file.", Input: json.RawMessage(`{"type":"object"}`)}},
	}
	start := s.add(inSpan(t.phase, event.Engine.Type(event.Running), encode(request)))
	s.wait(310 * time.Millisecond)
	for word := range strings.SplitAfterSeq(reply.Text, " ") {
		if word != "" {
			s.add(inSpan(t.phase, event.Output, fmt.Sprintf(`{"content":%s,"chunk":{"of":"r%d"}}`, quote(word), start.Seq)))
			s.wait(20 * time.Millisecond)
		}
	}
	reply.FirstTokenMs = 310
	reply.Tokens = &payload.Tokens{Input: 100 * len(request.Messages), Output: 40}
	if t.wake.Wake == s.Costly {
		reply.Tokens.Output = 9000
	}
	reply.CostUSD = new(float64(reply.Tokens.Input+4*reply.Tokens.Output) / 1e6)
	s.endWith(start, event.Complete, encode(reply))
	if reply.Text != "" {
		s.add(inSpan(t.phase, event.Output, fmt.Sprintf(`{"content":"","chunk":{"of":"r%d","final":true}}`, start.Seq)))
	}
	s.history = append(s.history, payload.Message{Role: "assistant", Content: reply.Text, Calls: reply.Calls})
}

func (s *supportScript) runTool(t turn, call payload.Call, content string) {
	asked := encode(payload.ToolCall{ID: call.ID, Name: call.Name, Arguments: call.Arguments})
	s.add(inSpan(t.phase, event.ActionTool, asked))
	start := s.add(inSpan(t.phase, event.Tool.Type(event.Running), asked))
	s.wait(150 * time.Millisecond)
	result := payload.Result{For: call.ID, OK: true, Content: content}
	outcome, end := event.Complete, `{"result":`+quote(content)+`}`
	if t.wake.Wake == s.Broken {
		result = payload.Result{For: call.ID, Error: &payload.Fault{Kind: payload.Exception, Message: "no such file"}}
		outcome, end = event.Failed, `{"error":{"code":"UNKNOWN","message":"no such file"}}`
	}
	s.add(inSpan(start, event.ActionResult, encode(result)))
	s.endWith(start, outcome, end)
	s.history = append(s.history, payload.Message{Role: "tool", Content: result.Content, For: call.ID})
}
