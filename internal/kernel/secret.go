package kernel

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/internal/secret"
)

const (
	// minSecret is the length below which a key is a placeholder, such as
	// "ollama", and hiding it would only damage ordinary text.
	minSecret = 8
	keyMark   = "[API key]"
	// maxLearnt bounds the secrets that a brain's requests add, since some sign each one anew.
	maxLearnt = 256
)

// Secrets are what nothing records or shows. A list never changes.
type Secrets []hidden

type hidden struct {
	text, mark string
	// learnt means that it may be forgotten for a newer one.
	learnt bool
}

// SecretsOf takes API keys, and leaves out those that are placeholders.
func SecretsOf(keys ...string) (secrets Secrets) {
	for _, key := range keys {
		if len(key) >= minSecret {
			secrets = secrets.with(hidden{text: key, mark: keyMark})
		}
	}
	return secrets
}

// With adds values, and leaves out those that are placeholders.
func (s Secrets) With(values ...string) Secrets {
	for _, value := range values {
		if len(value) >= minSecret {
			s = s.with(hidden{text: value, mark: secret.Mark, learnt: true})
		}
	}
	return s
}

// with adds a secret as it is, and as it stands in JSON.
func (s Secrets) with(h hidden) Secrets {
	quoted := quote(h.text)
	for _, form := range []string{h.text, string(quoted[1 : len(quoted)-1])} {
		h.text = form
		if form != "" && !slices.ContainsFunc(s, func(known hidden) bool { return known.text == form }) {
			s = append(slices.Clip(s), h)
		}
	}
	return s
}

func quote(text string) []byte {
	quoted, _ := marshalExactly(text) // a string always encodes
	return quoted
}

// Secrets returns those that the load knows of by now.
func (l *Load) Secrets() Secrets {
	known := l.secrets.Load()
	if known == nil {
		return l.Keys
	}
	return *known
}

// Hide adds secrets from the user's settings, however short they are.
func (l *Load) Hide(values ...string) {
	l.changeSecrets(func(s Secrets) Secrets {
		for _, value := range values {
			s = s.with(hidden{text: value, mark: secret.Mark})
		}
		return s
	})
}

// Learn adds credentials that the brain has been seen to use.
func (l *Load) Learn(values ...string) {
	isLearnt := func(h hidden) bool { return h.learnt }
	l.changeSecrets(func(s Secrets) Secrets {
		s = s.With(values...)
		for len(s) > maxLearnt && slices.ContainsFunc(s, isLearnt) {
			oldest := slices.IndexFunc(s, isLearnt)
			s = slices.Concat(s[:oldest], s[oldest+1:])
		}
		return s
	})
}

// LearnFrom adds a value that the brain has read, if its name is a credential's or it is an address with a password.
func (l *Load) LearnFrom(name, value string) {
	if secret.IsName(name) {
		l.Learn(value)
	}
	address, err := url.Parse(value)
	if err == nil && address.User != nil {
		password, _ := address.User.Password()
		l.Learn(password)
	}
}

func (l *Load) changeSecrets(change func(Secrets) Secrets) {
	l.hiding.Lock()
	defer l.hiding.Unlock()
	l.secrets.Store(new(change(l.Secrets())))
}

// Texts returns the secrets themselves.
func (s Secrets) Texts() (texts []string) {
	for _, h := range s {
		texts = append(texts, h.text)
	}
	return texts
}

// Redact returns text without the secrets. Where one holds another, the longer goes first.
func (s Secrets) Redact(text string) string {
	var found Secrets
	for _, h := range s {
		if strings.Contains(text, h.text) {
			found = append(found, h)
		}
	}
	slices.SortStableFunc(found, func(a, b hidden) int { return len(b.text) - len(a.text) })
	for _, h := range found {
		text = strings.ReplaceAll(text, h.text, h.mark)
	}
	return text
}

// redactJSON goes value by value, so that the result is JSON whatever a secret spells.
func (s Secrets) redactJSON(encoded []byte) []byte {
	if !slices.ContainsFunc(s, func(h hidden) bool { return bytes.Contains(encoded, []byte(h.text)) }) {
		return encoded
	}
	clean := make([]byte, 0, len(encoded))
	values := json.NewDecoder(bytes.NewReader(encoded))
	values.UseNumber()
	for from := int64(0); ; from = values.InputOffset() {
		token, err := values.Token()
		if err != nil {
			return clean
		}
		written := encoded[from:values.InputOffset()]
		replacement, isSecret := s.replacementFor(token)
		text, _ := token.(string)
		isFieldName := bytes.HasPrefix(encoded[values.InputOffset():], []byte(":")) && secret.IsWord(text)
		if isSecret && !isFieldName {
			separator := len(written) - len(bytes.TrimLeft(written, ",:"))
			written = slices.Concat(written[:separator], quote(replacement))
		}
		clean = append(clean, written...)
	}
}

func (s Secrets) replacementFor(token json.Token) (string, bool) {
	switch token := token.(type) {
	case string:
		clean := s.Redact(token)
		return clean, clean != token
	case json.Number:
		clean := s.Redact(token.String())
		return clean, len(token) >= minSecret && (clean == keyMark || clean == secret.Mark)
	default:
		return "", false
	}
}
