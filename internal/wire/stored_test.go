package wire

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
)

// converse returns what the model is shown for a request, and the ids of its reply and of that reply's item.
func converse(t *testing.T, stored *Stored, fields, answer string) (shown []string, response, item string) {
	t.Helper()
	expanded := stored.Expand([]byte(`{"model":"m",` + fields + `}`))
	request, err := Responses.ReadRequest(expanded.Body)
	if err != nil {
		t.Fatal(err)
	}
	for _, message := range request.Messages {
		shown = append(shown, message.Content)
	}
	var streamed, whole bytes.Buffer
	_ = Responses.WriteReply(&streamed, "m", payload.ModelReply{Text: answer}, true)
	_ = Responses.WriteReply(&whole, "m", payload.ModelReply{Text: answer}, false)
	stored.Remember(expanded, streamed.Bytes())
	return shown, gjson.Get(whole.String(), "id").Str, gjson.Get(whole.String(), "output.0.id").Str
}

func TestStoredNamesAreLookedUp(t *testing.T) {
	var stored Stored
	_, first, item := converse(t, &stored, `"instructions":"old rules","input":"one"`, "1")
	_, second, _ := converse(t, &stored, `"previous_response_id":"`+first+`","input":"two"`, "2")
	converse(t, &stored, `"conversation":"c","input":"uno"`, "I")
	for fields, want := range map[string][]string{
		`"instructions":"rules","input":"three","previous_response_id":"` + second + `"`:                {"rules", "one", "1", "two", "2", "three"},
		`"previous_response_id":"` + first + `","input":[{"role":"user","content":"branch"}]`:           {"one", "1", "branch"},
		`"input":[{"type":"item_reference","id":"` + item + `"},{"role":"user","content":"referring"}]`: {"1", "referring"},
		`"conversation":{"id":"c"},"input":"due"`:                                                       {"uno", "I", "due"},
		`"previous_response_id":"from another run","input":"alone"`:                                     {"alone"},
	} {
		shown, _, _ := converse(t, &stored, fields, fields)
		if !slices.Equal(shown, want) {
			t.Errorf("%s shows %q, not %q", fields, shown, want)
		}
	}
}

func TestStoredForgetsTheOldest(t *testing.T) {
	var stored Stored
	for i := range maxStoredNames {
		converse(t, &stored, `"input":"hello"`, fmt.Sprint(i))
	}
	large := `"input":"` + strings.Repeat("x", maxStoredBytes/4) + `"`
	if len(stored.known) != maxStoredNames {
		t.Errorf("it knows %d names", len(stored.known))
	}
	for i := range 5 {
		converse(t, &stored, large, fmt.Sprint("large ", i))
	}
	if len(stored.known) > 8 {
		t.Errorf("it knows %d names, with %d bytes", len(stored.known), stored.bytes)
	}
}
