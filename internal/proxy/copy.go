package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/brainflame/brainflame/internal/wire"
)

// MaxBody is the size of the largest request that is copied. A larger one still passes.
const MaxBody = 32 << 20

// A Request is the copy of one. Nothing in it may be changed.
type Request struct {
	Method string
	// URL is where it goes.
	URL *url.URL
	// Endpoint is what the program has added to its base URL, such as "embeddings", whichever server that is.
	Endpoint string
	Header   http.Header
	// Body is nil unless IsWhole.
	Body    []byte
	IsWhole bool
}

// An Observer is told what becomes of one request, in order, and of each thing before the program
// is. Its methods must not wait. They may keep what they are given.
type Observer interface {
	// Answered and Received are called only if the server answers.
	Answered(status int, header http.Header)
	Received(piece []byte)
	// Ended is given nil, [ErrInterrupted], [ErrHungUp], or what went wrong with the server.
	Ended(err error)
}

type observerKey struct{}

// ObserverOf gives a transport the observer of the request that it is sending.
func ObserverOf(request *http.Request) Observer {
	return request.Context().Value(observerKey{}).(Observer)
}

// takeRequest reads the body ahead, so that the copy is whole even if the server answers early or never.
// An upload of unknown length is left to stream, since its sender may be waiting for the answer.
func takeRequest(w http.ResponseWriter, r *http.Request, target *url.URL) (*Request, error) {
	request := &Request{Method: r.Method, URL: target, Header: r.Header}
	if r.ContentLength > MaxBody || r.ContentLength < 0 && wire.ServedAt(target.Path) == nil {
		return request, http.NewResponseController(w).EnableFullDuplex()
	}
	var taken bytes.Buffer
	taken.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	if _, err := taken.ReadFrom(io.LimitReader(r.Body, MaxBody+1)); err != nil {
		return nil, err
	}
	body := taken.Bytes()
	if len(body) > MaxBody {
		r.Body = io.NopCloser(io.MultiReader(&taken, r.Body))
		return request, nil
	}
	request.Body = body
	request.IsWhole = true
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	r.Body, _ = r.GetBody()
	return request, nil
}

// An exchange is a request and its response, for the goroutine that serves them. It stands in for the response's body.
type exchange struct {
	ctx      context.Context
	observer Observer
	body     io.ReadCloser
	// length is the body's, or -1 if that is not known.
	length, received     int64
	isUpgraded, hasEnded bool
}

func (e *exchange) copyResponse(response *http.Response) {
	e.observer.Answered(response.StatusCode, response.Header.Clone())
	if response.StatusCode == http.StatusSwitchingProtocols {
		e.isUpgraded = true // its body is the connection itself
		return
	}
	e.length = response.ContentLength
	e.body = response.Body
	response.Body = e
	if e.length == 0 || e.body == http.NoBody {
		e.end(nil)
	}
}

// Read tells of the end with the last byte, since a program that has that may hang up or go on at once.
func (e *exchange) Read(into []byte) (int, error) {
	n, err := e.body.Read(into)
	if n > 0 {
		e.received += int64(n)
		e.observer.Received(bytes.Clone(into[:n]))
	}
	switch {
	case errors.Is(err, io.EOF), e.received == e.length:
		e.end(nil)
	case err != nil:
		e.end(cmp.Or(e.whyStopped(), err))
	}
	return n, err
}

func (e *exchange) Close() error { return e.body.Close() }

// whyStopped is nil unless the exchange was stopped on the program's side of the proxy.
func (e *exchange) whyStopped() error {
	switch {
	case errors.Is(context.Cause(e.ctx), ErrInterrupted):
		return ErrInterrupted
	case e.ctx.Err() != nil:
		return e.unlessUpgraded(ErrHungUp)
	default:
		return nil
	}
}

// unlessUpgraded gives nil for a connection such as a WebSocket, which has no other way to end.
func (e *exchange) unlessUpgraded(err error) error {
	if e.isUpgraded {
		return nil
	}
	return err
}

// end does nothing the second time.
func (e *exchange) end(err error) {
	if !e.hasEnded {
		e.hasEnded = true
		e.observer.Ended(err)
	}
}
