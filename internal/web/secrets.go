package web

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/internal/secret"
)

// No header is recorded. These are about values that turn up elsewhere, as in a body that repeats them.

// PublicURL gives an address without its user, its fragment and whatever may be a credential.
// It also returns what it has taken out.
func PublicURL(address *url.URL) (public string, hidden []string) {
	hide := func(escaped string) string {
		plain, _ := url.QueryUnescape(escaped) // a malformed one is hidden as it is
		hidden = append(hidden, escaped, plain)
		return secret.Mark
	}
	segments := strings.Split(address.EscapedPath(), "/")
	for i, segment := range segments {
		if looksRandom(segment) && !uuid.MatchString(segment) {
			segments[i] = hide(segment)
		}
	}
	public = address.Scheme + "://" + address.Host + strings.Join(segments, "/")
	if address.RawQuery == "" {
		return public, hidden
	}
	fields := strings.Split(address.RawQuery, "&")
	for i, field := range fields {
		name, value, hasValue := strings.Cut(field, "=")
		switch {
		case !hasValue && looksRandom(name):
			fields[i] = hide(name)
		case hasValue && (isSecretField(name) || looksRandom(value)):
			fields[i] = name + "=" + hide(value)
		}
	}
	return public + "?" + strings.Join(fields, "&"), hidden
}

func isSecretField(escaped string) bool {
	name, _ := url.QueryUnescape(escaped) // a malformed one is no credential's
	return secret.IsName(name)
}

var (
	uuid = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	// longRun is longer than the words of a name or a date.
	longRun = regexp.MustCompile(`[A-Za-z0-9]{16,}`)
	// mixedRun has digits among its letters, or changes its case as no words do.
	mixedRun = regexp.MustCompile(`[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z]{2}.*[a-z][A-Z]{2}`)
)

func looksRandom(escaped string) bool {
	text, _ := url.PathUnescape(escaped) // a malformed one was not made by a program
	return uuid.MatchString(text) || slices.ContainsFunc(longRun.FindAllString(text, -1), mixedRun.MatchString)
}

// CredentialsOf returns what is hidden in all that the load records from now on.
func CredentialsOf(request *http.Request) (values []string) {
	for name, given := range request.Header {
		if secret.IsName(name) {
			values = append(values, withParts(given)...)
		}
	}
	for name, given := range request.URL.Query() {
		if secret.IsName(name) {
			values = append(values, given...)
		}
	}
	_, sent, _ := request.BasicAuth()
	password, hasPassword := request.URL.User.Password()
	if !hasPassword {
		password = request.URL.User.Username()
	}
	return append(values, sent, password)
}

// withParts adds the token of "Bearer TOKEN", and the values of the cookies that are credentials.
func withParts(values []string) []string {
	all := slices.Clone(values)
	for _, value := range values {
		_, token, _ := strings.Cut(value, " ")
		all = append(all, token)
		cookies, _ := http.ParseCookie(value) // most values are none
		all = append(all, secretsIn(cookies)...)
	}
	return all
}

func cookiesOf(response *http.Response) []string { return secretsIn(response.Cookies()) }

func secretsIn(cookies []*http.Cookie) (values []string) {
	for _, cookie := range cookies {
		if secret.IsName(cookie.Name) || strings.Contains(strings.ToLower(cookie.Name), "sess") || looksRandom(cookie.Value) {
			values = append(values, cookie.Value)
		}
	}
	return values
}

// publicHeaders begin the names of those that describe a message, and whose values a body may well hold.
var publicHeaders = []string{"Accept", "Content-", "Cache-", "Access-Control-", "Date", "Host", "Last-Modified", "Link", "Location", "Origin", "Server", "Vary"}

// PrivateValues returns what is hidden in one fetch's own record.
func PrivateValues(header http.Header) (values []string) {
	for name, given := range header {
		isPublic := slices.ContainsFunc(publicHeaders, func(prefix string) bool { return strings.HasPrefix(http.CanonicalHeaderKey(name), prefix) })
		if !isPublic {
			values = append(values, given...)
		}
	}
	return values
}
