package watch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/proxy"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/internal/web"
	"github.com/brainflame/brainflame/runtime/event"
)

var errNotKeptUp = errors.New("the log could not keep up with it")

// An exchange is one request and its response. Its exported methods are the proxy's, and
// only pass on to the recorder's goroutine, which the rest is for.
type exchange struct {
	recorder *recorder
	request  *proxy.Request
	began    time.Time
	// isLost is the proxy's: a piece has found no room in the queue.
	isLost bool
	// answer gets what the record has for the request, in a rerun. Nil sends it to the server.
	answer chan *rerun.Exchange

	// kind is nil before its span has begun, and after that has ended.
	kind   exchangeKind
	status int
	header http.Header
	body   *body
	// heardAt is when the latest piece came.
	heardAt time.Time
}

// An exchangeKind is a model call, or any other.
type exchangeKind interface {
	// read is given the body of the response as it comes. It reports whether that has told how the exchange ends.
	read(body io.Reader) (isOver bool)
	// end ends the span. why is as for [proxy.Observer].
	end(why error)
}

// ignored observes an exchange that there is no room for.
type ignored struct{}

func (ignored) Answered(int, http.Header) {}
func (ignored) Received([]byte)           {}
func (ignored) Ended(error)               {}

// observe is for the proxy's goroutines.
func (r *recorder) observe(request *proxy.Request) proxy.Observer {
	const overhead = 4 << 10
	e := &exchange{recorder: r, request: request, began: time.Now(), answer: make(chan *rerun.Exchange, 1)}
	switch {
	case r.playback != nil: // which waits for its answer, so that few are ever queued
		r.queue.add(e.begin)
	case !r.queue.offer(overhead+len(request.Body), e.begin):
		r.unseen.Add(1)
		return ignored{}
	}
	return e
}

func (e *exchange) Answered(status int, header http.Header) {
	e.recorder.queue.add(func() {
		e.status = status
		e.header = header
		if e.kind != nil {
			e.body = newBody(header.Get("Content-Encoding"), e.kind.read)
		}
	})
}

func (e *exchange) Received(piece []byte) {
	if e.isLost {
		return
	}
	at := time.Now()
	e.isLost = !e.recorder.queue.offer(len(piece), func() {
		e.heardAt = at
		if e.kind != nil && e.body.add(piece) {
			e.end(nil)
		}
	})
}

func (e *exchange) Ended(why error) {
	e.noteSent()
	isLost := e.isLost
	e.recorder.queue.add(func() {
		if e.kind != nil && isLost {
			e.body.close(errNotKeptUp)
		}
		e.end(why)
	})
}

func (e *exchange) begin() {
	r := e.recorder
	r.hasHeard = true
	r.noteShed()
	r.load.Learn(web.CredentialsOf(&http.Request{Header: e.request.Header, URL: e.request.URL})...)
	sent := decoded(e.request.Header.Get("Content-Encoding"), e.request.Body)
	start, isModelCall := e.beginModelCall(sent)
	if !isModelCall {
		start = e.beginFetch(sent)
	}
	if r.playback != nil {
		r.playback.sending[e] = true
		e.answer <- r.playback.answer(start)
	}
}

func (e *exchange) end(why error) {
	if e.kind == nil {
		return
	}
	if e.body != nil {
		e.body.close(io.EOF)
	}
	e.kind.end(why)
	e.kind = nil
	e.body = nil
}

// digest tells a request from others, however it spells its JSON, whichever boundary it draws and whatever its key.
func (e *exchange) digest(endpoint string, sent []byte) string {
	text := e.recorder.load.Secrets().Redact(string(sent))
	_, parameters, _ := mime.ParseMediaType(e.request.Header.Get("Content-Type")) // most have none
	if parameters["boundary"] != "" {
		text = strings.ReplaceAll(text, parameters["boundary"], "")
	}
	canonical := jsontext.Value(text)
	_ = canonical.Canonicalize(jsontext.CanonicalizeRawInts(false)) // what is no JSON stays as it is
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, e.request.Method, e.recorder.load.Secrets().Redact(endpoint)) // a hash takes all
	_, _ = hash.Write(canonical)
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// secrets adds to the load's what only this exchange has shown: a server may repeat any header.
func (e *exchange) secrets() kernel.Secrets {
	_, inAddress := web.PublicURL(e.request.URL)
	return e.recorder.load.Secrets().With(inAddress...).With(web.PrivateValues(e.request.Header)...)
}

// bodyFields gives the fields of a span's end that hold the response as it came.
func (e *exchange) bodyFields() map[string]any {
	if e.body == nil {
		return map[string]any{}
	}
	kept := e.body.kept
	size := int64(len(kept))
	if !e.body.isWhole() {
		size = max(e.body.received, size+1)
	}
	fields := web.RecordOf(kept[:min(len(kept), kernel.MaxEntry)], size, e.secrets())
	fields["status"] = e.status
	if e.body.err != nil {
		fields["undecoded"] = e.body.err.Error()
	}
	return fields
}

func isStopped(why error) bool {
	return errors.Is(why, proxy.ErrInterrupted) || errors.Is(why, proxy.ErrHungUp)
}

// brokenBy words a fault of the connection to the server.
func (e *exchange) brokenBy(why error, unreachable, cutShort string) *event.Error {
	said := e.secrets().Redact(why.Error())
	if e.status == 0 {
		return &event.Error{Code: unreachable, Message: fmt.Sprintf("cannot reach %s: %s", e.request.URL.Host, said)}
	}
	return &event.Error{Code: cutShort, Message: fmt.Sprintf("the response from %s was cut short: %s", e.request.URL.Host, said)}
}

// refusedWith words an error that the server has sent.
func (e *exchange) refusedWith(code, said string) *event.Error {
	answer := "with an error"
	if e.status >= http.StatusBadRequest {
		answer = strings.TrimSpace(fmt.Sprint(e.status, " ", http.StatusText(e.status)))
	}
	message := fmt.Sprintf("%s answered %s: %.400s", e.request.URL.Host, answer, e.secrets().Redact(said))
	return &event.Error{Code: code, Message: strings.TrimSuffix(message, ": ")}
}
