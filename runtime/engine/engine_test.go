package engine_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/engine"
)

const apiKey = "sk-test-0123456789abcdef"

var hello = []engine.Message{{Role: "user", Content: "hello"}}

func says(text string) http.HandlerFunc { return model.Answers(payload.ModelReply{Text: text}) }

// A trial is a server, and what a brain got from it.
type trial struct {
	*model.Server
	t       *testing.T
	options runtime.Options

	events   []engine.Event
	response engine.Response
	err      error
	record   Record
}

func serve(t *testing.T, protocol *wire.Protocol, replies ...http.HandlerFunc) *trial {
	server := model.Serve(replies...)
	t.Cleanup(server.Close)
	return &trial{Server: server, t: t, options: runtime.Options{Model: "m", API: protocol.Name, BaseURL: server.URL + "/v1", APIKey: apiKey}}
}

// ask makes the calls in one load, and keeps what the last one gave.
func (r *trial) ask(requests ...engine.Request) *trial {
	r.record = Run(r.t, Once(func(ctx context.Context) error {
		for _, request := range requests {
			r.events, r.response, r.err = nil, engine.Response{}, nil
			for e, err := range engine.Stream(ctx, request) {
				r.events, r.err = append(r.events, e), err
				if e.Response != nil {
					r.response = *e.Response
				}
			}
		}
		return nil
	}), r.options)
	return r
}

func (r *trial) types() (types []string) {
	for _, e := range r.events {
		types = append(types, e.Type)
	}
	return types
}

func (r *trial) sent(path string) string { return gjson.Get(r.Last().Body, path).Raw }

func (r *trial) warnings() string { return strings.Join(r.record.Lines("log:warning"), "\n") }

func (r *trial) failsWith(code string, parts ...string) {
	r.t.Helper()
	Equal(r.t, r.record.Lines("engine:failed"), []string{"engine:failed " + code})
	Holds(r.t, r.err, parts...)
}

func inEachProtocol(t *testing.T, test func(*testing.T, *wire.Protocol)) {
	for _, protocol := range wire.Protocols {
		t.Run(protocol.Name, func(t *testing.T) { test(t, protocol) })
	}
}

func TestACallsOwnSettingsAreSent(t *testing.T) {
	inEachProtocol(t, func(t *testing.T, protocol *wire.Protocol) {
		r := serve(t, protocol, says("hi"))
		r.options.BaseURL += "?api-version=7&sig=private"
		r.ask(engine.Request{
			Messages: hello, Model: "other", Temperature: new(0.0), MaxTokens: 77, Tools: []engine.Tool{},
			Extra: map[string]any{"top_k": 3, "metadata": map[string]any{"user": "u"}},
		})
		Check(t, r.err)
		Equal(t, r.Last().Protocol.Name, protocol.Name)
		Equal(t, r.Last().Query, "api-version=7&sig=private")
		Equal(t, r.Last().MaxTokens, 77)
		Equal(t, r.sent("[model,temperature,top_k,metadata.user,tools]"), `["other",0,3,"u"]`)
		Holds(t, string(r.record.Find("engine:start")[0].Extra), `"model":"other"`, `"top_k":3`)
		Equal(t, gjson.GetBytes(r.record.Find("load:start")[0].Extra, "options.baseUrl").Str, r.URL+"/v1?api-version=7")
	})
}

