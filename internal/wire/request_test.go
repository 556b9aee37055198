package wire_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/wire"
)

func fullRequest() wire.Request {
	return wire.Request{Stream: true, ModelCall: payload.ModelCall{
		Model: "m", MaxTokens: 9, Temperature: new(float64),
		Messages: []payload.Message{
			{Role: "system", Content: "rules"},
			{Role: "user", Content: "ask"},
			{Role: "assistant", Content: "say", Calls: []payload.Call{{ID: "a", Name: "f", Arguments: `{"x":1}`}}},
			{Role: "tool", For: "a", Content: "result"},
		},
		Tools:  []payload.Tool{{Name: "f", Description: "d", Input: json.RawMessage(`{"type":"object"}`)}},
		Schema: json.RawMessage(`{"z":1,"a":2}`),
		Extra:  map[string]json.RawMessage{"seed": json.RawMessage("7")},
	}}
}

func written(t *testing.T, protocol *wire.Protocol, request wire.Request) string {
	body, err := protocol.WriteRequest(request)
	Check(t, err)
	return string(body)
}

func TestARequestIsWrittenAsEachProtocolHasIt(t *testing.T) {
	for protocol, want := range map[*wire.Protocol]string{
		wire.Chat: `{"max_tokens":9,"messages":[{"content":"rules","role":"system"},{"content":"ask","role":"user"},` +
			`{"content":"say","role":"assistant","tool_calls":[{"function":{"arguments":"{\"x\":1}","name":"f"},"id":"a","type":"function"}]},` +
			`{"content":"result","role":"tool","tool_call_id":"a"}],"model":"m",` +
			`"response_format":{"json_schema":{"name":"reply","schema":{"z":1,"a":2}},"type":"json_schema"},"seed":7,"stream":true,"stream_options":{"include_usage":true},` +
			`"temperature":0,"tools":[{"function":{"description":"d","name":"f","parameters":{"type":"object"}},"type":"function"}]}`,
		wire.Responses: `{"include":["reasoning.encrypted_content"],"input":[{"content":"rules","role":"system","type":"message"},{"content":"ask","role":"user","type":"message"},` +
			`{"content":[{"annotations":[],"text":"say","type":"output_text"}],"role":"assistant","status":"completed","type":"message"},` +
			`{"arguments":"{\"x\":1}","call_id":"a","name":"f","type":"function_call"},{"call_id":"a","output":"result","type":"function_call_output"}],` +
			`"max_output_tokens":9,"model":"m","seed":7,"store":false,"stream":true,"temperature":0,` +
			`"text":{"format":{"name":"reply","schema":{"z":1,"a":2},"strict":false,"type":"json_schema"}},` +
			`"tools":[{"description":"d","name":"f","parameters":{"type":"object"},"strict":false,"type":"function"}]}`,
		wire.Anthropic: `{"max_tokens":9,"messages":[{"role":"user","content":[{"text":"ask","type":"text"}]},` +
			`{"role":"assistant","content":[{"text":"say","type":"text"},{"id":"a","input":{"x":1},"name":"f","type":"tool_use"}]},` +
			`{"role":"user","content":[{"content":"result","tool_use_id":"a","type":"tool_result"}]}],"model":"m",` +
			`"output_config":{"format":{"schema":{"z":1,"a":2},"type":"json_schema"}},"seed":7,"stream":true,"system":"rules","temperature":0,` +
			`"tools":[{"description":"d","input_schema":{"type":"object"},"name":"f"}]}`,
	} {
		Equal(t, written(t, protocol, fullRequest()), want)
		read, err := protocol.ReadRequest([]byte(want))
		Check(t, err)
		Equal(t, read, fullRequest())
	}
}

func TestExtraIsMergedAndNullRemoves(t *testing.T) {
	request := fullRequest()
	Check(t, json.Unmarshal([]byte(`{"output_config":{"effort":"low"},"temperature":null,"thinking":{"budget_tokens":20000}}`), &request.Extra))
	request.MaxTokens = 0
	body := written(t, wire.Anthropic, request)
	Holds(t, body, `"output_config":{"effort":"low","format":{`, `"max_tokens":36000`)
	Equal(t, strings.Contains(body, "temperature"), false)
}

