package js

import (
	"encoding/hex"
	"strings"

	"github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/encoding/unicode"
)

// parseURL returns the parts of a URL, or nil if it is not valid. It takes at most one base.
func parseURL(input string, base ...string) any {
	parse := url.Parse
	if len(base) > 0 {
		from, err := url.Parse(base[0])
		if err != nil {
			return nil
		}
		parse = from.Parse
	}
	parsed, err := parse(input)
	if err != nil {
		return nil
	}
	return partsOf(parsed)
}

var urlSetters = map[string]func(*url.Url, string){
	"protocol": (*url.Url).SetProtocol,
	"username": (*url.Url).SetUsername,
	"password": (*url.Url).SetPassword,
	"host":     (*url.Url).SetHost,
	"hostname": (*url.Url).SetHostname,
	"port":     (*url.Url).SetPort,
	"pathname": (*url.Url).SetPathname,
	"search":   (*url.Url).SetSearch,
	"hash":     (*url.Url).SetHash,
}

// changeURL returns the parts of a URL after one has been set, or nil if it is not valid.
func changeURL(href, part, value string) any {
	parsed, err := url.Parse(href)
	if err != nil {
		return nil
	}
	urlSetters[part](parsed, value)
	return partsOf(parsed)
}

func partsOf(u *url.Url) map[string]any {
	return map[string]any{
		"href": u.Href(false), "protocol": u.Protocol(), "username": u.Username(), "password": u.Password(),
		"host": u.Host(), "hostname": u.Hostname(), "port": u.Port(),
		"pathname": u.Pathname(), "search": u.Search(), "hash": u.Hash(),
	}
}

// decodeForm decodes a name or a value in a query. Unlike net/url, it keeps a stray percent sign.
func decodeForm(encoded string) string {
	pieces := strings.Split(strings.ReplaceAll(encoded, "+", " "), "%")
	decoded := []byte(pieces[0])
	for _, piece := range pieces[1:] {
		escaped, _ := hex.DecodeString(piece[:min(2, len(piece))]) // empty unless there are two digits
		if len(escaped) == 0 {
			decoded = append(decoded, "%"+piece...)
			continue
		}
		decoded = append(decoded, escaped[0])
		decoded = append(decoded, piece[2:]...)
	}
	valid, _ := unicode.UTF8.NewDecoder().Bytes(decoded) // it replaces what is wrong, and never fails
	return string(valid)
}
