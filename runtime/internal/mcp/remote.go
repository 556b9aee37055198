package mcp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brainflame/brainflame/internal/mcpconfig"
)

const (
	// listenTime is the longest wait for the stream of a server's notifications to open.
	listenTime    = 2 * time.Second
	redirectLimit = 10
)

// A remote is the link to an HTTP server, and the [http.RoundTripper] of all its requests.
type remote struct {
	config  mcpconfig.Server
	address *url.URL
	private *hider
	network *http.Transport

	life     context.Context // bounds every request
	endLife  context.CancelFunc
	stopping sync.Once
}

func newRemote(config mcpconfig.Server, private *hider) (link, error) {
	address, err := url.Parse(config.URL)
	if err != nil {
		return nil, faultf(`has a "url" that is malformed; correct it`)
	}
	network := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	r := &remote{config: config, address: address, private: private, network: network}
	r.life, r.endLife = context.WithCancel(context.Background())
	return r, nil
}

// Connect implements [sdk.Transport].
func (r *remote) Connect(ctx context.Context) (sdk.Connection, error) {
	client := &http.Client{Transport: r, CheckRedirect: r.checkRedirect}
	if r.config.Transport == mcpconfig.SSE {
		transport := &sdk.SSEClientTransport{Endpoint: r.config.URL, HTTPClient: client, MaxEventSize: messageLimit}
		return transport.Connect(ctx)
	}
	transport := &sdk.StreamableClientTransport{Endpoint: r.config.URL, HTTPClient: client, MaxEventSize: messageLimit}
	return transport.Connect(ctx)
}

func (r *remote) shutDown(session *sdk.ClientSession) {
	r.stopping.Do(func() {
		if session != nil {
			told := make(chan struct{})
			go func() {
				_ = session.Close() // the server may have gone
				close(told)
			}()
			waitFor(told, graceTime)
		}
		r.endLife()
		r.network.CloseIdleConnections()
	})
}

func (r *remote) strayLine() string { return "" }

// explain leaves out the URL's path, which may be a credential too, where the SDK has made it mere text.
func (r *remote) explain(cause error) error {
	explanation := describe(cause)
	quotedPath := r.address.Host + r.address.RequestURI()
	if !strings.Contains(explanation.Error(), quotedPath) {
		return explanation
	}
	return faultf("%s", strings.ReplaceAll(explanation.Error(), quotedPath, r.address.Host))
}

func origin(address *url.URL) string {
	port := "80"
	if address.Scheme == "https" {
		port = "443"
	}
	return strings.ToLower(address.Scheme + "://" + address.Hostname() + ":" + cmp.Or(address.Port(), port))
}

// checkRedirect leaves it to RoundTrip to refuse another origin.
func (r *remote) checkRedirect(request *http.Request, before []*http.Request) error {
	losesMessage := request.Method != before[0].Method && origin(request.URL) == origin(r.address)
	if losesMessage || len(before) > redirectLimit {
		return faultf(`redirects in a way that cannot be followed; make its final address the "url"`)
	}
	return nil
}

// RoundTrip sends nothing to another origin, whether a redirect or an SSE server's endpoint names it.
func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	if origin(request.URL) != origin(r.address) {
		if request.Body != nil {
			_ = request.Body.Close() // it is in memory
		}
		return nil, faultf(`points to %s, which is not followed; if you trust that, make it the "url"`, origin(request.URL))
	}

	ctx, cancel := context.WithCancelCause(request.Context())
	detach := context.AfterFunc(r.life, func() { cancel(nil) })
	release := func() {
		detach()
		cancel(nil)
	}
	isListening := r.config.Transport == mcpconfig.HTTP && request.Method == http.MethodGet
	if isListening && request.Header.Get("Last-Event-ID") == "" {
		defer time.AfterFunc(listenTime, func() { cancel(errNotListening) }).Stop()
	}

	response, err := r.network.RoundTrip(r.withHeaders(request.Clone(ctx)))
	if err != nil {
		release()
		if errors.Is(context.Cause(ctx), errNotListening) {
			return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody}, nil
		}
		return nil, err
	}
	response.Body = newBody(response, release)
	// The SDK knows which refusals of a GET are harmless. Of others it would drop the status and the reason.
	if response.StatusCode >= http.StatusBadRequest && !isListening {
		return nil, r.refusal(request, response)
	}
	return response, nil
}

// errNotListening ends the wait for a server that sends no headers until it has a notification.
// The SDK would not finish the handshake without them, and is told that there is no such stream.
var errNotListening = errors.New("the stream of notifications did not open")

func (r *remote) withHeaders(request *http.Request) *http.Request {
	for name, value := range r.config.Headers {
		isProtocols := request.Header.Get(name) != "" && !strings.EqualFold(name, "Authorization")
		if !isProtocols {
			request.Header.Set(name, strings.TrimSpace(value))
		}
	}
	return request
}

func (r *remote) refusal(request *http.Request, response *http.Response) error {
	defer response.Body.Close() //nolint:errcheck // read only
	size := int64(r.private.excerptSize(quoteLimit))
	start, err := io.ReadAll(io.LimitReader(response.Body, size))
	if err != nil {
		start = nil // it may end within a secret
	}
	return fault{&statusError{
		code:       response.StatusCode,
		words:      strings.Join(strings.Fields(r.private.excerpt(string(start), quoteLimit)), " "),
		hadSession: request.Header.Get("Mcp-Session-Id") != "",
	}}
}
