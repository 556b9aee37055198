package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/brainflame/brainflame/internal/mcpconfig"
	"github.com/brainflame/brainflame/internal/secret"
)

// shortestLine is the least of a value of several lines that is hidden by itself, as a log needs.
const shortestLine = 8

// hiders know the values of every server, since one that reads files can read another's entry.
type hiders struct {
	// private is for all that a server says, apart from names.
	private *hider
	// secrets spares plain words, and is for names, which must still work: neither
	// SSL_MODE=required nor PASSWORD=password may take that word out of every schema.
	secrets *hider
}

func newHiders(configs []mcpconfig.Server) hiders {
	var private, secrets []string
	for _, config := range configs {
		private = append(private, config.Private()...)
		secrets = append(secrets, config.Secrets()...)
	}
	return hiders{private: newHider(private), secrets: newHider(slices.DeleteFunc(secrets, secret.IsWord))}
}

// schema hides every value in a JSON Schema's prose, and only secrets in its rules.
func (h hiders) schema(value any) any {
	switch value := value.(type) {
	case map[string]any:
		hidden := make(map[string]any, len(value))
		for key, member := range value {
			hidden[h.secrets.text(key)] = h.schemaMember(key, member)
		}
		return hidden
	case []any:
		return mapped(value, h.schema)
	case string:
		return h.secrets.text(value)
	default:
		return value
	}
}

func (h hiders) schemaMember(key string, member any) any {
	_, isObject := member.(map[string]any) // such as a property that is called "title"
	if !isObject && slices.Contains([]string{"description", "title", "default", "examples", "$comment"}, key) {
		return h.private.value(member)
	}
	return h.schema(member)
}

// A hider puts [secret.Mark] for some values, however they are escaped.
type hider struct {
	replacer *strings.Replacer
	longest  int
}

func newHider(values []string) *hider {
	var forms []string
	for _, value := range values {
		forms = append(forms, formsOf(value)...)
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= shortestLine {
				forms = append(forms, line)
			}
		}
	}
	// The replacer takes the first that matches, and one value may start with another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	h := &hider{}
	var pairs []string
	for _, form := range slices.Compact(forms) {
		pairs = append(pairs, form, secret.Mark)
		h.longest = max(h.longest, len(form))
	}
	// Text may be hidden twice, and the mark must survive a password of "secret".
	h.replacer = strings.NewReplacer(append(pairs, secret.Mark, secret.Mark)...)
	return h
}

// formsOf gives value as it is, as in a URL, and as in the JSON of JavaScript, Go, Python and PHP.
func formsOf(value string) []string {
	inJavaScript := unquoted(encode(value))
	inGo, _ := json.Marshal(value) // a string cannot fail
	inPython := escapeBeyondASCII(inJavaScript)
	inPHP := strings.ReplaceAll(inPython, "/", `\/`)
	inJSONInJSON := unquoted(encode(inJavaScript))
	return []string{value, url.QueryEscape(value), inJavaScript, unquoted(inGo), inPython, inPHP, inJSONInJSON}
}

func unquoted(quoted []byte) string { return string(quoted[1 : len(quoted)-1]) }

func escapeBeyondASCII(text string) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}

func (h *hider) text(text string) string { return h.replacer.Replace(text) }

// excerptSize is how much of a long text excerpt needs in order to give limit bytes.
func (h *hider) excerptSize(limit int) int { return limit + 2*h.longest + 1 }

// excerpt hides text and then cuts it to limit bytes. Text may be the first excerptSize
// bytes of a longer one: a value that was cut in two there is left out.
func (h *hider) excerpt(text string, limit int) string {
	size := h.excerptSize(limit)
	hidden := h.text(text[:min(len(text), size)])
	if len(text) >= size {
		limit = min(limit, max(0, len(hidden)-h.longest))
	}
	if len(hidden) > limit {
		return strings.ToValidUTF8(hidden[:limit], "") + "…"
	}
	return strings.ToValidUTF8(hidden, "\uFFFD")
}

// value hides in decoded JSON, where a replacement cannot break the syntax.
func (h *hider) value(value any) any {
	switch value := value.(type) {
	case string:
		return h.text(value)
	case map[string]any:
		hidden := make(map[string]any, len(value))
		for key, member := range value {
			hidden[h.text(key)] = h.value(member)
		}
		return hidden
	case []any:
		return mapped(value, h.value)
	case json.Number, float64:
		digits := string(encode(value))
		if h.text(digits) != digits {
			return secret.Mark
		}
	}
	return value
}

func mapped(items []any, change func(any) any) []any {
	changed := make([]any, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}

// encode is for what came from JSON, and so cannot fail.
func encode(value any) json.RawMessage {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(encoded.Bytes())
}
