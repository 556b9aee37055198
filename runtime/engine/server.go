package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/wire"
)

// A server is where a load's model calls go.
type server struct {
	load     *kernel.Load
	protocol *wire.Protocol
	endpoint *url.URL
	// shown is its address without credentials.
	shown string
}

func serverFor(load *kernel.Load, model string) (*server, error) {
	protocol, err := wire.Named(load.Options.API)
	if err != nil {
		return nil, kernel.Errorf(wire.CodeMissing, "%w", err)
	}
	base, err := protocol.Base(model, load.BaseURL, load.APIKey)
	if err != nil {
		return nil, kernel.Errorf(wire.CodeMissing, "%w", err)
	}
	return &server{load, protocol, protocol.Endpoint(base), cmp.Or(load.Options.BaseURL, protocol.DefaultURL)}, nil
}

var client = &http.Client{CheckRedirect: func(next *http.Request, before []*http.Request) error {
	first := before[0].URL
	if next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		for _, header := range append(wire.KeyHeaders, "Referer") { // the referrer has the query
			next.Header.Del(header)
		}
	}
	if len(before) == 10 {
		return errors.New("it redirects without end")
	}
	return nil
}}

var errStalled = errors.New("stalled")

// send makes one attempt. It returns as much of the reply as came.
func (s *server) send(ctx context.Context, request wire.Request, onPiece func(wire.Piece) error) (payload.ModelReply, *problem) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(s.load.Patience, func() { cancel(errStalled) })
	defer watchdog.Stop()

	response, err := s.post(ctx, request)
	if err != nil {
		return payload.ModelReply{}, s.explain(ctx, request, err)
	}
	defer response.Body.Close() //nolint:errcheck // read only
	body := watched{response.Body, watchdog, s.load.Patience}
	if response.StatusCode/100 != 2 {
		return payload.ModelReply{}, s.explainStatus(ctx, request, response, body)
	}
	reply, err := s.protocol.ReadReply(body, onPiece)
	if err != nil {
		return reply, s.explain(ctx, request, err)
	}
	return reply, nil
}

func (s *server) post(ctx context.Context, request wire.Request) (*http.Response, error) {
	body, err := s.protocol.WriteRequest(request)
	if err != nil {
		return nil, kernel.Errorf(codeBadRequest, "the request has no JSON form: %w", err)
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, s.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for name, value := range s.protocol.Headers(s.endpoint, s.load.APIKey) {
		post.Header.Set(name, value)
	}
	return client.Do(post)
}

// watched is a body whose watchdog runs only while it is being read: the caller's time is not the server's.
type watched struct {
	body     io.Reader
	watchdog *time.Timer
	patience time.Duration
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(w.patience)
	defer w.watchdog.Stop()
	return w.body.Read(p)
}
