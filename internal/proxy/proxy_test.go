package proxy_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/brainflame/brainflame/internal/proxy"
	. "github.com/brainflame/brainflame/internal/testkit"
)

// A copied is all that an observer was told.
type copied struct {
	*proxy.Request
	status int
	body   []byte
	why    error
	ended  chan *copied
}

func (c *copied) Answered(status int, _ http.Header) { c.status = status }
func (c *copied) Received(piece []byte)              { c.body = append(c.body, piece...) }

func (c *copied) Ended(why error) {
	c.why = why
	c.ended <- c
}

type rig struct {
	*proxy.Proxy
	upstream  *httptest.Server
	variables map[string]string
	ended     chan *copied
}

// start leads every route to a path of one server.
func start(t *testing.T, base string, handler http.HandlerFunc) *rig {
	r := &rig{upstream: httptest.NewServer(handler), variables: map[string]string{}, ended: make(chan *copied, 1000)}
	t.Cleanup(r.upstream.Close)
	address, err := url.Parse(r.upstream.URL + base)
	Check(t, err)
	routes := []proxy.Route{{Variable: "OPENAI_BASE_URL", Base: address}, {Variable: "ANTHROPIC_BASE_URL", Base: address}}
	r.Proxy, err = proxy.Start(routes, proxy.NewTransport(), func(request *proxy.Request) proxy.Observer {
		return &copied{Request: request, ended: r.ended}
	})
	Check(t, err)
	t.Cleanup(r.Close)
	for _, variable := range r.Environment() {
		name, value, _ := strings.Cut(variable, "=")
		r.variables[name] = value
	}
	return r
}

func (r *rig) base() string { return r.variables["OPENAI_BASE_URL"] }

var client = &http.Client{
	Transport:     &http.Transport{DisableCompression: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// send closes the body when the test ends.
func send(t *testing.T, ctx context.Context, method, address string, body io.Reader) http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	Check(t, err)
	request.Header = http.Header{"Authorization": {"Bearer key"}, "X-Forwarded-For": {"a"}, "X-Twice": {"1", "2"}, "User-Agent": {""}}
	response, err := client.Do(request)
	Check(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return *response
}

func text(t *testing.T, response http.Response) string {
	t.Helper()
	body, err := io.ReadAll(response.Body)
	Check(t, err)
	return string(body)
}

func TestBothSidesSeeWhatTheyWouldWithoutIt(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte("zipped"))
	_ = zipper.Close()
	heard := make(chan string, 1)
	r := start(t, "/v1", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		heard <- fmt.Sprint(r.Method, r.Host, r.RequestURI, r.Header, r.ContentLength, string(body))
		w.Header()["Date"] = nil
		w.Header()["Content-Type"] = nil
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		switch r.URL.Path {
		case "/v1/zipped":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(zipped.Bytes())
		case "/v1/moved":
			w.Header().Set("Location", "/v1/zipped")
			w.WriteHeader(http.StatusTemporaryRedirect)
		case "/v1/empty":
			w.WriteHeader(http.StatusNoContent)
		default:
			w.WriteHeader(http.StatusTeapot)
			_, _ = w.Write([]byte("<html>\x00\xff"))
		}
	})
	for _, asked := range []string{"POST /zipped", "POST /moved", "DELETE /empty", "HEAD /x", "PUT /a%2Fb//../c?x=1;y=%zz&x=2", "POST /chat/completions"} {
		method, path, _ := strings.Cut(asked, " ")
		var seen [2]string
		var body string
		for i, base := range []string{r.upstream.URL + "/v1", r.base()} {
			response := send(t, t.Context(), method, base+path, strings.NewReader("\x00{ \"a\" :1}"))
			body = text(t, response)
			seen[i] = fmt.Sprint(<-heard, response.Status, response.Header, body)
		}
		Equal(t, seen[1], seen[0])
		c := <-r.ended
		Equal(t, fmt.Sprint(string(c.Body), string(c.body), c.why), fmt.Sprint("\x00{ \"a\" :1}", body, nil))
	}
}

func TestOnlyItsOwnAddressesLeadAnywhere(t *testing.T) {
	r := start(t, "/v1", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("the upstream")) })
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another server was asked") }))
	defer other.Close()
	base, err := url.Parse(r.base())
	Check(t, err)
	Equal(t, base.Hostname(), "127.0.0.1")
	elsewhere := other.Listener.Addr().String()
	for line, want := range map[string]string{
		"GET /v1/models":                                        "404",
		"GET /" + r.Secret():                                    "404",
		"GET " + strings.ToLower(base.Path):                     "404",
		"GET /" + r.Secret() + "/openai_base_url@" + elsewhere:  "404",
		"CONNECT " + elsewhere:                                  "404",
		"GET " + other.URL + "/v1":                              "404",
		"GET " + other.URL + base.Path:                          "the upstream",
		"GET /" + r.Secret() + "/openai_base_url//" + elsewhere: "the upstream",
	} {
		connection, err := net.Dial("tcp", base.Host)
		Check(t, err)
		_, _ = fmt.Fprintf(connection, "%s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", line, elsewhere)
		answer, _ := io.ReadAll(connection)
		_ = connection.Close()
		Holds(t, line+": "+string(answer), want)
	}
	Equal(t, start(t, "", nil).Secret() == r.Secret(), false)
}