func TestThinkingComesFirstAndIsRecorded(t *testing.T) {
	inEachProtocol(t, func(t *testing.T, protocol *wire.Protocol) {
		tokens := payload.Tokens{Input: 90, Output: 20, Cached: 64, Reasoning: 12}
		r := serve(t, protocol, model.Answers(payload.ModelReply{Reasoning: "Hm.", Text: "Yes.", Tokens: &tokens, CostUSD: new(0.5)}))
		r.ask(engine.Request{Messages: hello})
		Equal(t, r.types(), []string{engine.ReasoningDelta, engine.TextDelta, engine.Text, engine.Stop, engine.Done})
		Equal(t, r.response.Reasoning, "Hm.")
		Equal(t, *r.response.Tokens, engine.Tokens(tokens))
		Equal(t, r.record.Lines("engine"), []string{"engine:start", "engine:reasoning Hm.", "engine:complete"})
		Holds(t, string(r.record.Find("engine:complete")[0].Extra),
			`"reasoning":"Hm."`, `"costUsd":0.5`, `"tokens":{"input":90,"output":20,"cached":64,"reasoning":12}`)
	})
}

func TestThinkingIsInTheLogBeforeTheCallEnds(t *testing.T) {
	r := serve(t, wire.Chat, func(w http.ResponseWriter, r *http.Request) {
		model.Send(w, `{"choices":[{"delta":{"reasoning_content":"Let me see"}}]}`)
		<-r.Context().Done()
	})
	rig := Start(t, Once(func(ctx context.Context) (err error) {
		for _, err = range engine.Stream(ctx, engine.Request{Messages: hello}) {
		}
		return err
	}), r.options, "go")
	rig.Await("engine:reasoning Let me see", 1)
	rig.Interrupt()
	Holds(t, string(rig.Wait().Find("engine:interrupted")[0].Extra), `"reasoning":"Let me see"`, `"firstTokenMs"`)
}

func TestWithToolsEveryCallIsYielded(t *testing.T) {
	tools := []engine.Tool{{Name: "refund", Description: "Refunds", Input: json.RawMessage(`{"type":"object"}`)}}
	inEachProtocol(t, func(t *testing.T, protocol *wire.Protocol) {
		calls := []payload.Call{{ID: "a", Name: "refund", Arguments: `{"order":"7"}`}, {ID: "b", Name: "unknown", Arguments: `{}`}}
		r := serve(t, protocol, model.Answers(payload.ModelReply{Calls: calls})).ask(engine.Request{Messages: hello, Tools: tools})
		Equal(t, r.Last().Tools, []payload.Tool{payload.Tool(tools[0])})
		Equal(t, r.events[:2], []engine.Event{
			{Type: engine.ToolCall, ID: "a", Name: "refund", Arguments: `{"order":"7"}`},
			{Type: engine.ToolCall, ID: "b", Name: "unknown", Arguments: `{}`},
		})
	})
	r := serve(t, wire.Chat, model.Calls(`{"code": oops`)).ask(engine.Request{Messages: hello, Tools: tools})
	Equal(t, r.events[0], engine.Event{Type: engine.ToolCall, ID: "call_0", Name: "run", Arguments: `{"code": oops`})
}

func TestAValueIsCheckedAgainstItsSchema(t *testing.T) {
	schema := json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`)
	request := engine.Request{Messages: hello, Schema: schema}
	inEachProtocol(t, func(t *testing.T, protocol *wire.Protocol) {
		r := serve(t, protocol, says(`{"n":4}`)).ask(request)
		Equal(t, string(r.response.Value), `{"n":4}`)
		Holds(t, r.sent(protocol.SchemaField), `"integer"`)
	})
	fenced := serve(t, wire.Chat, says("Here:\n```json\n{\"n\":4}\n```")).ask(request)
	Equal(t, gjson.GetBytes(fenced.response.Value, "n").Int(), 4)
	serve(t, wire.Chat, says(`{"n":"four"}`)).ask(request).failsWith("ENGINE_BAD_VALUE", "does not fit", "integer")
	serve(t, wire.Chat, says(`four`)).ask(request).failsWith("ENGINE_BAD_VALUE", "It said: four")
	serve(t, wire.Chat, model.Answers(payload.ModelReply{Text: `{"n`, StopReason: "length"})).ask(request).failsWith("ENGINE_BAD_VALUE", "cut off")

	bad := serve(t, wire.Chat, says("")).ask(engine.Request{Messages: hello, Schema: json.RawMessage(`{"$ref":"#/nowhere"}`)})
	Holds(t, bad.err, "the schema cannot be used")
	Equal(t, len(bad.Requests()), 0)
}

