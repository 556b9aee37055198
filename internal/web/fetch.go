// Package web makes a brain's HTTP requests, each as a kernel:fetch span.
package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	codeFailed = "FETCH_FAILED"
	// maxBody limits a body in either direction.
	maxBody = 64 << 20
	// bodyGrace is how long the headers wait for a body of known length. The span of a
	// response that nobody reads then ends inside its parent, as a rule.
	bodyGrace = 20 * time.Millisecond
)

var clients = map[string]*http.Client{
	"follow": {},
	"manual": {CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	"error":  {CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("unexpected redirect") }},
}

// A Fetch is a request that is on record.
type Fetch struct {
	effect  *kernel.Effect
	request *http.Request
	client  *http.Client
	// secrets are cut from this fetch's record, beside the load's own.
	secrets kernel.Secrets
}

// Begin records a request under the span that its context runs in. It reads the request's
// body. redirect is "follow", "manual" or "error". Unless it fails, call [Fetch.Do].
func Begin(request *http.Request, redirect string) (*Fetch, error) {
	sent, err := readBody(request)
	if err != nil {
		return nil, err
	}
	parent, err := kernel.From(request.Context(), "fetch")
	if err != nil {
		return nil, err
	}
	if clients[redirect] == nil {
		return nil, kernel.Errorf(codeFailed, "redirect is %q; it must be follow, manual or error", redirect)
	}
	address, inAddress := PublicURL(request.URL)
	parent.Load().Learn(CredentialsOf(request)...)
	f := &Fetch{client: clients[redirect], secrets: kernel.Secrets{}.With(inAddress...).With(PrivateValues(request.Header)...)}
	start := payload.Fetch{Method: request.Method, URL: address}
	if len(sent) > 0 {
		digest := sha256.Sum256([]byte(parent.Load().Secrets().Redact(string(sent))))
		start.BodyDigest = fmt.Sprintf("%x", digest[:8])
	}
	f.effect, err = kernel.Begin(request.Context(), event.Fetch, start)
	if err != nil {
		return nil, err
	}
	f.request = request.WithContext(f.effect.Context())
	setBody(f.request, sent)
	return f, nil
}

func readBody(request *http.Request) ([]byte, error) {
	if request.Body == nil {
		return nil, nil
	}
	defer request.Body.Close() //nolint:errcheck // read only
	sent, err := io.ReadAll(io.LimitReader(request.Body, maxBody+1))
	if len(sent) > maxBody {
		return nil, kernel.Errorf(kernel.CodeTooLarge, "the request's body is over the limit of 64 MiB")
	}
	return sent, err
}

func setBody(request *http.Request, sent []byte) {
	request.ContentLength = int64(len(sent))
	request.GetBody = func() (io.ReadCloser, error) {
		if len(sent) == 0 {
			return http.NoBody, nil
		}
		return io.NopCloser(bytes.NewReader(sent)), nil
	}
	request.Body, _ = request.GetBody()
}

// Do sends the request, and returns once the headers have come. The span ends when the body
// has, whether or not anyone reads it. Any status is a success.
func (f *Fetch) Do() (*http.Response, error) {
	if f.effect.Playback() != nil {
		return f.playBack(f.effect.Playback())
	}
	response, err := f.client.Do(f.request)
	if err != nil {
		return nil, f.end(err, map[string]any{})
	}
	f.effect.Load().Learn(cookiesOf(response)...)
	f.secrets = f.secrets.With(PrivateValues(response.Header)...)
	if response.ContentLength > maxBody && f.request.Method != http.MethodHead {
		_ = response.Body.Close()
		return nil, f.end(errTooLarge(), map[string]any{"status": response.StatusCode})
	}
	buffered := newBody(f.effect)
	go f.drain(response.Body, buffered, response.StatusCode)
	response.Body = buffered
	if response.ContentLength >= 0 {
		select {
		case <-buffered.ended:
			return response, nil
		case <-time.After(bodyGrace):
		}
	}
	buffered.stream(f.effect.Worked())
	return response, nil
}

func errTooLarge() error {
	return kernel.Errorf(kernel.CodeTooLarge, "the response's body is over the limit of 64 MiB")
}

func (f *Fetch) drain(from io.ReadCloser, to *body, status int) {
	size, err := io.Copy(to, io.LimitReader(from, maxBody+1))
	_ = from.Close()
	if size > maxBody {
		err = errTooLarge()
	}
	result := f.recordOf(to.beginning, size)
	result["status"] = status
	headersAfter, pieces := to.filled()
	if headersAfter > 0 {
		result["headersMs"] = float64(headersAfter) / 1e6
		result["pieces"] = pieces
	}
	to.finish(f.end(err, result))
}

// end ends the span, and returns the error that goes outward.
func (f *Fetch) end(err error, result map[string]any) error {
	if err == nil {
		f.effect.EndAs(event.Complete, nil, result)
		return nil
	}
	cause := context.Cause(f.effect.Context())
	switch {
	case f.effect.Aborted():
		f.effect.EndAs(event.Interrupted, nil, result)
	case errors.Is(cause, kernel.ErrDismissed):
		result["dismissed"] = true
		f.effect.EndAs(event.Complete, nil, result)
	case cause != nil:
		_, _ = f.effect.End(f.explain(cause), result)
	default:
		_, cause = f.effect.End(f.explain(err), result)
	}
	if cause == nil { // the abort came after the error
		return context.Cause(f.effect.Signal())
	}
	return cause
}

// explain words an error without the address as it was given, which net/http quotes.
func (f *Fetch) explain(err error) error {
	if _, isCoded := errors.AsType[*event.Error](err); isCoded {
		return err
	}
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	address, _ := PublicURL(f.request.URL)
	message := fmt.Sprintf("cannot fetch %s: %s", address, f.secrets.Redact(err.Error()))
	failure := &event.Error{Code: codeFailed, Message: message}
	if errors.Is(err, context.DeadlineExceeded) {
		failure.Cause = context.DeadlineExceeded
	}
	return failure
}
