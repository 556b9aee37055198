package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/brainflame/brainflame/internal/proxy"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/runtime/event"
)

// hangUpWithin is how much longer than in the record a program gets to give a call up.
const hangUpWithin = 5 * time.Second

var errNotGivenUp = errors.New("the record has no more of this call, which was given up there")

// playedBack is a rerun's transport. The proxy copies its responses as it would a server's.
type playedBack struct{ live http.RoundTripper }

func (p playedBack) RoundTrip(request *http.Request) (*http.Response, error) {
	observer := proxy.ObserverOf(request).(*exchange)
	var recorded *rerun.Exchange
	select {
	case recorded = <-observer.answer:
	case <-request.Context().Done():
		return nil, context.Cause(request.Context())
	}
	if recorded == nil {
		observer.noteSent()
		return p.live.RoundTrip(request)
	}
	rest := ending{request.Context(), recorded, observer}
	if recorded.Status == 0 {
		_, err := rest.Read(nil)
		return nil, err
	}
	body, err := recorded.Body()
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {typeOf(body)}}
	if recorded.Outcome == event.Failed { // the SDKs obey both
		header.Set("X-Should-Retry", strconv.FormatBool(recorded.IsRetried))
		header.Set("Retry-After-Ms", "1")
	}
	if isStream(body) && !bytes.HasSuffix(body, []byte("\n\n")) && recorded.Outcome != event.Interrupted && !recorded.IsBroken {
		body = append(body, "\n\n"...) // its record ends with the last event's data
	}
	response := &http.Response{StatusCode: recorded.Status, Header: header, ContentLength: -1, Request: request}
	response.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), rest))
	return response, nil
}

// typeOf goes by the body, since no header is recorded.
func typeOf(body []byte) string {
	switch {
	case json.Valid(body):
		return "application/json"
	case isStream(body):
		return "text/event-stream"
	default:
		return http.DetectContentType(body)
	}
}

func isStream(body []byte) bool {
	field, _, _ := bytes.Cut(bytes.TrimSpace(body), []byte(":"))
	return len(body) > 0 && slices.Contains([]string{"", "data", "event", "id", "retry"}, string(field))
}

// An ending ends a response as it ended in the record.
type ending struct {
	ctx      context.Context
	recorded *rerun.Exchange
	observer *exchange
}

func (e ending) Read([]byte) (int, error) {
	e.observer.noteSent() // the proxy has flushed all that it read before
	switch {
	case e.recorded.IsBroken:
		return 0, errors.New("as in the record, " + e.recorded.Reason)
	case e.recorded.Outcome == event.Complete, e.recorded.Outcome == event.Failed:
		return 0, io.EOF
	}
	select {
	case <-e.ctx.Done():
		return 0, context.Cause(e.ctx)
	case <-time.After(e.recorded.Duration + hangUpWithin):
		return 0, errNotGivenUp
	}
}

// noteSent tells a rerun that the program will get no more of the record in this exchange. Any goroutine may call it.
func (e *exchange) noteSent() {
	r := e.recorder
	if r.playback != nil {
		r.queue.add(func() { delete(r.playback.sending, e) })
	}
}
