// Package proxy stands between a program and its models' servers. It passes on all that
// either sends as it comes, and hands a copy to someone who must not make it wait.
//
// It is no open proxy: it listens on loopback, under a random path, and each route leads to
// the one server that it was given at its start.
package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
)

// Why an exchange has ended early, besides the server's faults.
var (
	ErrInterrupted = errors.New("brainflame has interrupted the call")
	ErrHungUp      = errors.New("the program has hung up")
)

// statusInterrupted is no status that an SDK tries again after.
const statusInterrupted = 499

// A Proxy serves one program. Its methods are safe for concurrent use.
type Proxy struct {
	routes    []Route
	observe   func(*Request) Observer
	transport http.RoundTripper

	secret   string
	listener net.Listener
	server   *http.Server

	mu sync.Mutex
	// open has what ends each exchange in flight. It is nil after Close.
	open    map[*exchange]context.CancelCauseFunc
	serving sync.WaitGroup
}

// Start listens. observe is called for each request, before it is sent on by transport.
func Start(routes []Route, transport http.RoundTripper, observe func(*Request) Observer) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		routes: routes, observe: observe, transport: transport,
		secret: rand.Text(), listener: listener, open: map[*exchange]context.CancelCauseFunc{},
	}
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve), ErrorLog: quiet, DisableGeneralOptionsHandler: true}
	go p.server.Serve(listener) //nolint:errcheck // it ends with Close
	return p, nil
}

// quiet is for net/http's complaints. The observer is told of each fault, and stderr is the program's.
var quiet = log.New(io.Discard, "", 0)

// NewTransport returns one that takes the environment's HTTPS_PROXY, and leaves compression to the program.
func NewTransport() *http.Transport {
	const idleConnections = 256
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true
	transport.MaxIdleConns = idleConnections
	transport.MaxIdleConnsPerHost = idleConnections
	return transport
}

// Secret is the part of its addresses that only the program may know.
func (p *Proxy) Secret() string { return p.secret }

// Interrupt ends the exchanges in flight, towards both sides.
func (p *Proxy) Interrupt() { p.endAll(ErrInterrupted) }

func (p *Proxy) endAll(why error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, end := range p.open {
		end(why)
	}
}

// Close returns once every observer has been told of its end. It is for when the program has gone.
func (p *Proxy) Close() {
	p.endAll(ErrHungUp)
	p.mu.Lock()
	p.open = nil
	p.mu.Unlock()
	_ = p.server.Close() // nothing is left to lose
	p.serving.Wait()
}

// admit returns false after Close. Otherwise call leave.
func (p *Proxy) admit(e *exchange, end context.CancelCauseFunc) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open == nil {
		return false
	}
	p.open[e] = end
	p.serving.Add(1)
	return true
}

func (p *Proxy) leave(e *exchange) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, e)
	p.serving.Done()
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	target, endpoint := p.targetOf(r.URL)
	if target == nil {
		http.NotFound(w, r)
		return
	}
	ctx, end := context.WithCancelCause(r.Context())
	defer end(nil)
	e := &exchange{ctx: ctx, length: -1}
	if !p.admit(e, end) {
		panic(http.ErrAbortHandler)
	}
	defer p.leave(e)

	request, err := takeRequest(w, r, target)
	if err != nil {
		panic(http.ErrAbortHandler) // the program has hung up in the middle of it
	}
	request.Endpoint = endpoint
	e.observer = p.observe(request)
	defer func() { e.end(cmp.Or(e.whyStopped(), e.unlessUpgraded(ErrHungUp))) }()

	forwarder := httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { aim(r, target) },
		Transport: p.transport, FlushInterval: -1, BufferPool: &buffers, ErrorLog: quiet,
		ModifyResponse: func(response *http.Response) error {
			for _, name := range []string{"Date", "Content-Type"} {
				w.Header()[name] = nil // or net/http would make up one that the server did not send
			}
			e.copyResponse(response)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			e.end(cmp.Or(e.whyStopped(), err))
			explain(w, target, cmp.Or(e.whyStopped(), err))
		},
	}
	forwarder.ServeHTTP(w, r.WithContext(context.WithValue(ctx, observerKey{}, e.observer)))
}

// targetOf returns nil for an address that is not one of the proxy's.
func (p *Proxy) targetOf(asked *url.URL) (target *url.URL, endpoint string) {
	secret, rest, _ := strings.Cut(strings.TrimPrefix(asked.EscapedPath(), "/"), "/")
	if subtle.ConstantTimeCompare([]byte(secret), []byte(p.secret)) == 0 {
		return nil, ""
	}
	for _, route := range p.routes {
		path, isRoute := strings.CutPrefix(rest, route.name())
		if isRoute && (path == "" || path[0] == '/') {
			return route.target(path, asked.RawQuery), route.endpoint(path, asked.RawQuery)
		}
	}
	return nil, ""
}

// aim also undoes the care that a ReverseProxy takes with strangers' requests.
func aim(r *httputil.ProxyRequest, target *url.URL) {
	r.Out.URL = new(*target)
	r.Out.URL.User = nil
	r.Out.Host = ""
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if r.In.Header[name] != nil {
			r.Out.Header[name] = r.In.Header[name]
		}
	}
	if target.User != nil && r.Out.Header.Get("Authorization") == "" {
		password, _ := target.User.Password()
		r.Out.SetBasicAuth(target.User.Username(), password)
	}
}

// explain answers for a server that has not.
func explain(w http.ResponseWriter, target *url.URL, why error) {
	status := http.StatusBadGateway
	message := "brainflame watch cannot reach " + target.Host + ": " + why.Error()
	if errors.Is(why, ErrInterrupted) {
		status = statusInterrupted
		message = why.Error()
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(ErrorBody(message)) // the program may have gone
}

// ErrorBody is an error as the SDKs of every protocol read one.
func ErrorBody(message string) []byte {
	fault := map[string]string{"type": "brainflame_error", "message": message}
	body, _ := json.Marshal(map[string]any{"type": "error", "error": fault}) // it has only strings
	return body
}

const bufferSize = 32 << 10

// A bufferPool saves each exchange the buffer that a ReverseProxy would make for it.
type bufferPool struct{ pool sync.Pool }

var buffers = bufferPool{pool: sync.Pool{New: func() any { return new([bufferSize]byte) }}}

func (b *bufferPool) Get() []byte       { return b.pool.Get().(*[bufferSize]byte)[:] }
func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
