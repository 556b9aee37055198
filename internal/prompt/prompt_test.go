package prompt

import (
	"fmt"
	"strings"
	"testing"
)

// spelt makes messages of words such as "user:hi". A tool's is "tool:CALL:text".
func spelt(words string) (messages []string) {
	for word := range strings.FieldsSeq(words) {
		role, content, _ := strings.Cut(word, ":")
		call := ""
		if role == "tool" {
			call, content, _ = strings.Cut(content, ":")
		}
		content, kept, _ := strings.Cut(content, "+")
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%q,"for":%q,"kept":%q}`, role, content, call, kept))
	}
	return messages
}

func TestAPromptIsHeldAgainstTheOneBefore(t *testing.T) {
	for _, c := range []struct{ name, before, now, want string }{
		{"a first call", "", "system:s user:a", "++ []"},
		{"a turn more", "system:s user:a", "system:s user:a assistant:b user:c", "==++ []"},
		{"a retry", "system:s user:a", "system:s user:a", "== []"},
		{"other instructions", "system:s user:a", "system:t user:a", "~= []"},
		{"history left out", "system:s user:a assistant:b user:c", "system:s user:c assistant:d", "==+ [1 2]"},
		{"a result cut short", "user:a tool:1:long", "user:a tool:1:lo tool:2:x", "=~+ []"},
		{"the same words again", "user:yes assistant:ok user:yes", "user:yes assistant:ok user:yes assistant:ok user:yes", "===++ []"},
		{"and the first left out", "user:yes assistant:ok user:go", "user:go assistant:ok user:yes", "=++ [0 1]"},
		{"a signature dropped", "user:a assistant:b+signed user:c", "user:a assistant:b user:c", "=== []"},
		{"a reminder that stays last", "user:a user:remember", "user:a assistant:b user:remember", "=+= []"},
		{"another question", "system:s user:a", "system:s user:b", "=+ [1]"},
	} {
		compared := Compare(spelt(c.before), spelt(c.now))
		got := ""
		for _, fate := range compared.Fates {
			got += string("=+~"[fate.Status])
		}
		got += fmt.Sprint(" ", compared.LeftOut)
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestCallsThatDifferOnlyInTheirArgumentsAreNotTheSame(t *testing.T) {
	const call = `{"role":"assistant","content":"","calls":[{"id":"a","name":"read","arguments":{"path":%q}}]}`
	compared := Compare([]string{fmt.Sprintf(call, "old.md")}, []string{fmt.Sprintf(call, "new.md")})
	if compared.Count(New) != 1 {
		t.Errorf("got %+v", compared)
	}
}
