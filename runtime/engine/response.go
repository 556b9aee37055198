package engine

import (
	"encoding/json"
	"fmt"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/wire"
)

func responseOf(reply payload.ModelReply) Response {
	response := Response{
		Text: reply.Text, Reasoning: reply.Reasoning, StopReason: reply.StopReason, Refused: reply.Refused,
		Kept: reply.Kept, Tokens: (*Tokens)(reply.Tokens), CostUSD: reply.CostUSD,
	}
	for _, c := range reply.Calls {
		response.Calls = append(response.Calls, Call{ID: c.ID, Content: c.Content, Name: c.Name, Arguments: Arguments(c.Arguments), Kept: c.Kept})
	}
	return response
}

// giveIDs makes up those that the server left out or used twice.
func giveIDs(calls []payload.Call) {
	used := map[string]bool{}
	for i := range calls {
		for n := i + 1; calls[i].ID == "" || used[calls[i].ID]; n += len(calls) {
			calls[i].ID = fmt.Sprint("call-", n)
		}
		used[calls[i].ID] = true
	}
}

// codeOf returns the code of a call of run, and whether it is one.
func codeOf(call payload.Call) (string, bool) {
	var given struct{ Code *string }
	err := json.Unmarshal([]byte(call.Arguments), &given)
	if call.Name != payload.RunTool.Name || err != nil || given.Code == nil {
		return "", false
	}
	return *given.Code, true
}

// asCode turns the reply's calls into code to run. One that it cannot stays as the model wrote it.
func asCode(reply *payload.ModelReply) error {
	const badCall = "ENGINE_BAD_CALL"
	for i, call := range reply.Calls {
		code, ok := codeOf(call)
		switch {
		case ok:
			reply.Calls[i] = payload.Call{ID: call.ID, Content: code, Kept: call.Kept}
		case wire.IsCut(*reply):
			return kernel.Errorf(badCall, "the model reached its token limit inside the arguments of a tool call")
		case call.Name != payload.RunTool.Name:
			return kernel.Errorf(badCall, "the model called a tool %.200q, and the only one is %q", call.Name, payload.RunTool.Name)
		default:
			return kernel.Errorf(badCall, `the model's tool arguments are malformed: wanted JSON like {"code": "…"}, got %.200s`, call.Arguments)
		}
	}
	return nil
}

// shortfall says how a reply is less than an answer, if it is, with a code for the notice.
func shortfall(reply payload.ModelReply) (code, text string) {
	const remedy = ": raise the call's maxTokens, or the server's limit or context size"
	isEmpty := reply.Text == "" && len(reply.Calls) == 0
	switch {
	case wire.IsCut(reply) && isEmpty && reply.Reasoning != "":
		return "cut", "the model reached its token limit while thinking, and gave no answer" + remedy
	case wire.IsCut(reply):
		return "cut", "the reply was cut off at the token limit" + remedy
	case wire.IsFiltered(reply):
		return "filtered", fmt.Sprintf("the server's content filter stopped the reply (%.100s)", reply.StopReason)
	case reply.Refused:
		return "refused", "the model refused to answer"
	case !wire.IsWhole(reply):
		return "cut", fmt.Sprintf("the server cut the reply short (%.100s)", reply.StopReason)
	case isEmpty:
		return "empty", "the model's reply is empty"
	default:
		return "", ""
	}
}