func TestAReplyThatIsLessThanAnAnswerIsSaidSo(t *testing.T) {
	inEachProtocol(t, func(t *testing.T, protocol *wire.Protocol) {
		for want, reply := range map[string]payload.ModelReply{
			"cut off at the token limit": {Text: "So", StopReason: "length"},
			"while thinking":             {Reasoning: "Hm", StopReason: "length"},
			"refused to answer":          {Text: "No.", Refused: true},
			"is empty":                   {},
		} {
			r := serve(t, protocol, model.Answers(reply)).ask(engine.Request{Messages: hello})
			Check(t, r.err)
			Holds(t, r.warnings(), want)
		}
		Equal(t, serve(t, protocol, says("Whole.")).ask(engine.Request{Messages: hello}).warnings(), "")
	})
}

func TestAKeyIsCutFromPiecesThatSpellIt(t *testing.T) {
	r := serve(t, wire.Chat, func(w http.ResponseWriter, _ *http.Request) {
		for _, field := range []string{"reasoning_content", "content"} {
			for _, piece := range []string{"it is " + apiKey[:5], apiKey[5:9], apiKey[9:] + ", sk"} {
				model.Send(w, `{"choices":[{"delta":{"`+field+`":"`+piece+`"}}]}`)
			}
		}
		model.Send(w, "[DONE]")
	}).ask(engine.Request{Messages: hello})
	var everything strings.Builder
	for _, e := range r.events {
		everything.WriteString(e.Content)
	}
	for _, e := range r.record.Events {
		everything.Write(e.Extra)
	}
	if strings.Contains(everything.String(), apiKey[9:]) {
		t.Errorf("the key is in %s", everything.String())
	}
	Holds(t, r.response.Text, "it is ", ", sk")
}

func TestAKeyDoesNotFollowARedirectToAnotherServer(t *testing.T) {
	inEachProtocol(t, func(t *testing.T, protocol *wire.Protocol) {
		other := serve(t, protocol, says("moved"))
		r := serve(t, protocol, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, other.URL+r.URL.Path, http.StatusTemporaryRedirect)
		}).ask(engine.Request{Messages: hello})
		Equal(t, r.response.Text, "moved")
		Holds(t, r.Last().Header, apiKey)
		for _, name := range wire.KeyHeaders {
			Equal(t, other.Last().Header.Get(name), "")
		}
	})
}

func TestALargeRequestIsRecordedUpToItsLimit(t *testing.T) {
	recorded := func(size int) gjson.Result {
		r := serve(t, wire.Chat, says("read")).ask(engine.Request{Messages: []engine.Message{{Role: "user", Content: strings.Repeat("x", size)}}})
		Equal(t, r.response.Text, "read")
		return gjson.ParseBytes(r.record.Find("engine:start")[0].Extra)
	}
	Equal(t, len(recorded(31<<20).Get("messages.0.content").Str), 31<<20)
	Holds(t, recorded(32<<20).Raw, `"model":"m"`, "over the limit of 32 MiB")
}

func TestWithoutToolsABadCallIsAnError(t *testing.T) {
	for want, reply := range map[string]http.HandlerFunc{
		"malformed":             model.Calls(`{"code": oops`),
		`the only one is "run"`: model.Uses("python", `{}`),
	} {
		record := Run(t, Once(func(ctx context.Context) (err error) {
			for _, err = range engine.Stream(ctx, engine.Request{Messages: []engine.Message{{Role: "user", Content: "go"}}}) {
				continue
			}
			return err
		}), serve(t, wire.Chat, reply).options)
		Holds(t, record.Find("engine:failed ENGINE_BAD_CALL")[0].Failure(), want)
	}
}
