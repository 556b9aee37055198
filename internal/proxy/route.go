package proxy

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/internal/wire"
)

// olderOpenAIVariable is the one that LangChain prefers.
const olderOpenAIVariable = "OPENAI_API_BASE"

// A Route leads from a variable in the program's environment to a server.
type Route struct {
	Variable string
	Base     *url.URL
	// IsDefault means that nobody has chosen the server, so that it is the provider's.
	IsDefault bool
}

// Routes leads each variable to where it points now. openAI, if set, wins for OpenAI's two.
//
// If only one of those is set, the other follows it. A library that knows both takes whichever
// it finds, and under the proxy it finds both.
func Routes(openAI string) (routes []Route, err error) {
	type setting struct{ source, address string }
	from := func(variable string) setting { return setting{variable, strings.TrimSpace(os.Getenv(variable))} }
	flag := setting{"--base-url", openAI}
	newer, older, anthropic := from(wire.Chat.URLVariable), from(olderOpenAIVariable), from(wire.Anthropic.URLVariable)
	for _, settings := range []struct {
		variable string
		choices  []setting
	}{
		{newer.source, []setting{flag, newer, older, {"", wire.Chat.DefaultURL}}},
		{older.source, []setting{flag, older, newer, {"", wire.Chat.DefaultURL}}},
		{anthropic.source, []setting{anthropic, {"", wire.Anthropic.DefaultURL}}},
	} {
		chosen := settings.choices[slices.IndexFunc(settings.choices, func(s setting) bool { return s.address != "" })]
		base, err := url.Parse(chosen.address)
		if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
			return nil, fmt.Errorf("%s is not an http or https address, such as http://localhost:11434/v1", chosen.source)
		}
		routes = append(routes, Route{Variable: settings.variable, Base: base, IsDefault: chosen.source == ""})
	}
	return routes, nil
}

func (r Route) name() string { return strings.ToLower(r.Variable) }

// target takes the escaped path and the query that the program has asked for. The path begins with the
// base's own, since that is in the address that the program was given.
func (r Route) target(path, query string) *url.URL {
	if r.Variable == wire.Anthropic.URLVariable {
		path = withOneVersion(strings.TrimRight(r.Base.EscapedPath(), "/"), path)
	}
	target := &url.URL{Scheme: r.Base.Scheme, User: r.Base.User, Host: r.Base.Host, RawPath: cmp.Or(path, "/")}
	target.Path, _ = url.PathUnescape(target.RawPath) // net/http has done so once
	target.RawQuery = query
	if r.Base.RawQuery != "" {
		target.RawQuery = strings.TrimSuffix(r.Base.RawQuery+"&"+query, "&")
	}
	return target
}

// endpoint takes the same.
func (r Route) endpoint(path, query string) string {
	added := strings.TrimLeft(strings.TrimPrefix(path, r.Base.EscapedPath()), "/")
	return strings.TrimSuffix(strings.TrimPrefix(added, "v1/")+"?"+query, "?")
}

// withOneVersion suits both Anthropic's SDKs, which add /v1 to the base, and the AI SDK, which does not.
func withOneVersion(base, path string) string {
	const version = "/v1"
	added, isUnderBase := strings.CutPrefix(path, base)
	hasVersion := strings.HasSuffix(base, version)
	switch {
	case isUnderBase && hasVersion && strings.HasPrefix(added, version+"/"):
		return base + strings.TrimPrefix(added, version)
	case isUnderBase && !hasVersion && strings.HasPrefix(added+"/", "/messages/"):
		return base + version + added
	default:
		return path
	}
}

// Environment returns the variables that lead a program to the proxy, as NAME=VALUE.
func (p *Proxy) Environment() (variables []string) {
	for _, route := range p.routes {
		variables = append(variables, fmt.Sprintf("%s=http://%s/%s/%s%s", route.Variable, p.listener.Addr(), p.secret, route.name(), route.Base.EscapedPath()))
	}
	if !slices.ContainsFunc(os.Environ(), namesAProxy) {
		return variables // on macOS, setting even NO_PROXY makes Python ignore the system's proxy
	}
	for _, names := range [][2]string{{"NO_PROXY", "no_proxy"}, {"no_proxy", "NO_PROXY"}} {
		spared := cmp.Or(os.Getenv(names[0]), os.Getenv(names[1]))
		if spared != "*" { // which counts only if it stands alone
			spared = strings.TrimPrefix(spared+",127.0.0.1", ",")
		}
		variables = append(variables, names[0]+"="+spared)
	}
	return variables
}

func namesAProxy(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return value != "" && slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, strings.ToUpper(name))
}
