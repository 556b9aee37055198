// Package secret tells the names of credentials from other names.
package secret

import (
	"slices"
	"strings"
	"unicode"
)

// Mark stands in for a secret.
const Mark = "[secret]"

var (
	// words mark a credential if they stand alone, and endings also at the end of a word, as in PGPASSWORD.
	words   = []string{"key", "keys", "auth", "pass", "pat", "sig", "jwt", "dsn", "bearer", "appid"}
	endings = []string{
		"apikey", "accesskey", "secretkey", "privatekey", "token", "secret", "secrets", "password", "passwd", "passphrase",
		"authorization", "credential", "credentials", "cookie", "signature",
	}
	// harmless words make it something else: SSH_AUTH_SOCK, Idempotency-Key, page_token.
	harmless = []string{"sock", "file", "path", "dir", "idempotency", "public", "page", "next", "sort", "cache", "config"}
)

// IsName reports whether a variable, a header or a query's field is named as a credential is.
func IsName(name string) bool {
	isCredential := false
	for _, word := range wordsOf(name) {
		if slices.Contains(harmless, word) {
			return false
		}
		hasEnding := slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
		isCredential = isCredential || hasEnding || slices.Contains(words, word)
	}
	return isCredential
}

// wordsOf splits snake_case, kebab-case and camelCase.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// IsWord reports whether a secret is so ordinary a word that it is left where it names a field.
func IsWord(value string) bool {
	const longestWord = 12
	return len(value) <= longestWord && strings.TrimFunc(value, unicode.IsLower) == ""
}
