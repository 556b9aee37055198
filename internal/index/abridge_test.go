package index_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brainflame/brainflame/internal/index"
	. "github.com/brainflame/brainflame/internal/testkit"
)

const slack = 8 << 10

func abridged(t *testing.T, payload string, limit int) (fields map[string]any) {
	t.Helper()
	excerpt := index.Abridge([]byte(payload), limit)
	if len(excerpt) > limit+slack {
		t.Errorf("the excerpt has %d bytes, with a limit of %d", len(excerpt), limit)
	}
	Check(t, json.Unmarshal(excerpt, &fields))
	return fields
}

func manyKeys(n int, value string) string {
	var members []string
	for i := range n {
		members = append(members, fmt.Sprintf(`"key%d":%s`, i, value))
	}
	return strings.Join(members, ",")
}

func TestASmallPayloadIsLeftAsItIs(t *testing.T) {
	const payload = `{ "content": "hello" }`
	Equal(t, string(index.Abridge([]byte(payload), len(payload))), payload)
}

func TestALongStringSaysHowMuchIsMissing(t *testing.T) {
	fields := abridged(t, `{"content":"`+strings.Repeat("x", 2_001_000)+`","ok":true,"tags":["a",1]}`, 1012)
	Equal(t, fields, map[string]any{
		"content": strings.Repeat("x", 1000) + "\n… and 2.0 MB more, which `brainflame events` prints",
		"ok":      true,
		"tags":    []any{"a", 1.0},
	})
}

func TestAStringIsCutBetweenCharacters(t *testing.T) {
	payload := `{"content":"` + strings.Repeat(`é\\\"😀\ud83d\ude00\u00e9\n`, 500) + `"}`
	whole := abridged(t, payload, len(payload))["content"].(string)
	for limit := 1000; limit < 1040; limit++ {
		kept, _, isCut := strings.Cut(abridged(t, payload, limit)["content"].(string), "\n… and ")
		if !isCut || !strings.HasPrefix(whole, kept) {
			t.Errorf("with a limit of %d, the excerpt ends in %q", limit, kept[len(kept)-20:])
		}
	}
}

func TestSmallFieldsSurviveBehindAnythingLarge(t *testing.T) {
	long := `"` + strings.Repeat("x", 5000) + `"`
	for name, large := range map[string]string{
		"a string":     `"content":` + long,
		"an array":     `"content":[` + strings.Repeat(`{"role":"user"},`, 9000) + `1]`,
		"an object":    `"content":{` + manyKeys(9000, "1") + `}`,
		"a number":     `"content":` + strings.Repeat("1", 20_000),
		"deep nesting": `"content":` + strings.Repeat("[", 9000) + strings.Repeat("]", 9000),
		"many strings": manyKeys(200, long),
		"many keys":    manyKeys(9000, "1"),
	} {
		t.Run(name, func(t *testing.T) {
			fields := abridged(t, `{`+large+`,"chunk":{"of":"a","final":true},"error":{"stack":`+long+`,"code":"PANIC"},"for":"b","id":"c"}`, 1024)
			Equal(t, fields["chunk"], any(map[string]any{"of": "a", "final": true}))
			Equal(t, fields["error"].(map[string]any)["code"], "PANIC")
			Equal(t, []any{fields["for"], fields["id"]}, []any{"b", "c"})
		})
	}
}

// The fuzzer's inputs are short, so each is also repeated into a long array and a long string.
func FuzzAbridge(f *testing.F) {
	f.Add([]byte(`{"a":[1,{"b":"\ud83d\ude00\\"}], "id" : "é","error":{"c":{"d":{"e":[]}}}}`), uint16(10))
	f.Add([]byte(`"\\\"\u00e9😀"`), uint16(300))
	f.Add([]byte(`{"a`), uint16(0))
	f.Fuzz(func(t *testing.T, value []byte, limit uint16) {
		payloads := [][]byte{value, fmt.Appendf(nil, `{"a":[%s0],"id":%s}`, bytes.Repeat(fmt.Appendf(nil, "%s,", value), 200), value)}
		payloads = append(payloads, fmt.Appendf(nil, `"%s"`, bytes.Repeat(bytes.Trim(value, `"`), 200)))
		for _, payload := range payloads {
			excerpt := index.Abridge(payload, int(limit))
			switch {
			case !json.Valid(payload):
			case !json.Valid(excerpt):
				t.Fatalf("the excerpt is not JSON: %s", excerpt)
			case utf8.Valid(payload) && !utf8.Valid(excerpt):
				t.Fatalf("a character is cut in %q", excerpt)
			case len(excerpt) > int(limit)+slack:
				t.Fatalf("the excerpt has %d bytes, with a limit of %d", len(excerpt), limit)
			}
		}
	})
}

func BenchmarkAbridge(b *testing.B) {
	payload := []byte(`{"content":"` + strings.Repeat(`a line of text\n`, 1<<18) + `","id":"a"}`)
	b.Run("abridge", func(b *testing.B) {
		b.SetBytes(int64(len(payload)))
		for b.Loop() {
			index.Abridge(payload, 1<<10)
		}
	})
	b.Run("memchr", func(b *testing.B) {
		b.SetBytes(int64(len(payload)))
		for b.Loop() {
			_ = bytes.IndexByte(payload, 0)
		}
	})
}
