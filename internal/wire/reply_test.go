package wire_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/wire"
)

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

// deltas makes a stream of Chat Completions.
func deltas(each ...string) string {
	for i := range each {
		each[i] = `{"choices":[{"delta":` + each[i] + `}]}`
	}
	return events(append(each, "[DONE]")...)
}

func calls(each ...string) string {
	for i := range each {
		each[i] = `{"tool_calls":[` + each[i] + `]}`
	}
	return deltas(each...)
}

func ignore(wire.Piece) error { return nil }

func summary(reply payload.ModelReply, err error) string {
	var parts []string
	add := func(name string, value any, isSet bool) {
		if isSet {
			parts = append(parts, fmt.Sprint(name, value))
		}
	}
	add("thinks ", reply.Reasoning, reply.Reasoning != "")
	add("says ", reply.Text, reply.Text != "")
	for _, call := range reply.Calls {
		add("calls ", strings.TrimSpace(fmt.Sprint(call.ID, ":", call.Name, " ", call.Arguments, " ", call.Kept)), true)
	}
	add("refused", "", reply.Refused)
	add("ends ", reply.StopReason, reply.StopReason != "")
	add("keeps ", reply.Kept, reply.Kept != "")
	if reply.Tokens != nil {
		add("tokens ", *reply.Tokens, true)
	}
	if reply.CostUSD != nil {
		add("$", *reply.CostUSD, true)
	}
	add("fails ", err, err != nil)
	return strings.Join(parts, " | ")
}

type sample struct {
	name, body, want string
}

const hi = `{"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}`

