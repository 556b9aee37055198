package mcpconfig

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/brainflame/brainflame/internal/secret"
)

// Shorter values than these turn up in any text by chance.
const (
	shortestValue      = 8
	shortestCredential = 4
)

// The most that is taken for plain words, and not for a key or a passphrase.
const (
	mostPlainWords     = 3
	longestPlainWord   = 15
	longestPlainNumber = 4
)

// A setting is a value that may be secret.
type setting struct {
	value        string
	isCredential bool
}

// Secrets returns, sorted, what must be hidden everywhere in a session. It leaves out
// short values, paths and plain words, since hiding those would damage a conversation.
func (s Server) Secrets() []string {
	var secrets []string
	for _, setting := range s.settings() {
		if s.isSecret(setting) {
			secrets = append(secrets, setting.value)
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// Private returns, sorted, what must be hidden in all that a server says: Secrets,
// and also the plain words among its variables and headers.
func (s Server) Private() []string {
	private := s.Secrets()
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for _, value := range values {
			if len(value) >= shortestValue && !s.isPath(value) {
				private = append(private, value)
			}
		}
	}
	slices.Sort(private)
	return slices.Compact(private)
}

func (s Server) isSecret(setting setting) bool {
	if setting.isCredential {
		return len(setting.value) >= shortestCredential && !s.isPath(setting.value)
	}
	return len(setting.value) >= shortestValue && !isPlain(setting.value) && !s.isPath(setting.value)
}

func (s Server) settings() []setting {
	settings := urlSettings(s.URL)
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			settings = append(settings, setting{strings.TrimSpace(value), secret.IsName(name)})
			settings = append(settings, tokenSettings(value)...)
			settings = append(settings, urlSettings(value)...)
		}
	}
	for _, value := range s.credentials {
		settings = append(settings, setting{value, true})
	}
	return append(settings, argumentSettings(s.Args)...)
}

func tokenSettings(value string) []setting {
	scheme, token, _ := strings.Cut(strings.TrimSpace(value), " ")
	if !slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		return nil
	}
	return []setting{{strings.TrimSpace(token), true}}
}

// urlSettings gives a URL's password and query values, both as written and decoded.
func urlSettings(text string) []setting {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" {
		return nil
	}
	password, _ := address.User.Password()
	_, escapedPassword, _ := strings.Cut(address.User.String(), ":")
	settings := []setting{{password, true}, {escapedPassword, true}}
	for field := range strings.SplitSeq(address.RawQuery, "&") {
		name, written, _ := strings.Cut(field, "=")
		decoded, _ := url.QueryUnescape(written) // "" if it is malformed
		settings = append(settings, setting{written, secret.IsName(name)}, setting{decoded, secret.IsName(name)})
	}
	return settings
}

// argumentSettings finds what is in URLs, and what follows a flag such as --api-key.
// That is only a guess at a credential, since --auth may as well be followed by "none".
func argumentSettings(args []string) []setting {
	var settings []setting
	for i, arg := range args {
		settings = append(settings, urlSettings(arg)...)
		name, value, hasValue := strings.Cut(arg, "=")
		if !hasValue && strings.HasPrefix(arg, "-") && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			value = args[i+1]
		}
		if secret.IsName(name) {
			settings = append(settings, setting{value: value})
		}
	}
	return settings
}

// isPath reports whether value is a path that exists, or a list such as PATH, of which only some need.
func (s Server) isPath(value string) bool {
	if exists(within(s.Dir, value)) {
		return true
	}
	someExist := false
	for _, path := range filepath.SplitList(value) {
		switch {
		case path == "":
		case exists(within(s.Dir, path)):
			someExist = true
		case !filepath.IsAbs(path):
			return false
		}
	}
	return someExist && !strings.Contains(value, "://")
}

// isPlain reports whether value is like "production", "us-east-1" or "application/json".
func isPlain(value string) bool {
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" -_./,:", r) })
	if len(words) > mostPlainWords || secret.IsName(value) {
		return false
	}
	for _, word := range words {
		if !isPlainWord(word) {
			return false
		}
	}
	return true
}

func isPlainWord(word string) bool {
	if strings.TrimFunc(word, unicode.IsDigit) == "" {
		return len(word) <= longestPlainNumber
	}
	letters := []rune(word)
	if strings.TrimFunc(word, unicode.IsLetter) != "" || len(letters) > longestPlainWord {
		return false
	}
	rest := string(letters[1:])
	return rest == strings.ToLower(rest) || word == strings.ToUpper(word)
}
