package watch

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/web"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime/event"
)

const codeFetchFailed = "FETCH_FAILED"

// A fetch is any exchange but a model call, such as one for embeddings. It lies in the wake that is open,
// and neither begins one nor keeps one open.
type fetch struct {
	*exchange
	// span is an effect, or outside a wake a root.
	span interface {
		EndAs(event.Outcome, *event.Error, map[string]any)
	}
}

// leadingWords is as much of an endpoint as names no file, batch or model.
var leadingWords = regexp.MustCompile(`^([a-z_]+(/|$))*`)

func (e *exchange) beginFetch(sent []byte) requestStart {
	path, _, _ := strings.Cut(e.request.Endpoint, "?")
	address, _ := web.PublicURL(e.request.URL)
	asked := payload.Fetch{
		Method: e.request.Method, URL: address, BodyDigest: e.digest(e.request.Endpoint, sent),
		Name: e.request.Method + " /" + strings.TrimSuffix(leadingWords.FindString(path), "/"),
	}
	start := requestStart{kind: event.Fetch, digest: asked.BodyDigest, payload: asked}
	w := e.recorder.latestWake()
	if w == nil {
		start.span = e.recorder.load.Root(context.Background(), event.Fetch, 0, asked)
		e.kind = fetch{e, start.span}
		return start
	}
	start.wake = w.number
	span, err := kernel.Begin(w.span.Context(), event.Fetch, asked)
	if err != nil {
		e.recorder.unseen.Add(1)
		return start
	}
	start.span = span.Span
	e.kind = fetch{e, span}
	return start
}

func (fetch) read(io.Reader) bool { return false }

func (f fetch) end(why error) {
	fields := f.bodyFields()
	switch {
	case isStopped(why):
		f.span.EndAs(event.Interrupted, nil, fields)
	case why != nil:
		fields["broken"] = true
		f.span.EndAs(event.Failed, f.brokenBy(why, codeFetchFailed, codeFetchFailed), fields)
	case f.status >= http.StatusBadRequest:
		f.span.EndAs(event.Failed, f.refusedWith(codeFetchFailed, wire.ReadFault(f.status, f.body.kept).Message), fields)
	default:
		f.span.EndAs(event.Complete, nil, fields)
	}
}