var samples = map[*wire.Protocol][]sample{
	wire.Chat: {
		{"no blank lines", "data: " + hi + "\ndata: [DONE]", "says hi | ends stop"},
		{"a mark, CRLF and comments", "\uFEFF: wait\r\n\r\nid: 1\r\ndata:" + hi + "\r\n\r\n", "says hi | ends stop"},
		{"data on several lines", "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"hi\"}}]}\n\ndata: [DONE]\n\n", "says hi"},
		{"lines of bare JSON", `{"choices":[{"delta":{"content":"oh "}}]}` + "\n" + hi + "\n", "says oh hi | ends stop"},
		{"pings", events("ping", "", "null", hi), "says hi | ends stop"},
		{"whole and indented", "{\n \"choices\": [\n  {\"message\": {\"content\": \"hi\"}}\n ]\n}", "says hi | ends stop"},
		{"a whole message after its deltas", events(`{"choices":[{"delta":{"content":"hi"}}]}`, `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}]}`), "says hi | ends stop"},
		{"a second choice", events(`{"choices":[{"index":0,"delta":{"content":"a"}}]}`, `{"choices":[{"index":1,"delta":{"content":"b"}}]}`, "[DONE]"), "says a"},
		{"nulls and empties", events(`{"error":null,"usage":null,"choices":[{"delta":{"content":null,"tool_calls":null,"function_call":null,"reasoning":"","images":[]},"finish_reason":""}]}`, hi), "says hi | ends stop"},
		{"a cut", events(`{"choices":[{"delta":{"content":"h"}}]}`), "says h | fails unexpected EOF"},
		{"a cut inside a chunk", events(`{"choices":[{"delta":{"content":"h"}}]}`) + `data: {"cho`, `says h | fails a chunk is not JSON: {"cho`},
		{"a refusal", deltas(`{"refusal":"No."}`), "says No. | refused"},

		{"thinking that repeats a word", deltas(`{"reasoning_content":"ha"}`, `{"reasoning_content":"ha"}`), `thinks haha | keeps {"chat":{"reasoning_content":"haha"}}`},
		{"thinking in two fields", deltas(`{"reasoning":"a","reasoning_content":"a"}`), `thinks a | keeps {"chat":{"reasoning":"a","reasoning_content":"a"}}`},
		{
			"thinking in a list of parts",
			deltas(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]}]}`, `{"content":[{"type":"thinking","thinking":[{"type":"text","text":"b"}]},{"type":"text","text":"c"}]}`, `{"content":"d"}`),
			`thinks ab | says cd | keeps {"chat":{"parts":[{"thinking":[{"text":"ab","type":"text"}],"type":"thinking"}]}}`,
		},
		{
			"details with a late signature",
			deltas(`{"reasoning_details":[{"type":"t","index":0,"text":"a","format":"f"}]}`, `{"reasoning_details":[{"type":"t","index":0,"text":"a","format":"f"}]}`,
				`{"reasoning_details":[{"type":"t","index":0,"signature":"s"}]}`, `{"reasoning_details":[{"type":"e","data":"x"}]}`, `{"reasoning_details":[{"type":"e","data":"y"}]}`),
			`thinks aa | keeps {"chat":{"reasoning_details":[{"format":"f","index":0,"signature":"s","text":"aa","type":"t"},{"data":"x","type":"e"},{"data":"y","type":"e"}]}}`,
		},
		{"a field of no known meaning", deltas(`{"seal":{"n":12345678901234567890},"count":1}`), `keeps {"chat":{"seal":{"n":12345678901234567890}}}`},

		{"a call in pieces", calls(`{"index":0,"id":"a","function":{"name":"f","arguments":""}}`, `{"index":0,"function":{"arguments":"{\"x\":"}}`, `{"index":0,"function":{"arguments":"1}"}}`), `calls a:f {"x":1}`},
		{"interleaved calls", calls(`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}`, `{"index":1,"id":"b","function":{"name":"g","arguments":"{"}}`, `{"index":0,"function":{"arguments":"\"x\":1}"}}`, `{"index":1,"function":{"arguments":"}"}}`), `calls a:f {"x":1} | calls b:g {}`},
		{"one index for all", calls(`{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}`, `{"index":0,"id":"b","function":{"name":"f","arguments":"{}"}}`), `calls a:f {} | calls b:f {}`},
		{"no index and no id", calls(`{"id":"","function":{"name":"f","arguments":"{\"x\":1}"}},{"function":{"name":"f","arguments":"{\"x\":1}"}}`), `calls :f {"x":1} | calls :f {"x":1}`},
		{"one id for all", calls(`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":1}"}}`, `{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":2}"}}`), `calls a:f {"x":1} | calls a:f {"x":2}`},
		{"a new id in each piece", calls(`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}`, `{"index":0,"id":"b","function":{"arguments":"}"}}`), `calls a:f {}`},
		{"the name in each piece", calls(`{"id":"a","function":{"name":"f","arguments":"{\"x\":"}}`, `{"id":"a","function":{"name":"f","arguments":"{}"}}`, `{"id":"a","function":{"name":"f","arguments":"}"}}`), `calls a:f {"x":{}}`},
		{"a new index in each piece", calls(`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}`, `{"index":1,"function":{"arguments":"}"}}`), `calls a:f {}`},
		{"a placeholder first", calls(`{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}`, `{"index":0,"function":{"arguments":"{\"x\":1}"}}`), `calls a:f {"x":1}`},
		{"the whole call again", calls(`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":1}"}}`, `{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":1}"}}`), `calls a:f {"x":1}`},
		{"arguments as an object, and none", calls(`{"index":0,"id":7,"function":{"name":"f","arguments":{"x":1}}}`, `{"index":1,"id":"b","function":{"name":"g"}}`), `calls 7:f {"x":1} | calls b:g {}`},
		{"the older function_call", deltas(`{"function_call":{"name":"f","arguments":"{"}}`, `{"function_call":{"arguments":"}"}}`), `calls :f {}`},
		{"a signature on a call", calls(`{"id":"a","function":{"name":"f","arguments":"{}"},"extra_content":{"g":{"sig":"s"}}}`), `calls a:f {} {"chat":{"extra_content":{"g":{"sig":"s"}}}}`},

		{"usage with details", events(hi, `{"usage":{"prompt_tokens":20,"completion_tokens":9,"total_tokens":29,"cost":0,"prompt_tokens_details":{"cached_tokens":16},"completion_tokens_details":{"reasoning_tokens":7}}}`), "says hi | ends stop | tokens {20 9 16 7} | $0"},
		{"thinking counted apart", events(hi, `{"usage":{"prompt_tokens":20,"completion_tokens":9,"total_tokens":36,"prompt_cache_hit_tokens":"4"}}`), "says hi | ends stop | tokens {20 16 4 7}"},
		{"zeros for usage", events(hi, `{"usage":{"prompt_tokens":0,"completion_tokens":-1,"cost":1e999}}`), "says hi | ends stop"},

		{"an error among other keys", events(`{"id":"1","choices":[{"delta":{"content":"h"}}],"error":{"message":"gone"}}`), "says h | fails gone"},
		{"an error in the choice", events(`{"choices":[{"error":{"message":"gone"},"finish_reason":"error"}]}`), "ends error | fails gone"},
		{"an error after the end", events(hi, `{"error":"gone"}`), "says hi | ends stop | fails gone"},
		{"an error event", "event: error\ndata: gone\n\n", "fails gone"},
		{"an error field", "error: {\"message\":\"gone\"}\n\n", "fails gone"},
		{"an indented error after events", events(`{"choices":[{"delta":{"content":"h"}}]}`) + "[{\n  \"error\": {\n    \"message\": \"gone\"\n  }\n}\n]", "says h | fails gone"},
		{"a gateway's own message", `{"code":1002,"msg":"gone"}`, "fails gone"},
		{"a web page", "<html>\n  <p>Sign in</p>\n</html>", "fails <html> <p>Sign in</p> </html>"},
	},
	wire.Anthropic: {
		{
			"signed thinking, text and a call",
			events(`{"type":"message_start","message":{"content":[],"usage":{"input_tokens":3,"cache_read_input_tokens":10,"cache_creation_input_tokens":5,"output_tokens":1}}}`,
				`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`, `{"type":"ping"}`,
				`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hm"}}`,
				`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}}`,
				`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"x"}}`,
				`{"type":"content_block_start","index":2,"content_block":{"type":"text","text":"h"}}`,
				`{"type":"content_block_delta","index":2,"delta":{"type":"text_delta","text":"i"}}`,
				`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}`,
				`{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":"{\"x\":1}"}}`,
				`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":null,"output_tokens":9,"output_tokens_details":{"thinking_tokens":4}}}`, `{"type":"message_stop"}`),
			`thinks hm | says hi | calls a:f {"x":1} | ends tool_calls | keeps {"anthropic":{"parts":[{"signature":"s","thinking":"hm","type":"thinking"},{"data":"x","type":"redacted_thinking"},"text","call"]}} | tokens {18 9 10 4}`,
		},
		{"names alone, and no blocks", "event: content_block_delta\ndata: {\"delta\":{\"text\":\"hi\"}}\n\nevent: message_stop\ndata: {}\n\n", "says hi"},
		{"whole", `{"type":"message","content":[{"type":"text","text":"hi"},{"type":"tool_use","id":"a","name":"f","input":{"x":1}}],"stop_reason":"max_tokens"}`, `says hi | calls a:f {"x":1} | ends length`},
		{"a refusal", events(`{"type":"message_delta","delta":{"stop_reason":"refusal"}}`), "refused | ends refusal"},
		{"an error", events(`{"type":"content_block_delta","delta":{"text":"h"}}`, `{"type":"error","error":{"type":"overloaded_error","message":"gone"}}`), "says h | fails gone"},
		{"a cut", events(`{"type":"content_block_delta","delta":{"text":"h"}}`), "says h | fails unexpected EOF"},
	},
	wire.Responses: {
		{
			"thinking, text and a call",
			events(`{"type":"response.output_item.added","output_index":0,"item":{"type":"reasoning","id":"r","summary":[]}}`,
				`{"type":"response.reasoning_summary_text.delta","item_id":"r","summary_index":0,"delta":"a"}`,
				`{"type":"response.reasoning_summary_text.delta","item_id":"r","summary_index":1,"delta":"b"}`,
				`{"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","id":"r","summary":[],"encrypted_content":"x"}}`,
				`{"type":"response.output_item.added","output_index":1,"item":{"type":"message","id":"m","phase":"commentary"}}`,
				`{"type":"response.output_text.delta","item_id":"m","delta":"hi"}`,
				`{"type":"response.output_item.added","output_index":2,"item":{"type":"function_call","id":"fc","call_id":"a","name":"f","arguments":""}}`,
				`{"type":"response.function_call_arguments.delta","item_id":"fc","delta":"{\"x\":1}"}`,
				`{"type":"response.completed","response":{"status":"completed","error":null,"output":[],"usage":{"input_tokens":20,"output_tokens":9,"input_tokens_details":{"cached_tokens":16},"output_tokens_details":{"reasoning_tokens":7}}}}`),
			"thinks a\n\nb | says hi | " + `calls a:f {"x":1} {"responses":{"id":"fc"}} | ends tool_calls | ` +
				`keeps {"responses":{"id":"m","parts":[{"type":"reasoning","id":"r","summary":[],"encrypted_content":"x"},"text","call"],"phase":"commentary"}} | tokens {20 9 16 7}`,
		},
		{
			"a new id in every event",
			events(`{"type":"response.output_text.delta","item_id":"1","delta":"h"}`, `{"type":"response.output_text.delta","item_id":"2","delta":"i"}`,
				`{"type":"response.completed","response":{"output":[{"type":"message","id":"3","content":[{"type":"output_text","text":"hi"}]}]}}`),
			"says hi | ends stop",
		},
		{"no deltas", events(`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}}`,
			`{"type":"response.completed","response":{"output":[{"type":"function_call","call_id":"a","name":"f","arguments":"{}"},{"content":[{"text":"hi"}]}]}}`), "says hi | calls a:f {} | ends tool_calls"},
		{"whole and refused", `{"object":"response","status":"completed","output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}`, "says No. | refused | ends stop"},
		{"at its limit", events(`{"type":"response.incomplete","response":{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}}}`), "ends length"},
		{"failed", events(`{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"gone"}}}`), "ends failed | fails gone"},
		{"an error event", events(`{"type":"error","code":null,"message":"gone"}`), "fails gone"},
		{"a cut", events(`{"type":"response.output_text.delta","delta":"h"}`), "says h | fails unexpected EOF"},
	},
}