func TestWhatWasKeptGoesBackInItsOwnProtocolAlone(t *testing.T) {
	for protocol, c := range map[*wire.Protocol]struct{ sample, want string }{
		wire.Chat:      {"a signature on a call", `"extra_content":{"g":{"sig":"s"}}`},
		wire.Anthropic: {"signed thinking, text and a call", `[{"signature":"s","thinking":"hm","type":"thinking"},{"data":"x","type":"redacted_thinking"},{"text":"hi","type":"text"},{"id":"a",`},
		wire.Responses: {"thinking, text and a call", `"encrypted_content":"x"},{"content":[{"annotations":[],"text":"hi","type":"output_text"}],"id":"m","phase":"commentary"`},
	} {
		var reply payload.ModelReply
		for _, s := range samples[protocol] {
			if s.name == c.sample {
				reply, _ = protocol.ReadReply(strings.NewReader(s.body), ignore)
			}
		}
		var request, bare wire.Request
		request.Messages = []payload.Message{{Role: "assistant", Content: reply.Text, Calls: reply.Calls, Kept: reply.Kept}}
		call := reply.Calls[0]
		call.Kept = ""
		bare.Messages = []payload.Message{{Role: "assistant", Content: reply.Text, Calls: []payload.Call{call}}}
		Holds(t, written(t, protocol, request), c.want)
		for _, other := range wire.Protocols {
			if other != protocol {
				Equal(t, written(t, other, request), written(t, other, bare))
			}
		}
	}
}

func TestOtherProgramsRequestsAreRead(t *testing.T) {
	want := []payload.Message{{Role: "system", Content: "rules"}, {Role: "user", Content: "look\n\n[image]"}}
	for protocol, body := range map[*wire.Protocol]string{
		wire.Chat:      `{"messages":[{"role":"developer","content":[{"type":"text","text":"rules"}]},{"role":"user","content":[{"text":"look"},{"type":"image"}]}]}`,
		wire.Responses: `{"instructions":"rules","input":[{"role":"user","content":[{"type":"input_text","text":"look"},{"type":"image"}]}]}`,
		wire.Anthropic: `{"system":[{"type":"text","text":"rules"}],"messages":[{"role":"user","content":[{"type":"text","text":"look"},{"type":"image"}]}]}`,
	} {
		request, err := protocol.ReadRequest([]byte(body))
		Check(t, err)
		Equal(t, request.Messages, want)
	}
	request, err := wire.Responses.ReadRequest([]byte(`{"input":"hi","previous_response_id":"r"}`))
	Check(t, err)
	Equal(t, request.Messages, []payload.Message{{Role: "user", Content: "hi"}})
	Equal(t, string(request.Extra["previous_response_id"]), `"r"`)
	_, err = wire.Chat.ReadRequest([]byte("[]"))
	Holds(t, err, "not a JSON object")
}

func TestAReplyThatIsWrittenIsReadAsItWas(t *testing.T) {
	want := payload.ModelReply{
		Text: "a\nb", Reasoning: "hm", StopReason: "tool_calls", CostUSD: new(0.5),
		Calls:  []payload.Call{{ID: "a", Name: "f", Arguments: `{"x":1}`}, {ID: "b", Name: "g", Arguments: "{}"}},
		Tokens: &payload.Tokens{Input: 20, Output: 9, Cached: 16, Reasoning: 7},
	}
	for _, protocol := range wire.Protocols {
		for _, stream := range []bool{false, true} {
			var body strings.Builder
			Check(t, protocol.WriteReply(&body, "m", want, stream))
			got, err := protocol.ReadReply(strings.NewReader(body.String()), ignore)
			Check(t, err)
			got.Kept, got.Calls[0].Kept, got.Calls[1].Kept = "", "", ""
			Equal(t, got, want)
		}
	}
}

func TestAnEndpointKeepsTheQuery(t *testing.T) {
	for _, c := range []struct {
		protocol   *wire.Protocol
		base, want string
	}{
		{wire.Chat, "http://h/d/m%2F1/?api-version=1", "http://h/d/m%2F1/chat/completions?api-version=1"},
		{wire.Chat, "http://h/v1/chat/completions", "http://h/v1/chat/completions"},
		{wire.Responses, "http://h/v1", "http://h/v1/responses"},
		{wire.Anthropic, "http://h", "http://h/v1/messages"},
		{wire.Anthropic, "http://h/v1/", "http://h/v1/messages"},
	} {
		base, err := url.Parse(c.base)
		Check(t, err)
		Equal(t, c.protocol.Endpoint(base).String(), c.want)
	}
}

// Whatever is read can be recorded, and sent on in any protocol.
func FuzzRequest(f *testing.F) {
	for _, protocol := range wire.Protocols {
		body, _ := protocol.WriteRequest(fullRequest())
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, protocol := range wire.Protocols {
			request, err := protocol.ReadRequest(body)
			if err != nil {
				continue
			}
			_, err = json.Marshal(request)
			Check(t, err)
			request.Messages = wire.Mend(request.Messages)
			Equal(t, wire.Mend(request.Messages), request.Messages)
			for _, other := range wire.Protocols {
				written(t, other, request)
			}
		}
	})
}

func TestIDsThatAProtocolWouldMakeOneAreKeptApart(t *testing.T) {
	const odd = "functions.run:0"
	mended := wire.Mend([]payload.Message{{Role: "assistant", Calls: []payload.Call{{ID: odd}, {ID: wire.ShortID(odd)}}}})
	if mended[0].Calls[1].ID == wire.ShortID(odd) {
		t.Errorf("the second call kept the id that Anthropic's protocol gives the first")
	}
}