func TestPathsAreJoinedAsEachSDKMeans(t *testing.T) {
	for _, c := range [][4]string{
		{"", "/v1/messages", "/v1/messages", "messages"},
		{"", "/messages?beta=true", "/v1/messages?beta=true", "messages?beta=true"},
		{"/v1", "/messages", "/v1/messages", "messages"},
		{"/v1", "/v1/messages/count_tokens", "/v1/messages/count_tokens", "messages/count_tokens"},
		{"/gateway/", "v1/messages", "/gateway/v1/messages", "messages"},
		{"/gateway", "/health", "/gateway/health", "health"},
		{"/v1?version=2", "/models?a=b", "/v1/models?version=2&a=b", "models?a=b"},
	} {
		r := start(t, c[0], func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
		Equal(t, text(t, send(t, t.Context(), "POST", r.variables["ANTHROPIC_BASE_URL"]+c[1], nil)), c[2])
		Equal(t, (<-r.ended).Endpoint, c[3])
	}
}

func TestEachVariableLeadsWhereItDid(t *testing.T) {
	const a, b, provider = "http://127.0.0.1:1/a", "http://127.0.0.1:1/b", "https://api.openai.com/v1"
	for _, c := range [][5]string{
		{"", "", "", provider, provider},
		{"", a, "", a, a},
		{"", "", b, b, b},
		{"", a, b, a, b},
		{b, a, a, b, b},
	} {
		t.Setenv("OPENAI_BASE_URL", c[1])
		t.Setenv("OPENAI_API_BASE", c[2])
		t.Setenv("ANTHROPIC_BASE_URL", "")
		routes, err := proxy.Routes(c[0])
		Check(t, err)
		Equal(t, fmt.Sprint(routes[0].Base, routes[1].Base, routes[2].Base), c[3]+" "+c[4]+" https://api.anthropic.com")
	}
	t.Setenv("ANTHROPIC_BASE_URL", "user:password@localhost:8080")
	_, err := proxy.Routes("")
	Equal(t, fmt.Sprint(err), "ANTHROPIC_BASE_URL is not an http or https address, such as http://localhost:11434/v1")
}

func TestTheProgramIsSparedItsOwnProxy(t *testing.T) {
	for _, c := range [][3]string{{"", "", "127.0.0.1"}, {"corp", "", "corp,127.0.0.1"}, {"", "*", "*"}} {
		t.Setenv("https_proxy", "http://127.0.0.1:1")
		t.Setenv("NO_PROXY", c[0])
		t.Setenv("no_proxy", c[1])
		r := start(t, "", nil)
		Equal(t, [2]string{r.variables["NO_PROXY"], r.variables["no_proxy"]}, [2]string{c[2], c[2]})
	}
}

func TestAStreamPassesAtOnceAndEndsOnBothSides(t *testing.T) {
	closed, cut := make(chan struct{}, 3), make(chan struct{})
	r := start(t, "/v1", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "first\n")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-r.Context().Done():
		case <-cut:
		}
		closed <- struct{}{}
	})
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	for _, c := range []struct {
		end func()
		why error
	}{{r.Interrupt, proxy.ErrInterrupted}, {func() { cut <- struct{}{} }, io.ErrUnexpectedEOF}, {hangUp, proxy.ErrHungUp}} {
		lines := bufio.NewReader(send(t, ctx, "POST", r.base()+"/chat/completions", nil).Body)
		first, _ := lines.ReadString('\n')
		Equal(t, first, "first\n")
		c.end()
		<-closed
		_, err := io.ReadAll(lines)
		Equal(t, err != nil, true)
		Equal(t, (<-r.ended).why.Error(), c.why.Error())
	}
}

func TestWithoutAResponseTheProgramIsToldWhy(t *testing.T) {
	var r *rig
	r = start(t, "/v1", func(_ http.ResponseWriter, request *http.Request) {
		r.Interrupt()
		<-request.Context().Done()
	})
	response := send(t, t.Context(), "POST", r.base()+"/responses", nil)
	Holds(t, response.Status+text(t, response), "499", "has interrupted the call")
	Equal(t, (<-r.ended).why.Error(), proxy.ErrInterrupted.Error())

	r.upstream.Close()
	response = send(t, t.Context(), "POST", r.base()+"/responses", strings.NewReader("{}"))
	Holds(t, response.Status+text(t, response), "502", "cannot reach 127.0.0.1", "refused")
	Equal(t, string((<-r.ended).Body), "{}")
}

func TestWhatCannotBeCopiedStillPasses(t *testing.T) {
	r := start(t, "/v1", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "" {
			size, _ := io.Copy(io.Discard, r.Body)
			_, _ = fmt.Fprint(w, size)
			return
		}
		connection, buffered, _ := http.NewResponseController(w).Hijack()
		defer connection.Close()
		_, _ = io.WriteString(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.Copy(connection, buffered)
	})
	large := strings.Repeat("x", proxy.MaxBody+5)
	for _, body := range []io.Reader{strings.NewReader(large), io.MultiReader(strings.NewReader(large))} {
		Equal(t, text(t, send(t, t.Context(), "POST", r.base()+"/responses", body)), fmt.Sprint(len(large)))
		Equal(t, (<-r.ended).IsWhole, false)
	}

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, r.base()+"/realtime", nil)
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	response, err := client.Do(request)
	Check(t, err)
	_, _ = io.WriteString(response.Body.(io.Writer), "ping\n")
	echo, _ := bufio.NewReader(response.Body).ReadString('\n')
	Equal(t, echo, "ping\n")
	_ = response.Body.Close()
	c := <-r.ended
	Equal(t, fmt.Sprint(c.status, c.why), "101 <nil>")
}

func TestCloseEndsAllThatIsInFlight(t *testing.T) {
	var arrived sync.WaitGroup
	r := start(t, "/v1", func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	for range 5 {
		arrived.Go(func() { send(t, t.Context(), "GET", r.base(), nil) })
	}
	arrived.Wait()
	r.Close()
	Equal(t, len(r.ended), 5)
}