func TestDialectsAreRead(t *testing.T) {
	for protocol, all := range samples {
		for _, s := range all {
			t.Run(protocol.Name+"/"+s.name, func(t *testing.T) {
				Equal(t, summary(protocol.ReadReply(strings.NewReader(s.body), ignore)), s.want)
				Equal(t, summary(protocol.ReadReply(iotest.OneByteReader(strings.NewReader(s.body)), ignore)), s.want)
			})
		}
	}
}

func TestAPieceIsPassedOnBeforeMoreIsRead(t *testing.T) {
	enough := errors.New("enough")
	body := io.MultiReader(strings.NewReader(`data: {"choices":[{"delta":{"content":"h"}}]}`+"\n"), iotest.ErrReader(errors.New("it read on")))
	_, err := wire.Chat.ReadReply(body, func(wire.Piece) error { return enough })
	Equal(t, err.Error(), "enough")
}

// endless repeats a text far past any limit.
func endless(first, repeated string) io.Reader {
	return strings.NewReader(first + strings.Repeat(repeated, 20<<20/len(repeated)))
}

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	long := strings.Repeat("x", 4096)
	for _, c := range []struct {
		protocol *wire.Protocol
		body     io.Reader
		want     string
	}{
		{wire.Chat, endless("data: ", "x"), "a line"},
		{wire.Chat, endless("", "data: "+long+"\n"), "a line"},
		{wire.Chat, endless("", ": "+long+"\n\n"), "a line"},
		{wire.Chat, endless("", events(`{"choices":[{"delta":{"reasoning":"`+long+`"}}]}`)), "4 MiB"},
		{wire.Chat, endless("", events(`{"choices":[{"delta":{"seals":["`+long+`"]}}]}`)), "4 MiB"},
		{wire.Chat, endless("", events(`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"f","arguments":"{}"}}]}}]}`)), "1,000 tool calls"},
		{wire.Anthropic, endless("", events(`{"type":"content_block_delta","delta":{"signature":"`+long+`"}}`)), "4 MiB"},
		{wire.Anthropic, endless("", events(`{"type":"content_block_start","content_block":{"type":"text"}}`)), "4,000 parts"},
		{wire.Responses, endless("", events(`{"type":"response.function_call_arguments.delta","delta":"`+long+`"}`)), "4 MiB"},
		{wire.Responses, endless("", events(`{"type":"response.output_item.added","item":{}}`)), "4,000 parts"},
	} {
		_, err := c.protocol.ReadReply(c.body, ignore)
		Holds(t, err, c.want)
	}
}

