package engine_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime/engine"
)

// refusesWhile is a server that complains as long as the request's body has some text.
func refusesWhile(unwanted, complaint string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(model.RequestOf(r).Body, unwanted) {
			model.Refuses(400, complaint)(w, r)
		} else {
			says(`{}`)(w, r)
		}
	}
}

func TestARefusedRequestIsChangedByWhatTheServerSays(t *testing.T) {
	request := engine.Request{
		MaxTokens: 900, Temperature: new(0.0), Schema: json.RawMessage(`{"title":"Shape"}`), Extra: map[string]any{"top_k": 3},
		Messages: []engine.Message{
			{Role: "system", Content: "Be brief."},
			{Role: "user", Content: "one"},
			{Role: "assistant", Calls: []engine.Call{{ID: "call_with_a_long_id", Content: "1"}}, Kept: `{"chat":{"reasoning_content":"hm"}}`},
			{Role: "tool", For: "call_with_a_long_id", Content: "1"},
			{Role: "assistant", Content: "It is 1."},
			{Role: "user", Content: "two"},
		},
	}
	for _, c := range []struct{ unwanted, complaint, told, wanted string }{
		{`"temperature"`, "Unsupported value: 'temperature' does not support 0", "without temperature", `"top_k":3`},
		{`"top_k"`, "Unrecognized request argument supplied: top_k", "without top_k", `"temperature":0`},
		{`"stream_options"`, "include_usage: Extra inputs are not permitted", "without stream_options", `"stream":true`},
		{`"max_tokens"`, "'max_tokens' is not supported. Use 'max_completion_tokens'.", "with max_completion_tokens", `"max_completion_tokens":900`},
		{`"response_format"`, "This response_format type is unavailable now", "without response_format", `\"title\":\"Shape\"`},
		{`"tools"`, "this model does not support tools", "without tools", "[called run with"},
		{`"stream":true`, "streaming is not supported for this model", "without streaming", `"tools"`},
		{`"system"`, "System role not supported", "instructions as the user's", `Be brief.\n\none`},
		{"long_id", "Tool call id must be a-z, A-Z, 0-9, with a length of 9.", "with short ids", `"tool_call_id"`},
		{"reasoning_content", "property 'reasoning_content' is unsupported", "without its messages' reasoning_content", `"tool_calls"`},
		{`"role":"tool"`, "Conversation roles must alternate user/assistant", "history as plain text", "[result]"},
	} {
		t.Run(c.told, func(t *testing.T) {
			r := serve(t, wire.Chat, refusesWhile(c.unwanted, c.complaint)).ask(request)
			Check(t, r.err)
			Equal(t, len(r.Requests()), 2)
			Holds(t, r.Last().Body, c.wanted)
			Holds(t, r.warnings(), c.told, c.complaint)
			Holds(t, string(r.record.Find("engine:complete")[0].Extra), `"sent":[`)
		})
	}
}

func TestAChangeIsRememberedForItsModel(t *testing.T) {
	request := engine.Request{Messages: hello, Temperature: new(0.0)}
	other := request
	other.Model = "other"
	r := serve(t, wire.Chat, refusesWhile("temperature", "temperature is not supported")).ask(request, request, other)
	var asked []string
	for _, got := range r.Requests() {
		asked = append(asked, fmt.Sprint(got.Model, " ", got.Temperature != nil))
	}
	Equal(t, asked, []string{"m true", "m false", "m false", "other true", "other false"})
}

func TestWhatNoChangeWouldMendIsReportedAtOnce(t *testing.T) {
	request := engine.Request{Messages: hello, MaxTokens: 900_000}
	for _, complaint := range []string{
		"Invalid schema for function 'run': tools[0].function.parameters is not supported",
		"max_tokens must be at most 8192",
		"Your account is suspended",
	} {
		r := serve(t, wire.Chat, model.Refuses(400, complaint)).ask(request)
		r.failsWith("ENGINE_REFUSED", complaint)
		Equal(t, len(r.Requests()), 1)
	}
}

// hasContext is a server that takes bodies up to a size.
func hasContext(size int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if len(model.RequestOf(r).Body) > size {
			model.Refuses(400, "the request exceeds the available context size")(w, r)
		} else {
			says("fits")(w, r)
		}
	}
}

func TestATooLargeRequestLosesItsOldestHistory(t *testing.T) {
	messages := []engine.Message{{Role: "system", Content: "Be brief."}}
	for i := range 40 {
		id := fmt.Sprint("c", i)
		messages = append(messages,
			engine.Message{Role: "user", Content: fmt.Sprint("question ", i, strings.Repeat(".", 1000))},
			engine.Message{Role: "assistant", Calls: []engine.Call{{ID: id, Content: "1"}}},
			engine.Message{Role: "tool", For: id, Content: "1"})
	}
	inEachProtocol(t, func(t *testing.T, protocol *wire.Protocol) {
		r := serve(t, protocol, hasContext(8000)).ask(engine.Request{Messages: messages})
		Equal(t, r.response.Text, "fits")
		Holds(t, r.Last().Body, "Be brief.", "question 38", "question 39")
		Equal(t, faultIn(r.Last()), "")
		Holds(t, r.warnings(), "bytes of history", "exceeds the available context size")

		long := []engine.Message{{Role: "user", Content: "start" + strings.Repeat(".", 100_000) + "end"}}
		r = serve(t, protocol, hasContext(8000)).ask(engine.Request{Messages: long})
		Holds(t, r.Last().Messages[0].Content, "start..", "[… cut …]", "..end")

		serve(t, protocol, hasContext(10)).ask(engine.Request{Messages: messages}).failsWith("ENGINE_REFUSED", "too large for m", "shorten the instructions")
	})
}
