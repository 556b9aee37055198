package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/web"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime/event"
)

// A problem is why one attempt failed.
type problem struct {
	err error
	// If it is passing, another attempt may be made after a while.
	passing bool
	after   time.Duration
	// fault is what the server reported, if it did, and said its words as they may be shown.
	fault *wire.Fault
	said  string
}

func (s *server) problem(code, format string, args ...any) *problem {
	return &problem{err: kernel.Errorf(code, "%s", s.load.Secrets().Redact(fmt.Sprintf(format, args...)))}
}

func (p *problem) mayPass() *problem {
	p.passing = true
	return p
}

// shorten cuts the keys out first, so that no part of one is left.
func (s *server) shorten(said string) string {
	return fmt.Sprintf("%.400s", s.load.Secrets().Redact(said))
}

// explain takes the error of sending a request or of reading its reply.
func (s *server) explain(ctx context.Context, request wire.Request, err error) *problem {
	fault, isFault := errors.AsType[*wire.Fault](err)
	limit, isLimit := errors.AsType[wire.LimitError](err)
	unsent, isUnsent := errors.AsType[*url.Error](err)
	_, isOurs := errors.AsType[*event.Error](err)
	switch {
	case isOurs, errors.Is(err, kernel.ErrDismissed):
		return &problem{err: err}
	case isFault:
		return s.explainFault(request, fault)
	case isLimit:
		return s.problem(kernel.CodeTooLarge, "%s sent %s", s.shown, limit)
	case errors.Is(context.Cause(ctx), errStalled):
		return s.problem("ENGINE_STALLED", "the stream from %s stalled: nothing came for %v. If the model is slow, raise BRAINFLAME_MODEL_TIMEOUT", s.shown, s.load.Patience)
	case isUnsent: // its own text has the address, which may hold a secret
		return s.problem("ENGINE_UNREACHABLE", "cannot reach %s (%s): is the server running?", s.shown, s.shorten(unsent.Err.Error())).mayPass()
	default:
		return s.problem("ENGINE_CUT_SHORT", "the stream from %s was cut short before the reply was finished (%s). Try again, or look in the server's log",
			s.shown, s.shorten(err.Error())).mayPass()
	}
}

func (s *server) explainStatus(ctx context.Context, request wire.Request, response *http.Response, body io.Reader) *problem {
	said, _ := io.ReadAll(io.LimitReader(body, wire.MaxLine+1)) // the status stands, even with half a body
	if len(said) > wire.MaxLine {
		return s.explain(ctx, request, wire.ErrLongLine)
	}
	fault := wire.ReadFault(response.StatusCode, said)
	fault.Wait = cmp.Or(web.WaitIn(response.Header), fault.Wait)
	return s.explainFault(request, fault)
}

func (s *server) explainFault(request wire.Request, fault *wire.Fault) *problem {
	const refused = "ENGINE_REFUSED"
	status := ""
	if fault.Status != 0 {
		status = strings.TrimSpace(fmt.Sprint(fault.Status, " ", http.StatusText(fault.Status)))
	}
	said := cmp.Or(s.shorten(fault.Message), status, "nothing")
	var p *problem
	switch fault.Cause {
	case wire.BadKey:
		p = s.problem("ENGINE_AUTH", "%s refused the API key (%s): check %s. It said: %s", s.shown, cmp.Or(status, "in its reply"), s.protocol.KeyVariable, said)
	case wire.NoModel:
		p = s.problem("ENGINE_MODEL", "%s has no model %q, or no %s API at that path: check --model, --api and --base-url (most end in /v1). It said: %s",
			s.shown, request.Model, s.protocol.Name, said)
	case wire.NoSuchAPI:
		p = s.problem("ENGINE_MODEL", "what answers at %s is no %s API: check --api and --base-url (most end in /v1). It said: %s", s.shown, s.protocol.Name, said)
	case wire.NoCredit:
		p = s.problem(refused, "%s wants payment: check the account's credit and limits. It said: %s", s.shown, said)
	case wire.TooLarge:
		p = s.problem(refused, "the request is too large for %s: shorten the instructions, or give the model more context. It said: %s", request.Model, said)
	case wire.Busy:
		p = s.problem("ENGINE_BUSY", "%s answered %s: try again later. It said: %s", s.shown, cmp.Or(status, "with an error"), said).mayPass()
	default:
		p = s.problem(refused, "the call to %s was refused: %s", s.shown, said)
	}
	p.fault, p.said, p.after = fault, said, fault.Wait
	return p
}