func TestJSONNestedWithoutEndIsNoCrash(t *testing.T) {
	_, err := wire.Chat.ReadReply(strings.NewReader(events(`{"choices":`+strings.Repeat("[", 12<<20))), ignore)
	Holds(t, err, "not JSON")
}

// Whatever is read can be shown to a model again, in any protocol.
func FuzzReply(f *testing.F) {
	for _, all := range samples {
		for _, s := range all {
			f.Add(s.body)
		}
	}
	f.Fuzz(func(t *testing.T, body string) {
		_ = wire.ReadFault(400, []byte(body))
		for _, protocol := range wire.Protocols {
			var heard wire.Piece
			reply, _ := protocol.ReadReply(strings.NewReader(body), func(piece wire.Piece) error {
				heard = wire.Piece{Text: heard.Text + piece.Text, Reasoning: heard.Reasoning + piece.Reasoning}
				return nil
			})
			Equal(t, heard, wire.Piece{Text: reply.Text, Reasoning: reply.Reasoning})
			_, err := json.Marshal(reply)
			Check(t, err)
			if reply.Kept != "" && !json.Valid([]byte(reply.Kept)) {
				t.Errorf("what is kept is no JSON: %s", reply.Kept)
			}
			var request wire.Request
			request.Messages = wire.Mend([]payload.Message{{Role: "assistant", Content: reply.Text, Calls: reply.Calls, Kept: reply.Kept}})
			for _, other := range wire.Protocols {
				_, err := other.WriteRequest(request)
				Check(t, err)
				Check(t, other.WriteReply(io.Discard, "m", reply, true))
			}
		}
	})
}
