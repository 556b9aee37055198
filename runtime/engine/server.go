package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/brainflame/brainflame/runtime/internal/kernel"
)

// A server is where a load's model calls go.
type server struct {
	load   *kernel.Load
	config openai.ClientConfig
	// shown is its address without credentials.
	shown string
}

func serverFor(load *kernel.Load) (*server, error) {
	const local = "--base-url http://localhost:11434/v1"
	switch address, err := url.Parse(load.BaseURL); {
	case load.Options.Model == "":
		return nil, kernel.Errorf("ENGINE_MISSING", "no model is set. Run with --model NAME, or set BRAINFLAME_MODEL; "+
			"then add %s for Ollama, or set OPENAI_API_KEY for OpenAI", local)
	case load.BaseURL == "" && load.APIKey == "":
		return nil, kernel.Errorf("ENGINE_MISSING", "no server is set for %s. Add %s for Ollama, or set OPENAI_API_KEY for OpenAI", load.Options.Model, local)
	case load.BaseURL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		return nil, kernel.Errorf("ENGINE_MISSING", "the base URL is not an http or https address, as in %s", local)
	}
	config := openai.DefaultConfig(load.APIKey)
	shown := cmp.Or(load.Options.BaseURL, config.BaseURL)
	config.BaseURL = cmp.Or(load.BaseURL, config.BaseURL)
	config.EmptyMessagesLimit = 10_000 // comments that keep a connection alive count as these
	return &server{load, config, shown}, nil
}

// A problem is why one attempt failed. If it is passing, another may be made after a while.
type problem struct {
	err     error
	passing bool
	after   time.Duration
}

// chunkLimit bounds what a server may send without completing a chunk. The client holds
// all of that in memory: a line, lines that it cannot use, or the body of an error.
const chunkLimit = 16 << 20

var (
	errStalled      = errors.New("stalled")
	errChunkTooLong = errors.New("too long")
)

// call makes one attempt.
func (s *server) call(ctx context.Context, request Request, r *reply) *problem {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	x := &exchange{patience: s.load.Patience, watchdog: time.AfterFunc(s.load.Patience, func() { cancel(errStalled) })}
	defer x.watchdog.Stop()
	config := s.config
	config.HTTPClient = x

	stream, err := openai.NewClientWithConfig(config).CreateChatCompletionStream(ctx, s.wire(request))
	if err == nil {
		defer stream.Close() //nolint:errcheck // read only
	}
	for err == nil {
		var chunk openai.ChatCompletionStreamResponse
		if chunk, err = stream.Recv(); err != nil {
			break
		}
		x.sinceChunk = 0
		x.watchdog.Stop() // the caller's time is not the server's
		if err := r.add(chunk); err != nil {
			return &problem{err: err}
		}
		x.watchdog.Reset(x.patience)
	}
	if x.sinceChunk > chunkLimit {
		return s.fault(kernel.CodeTooLarge, false, "%s sent a line or an error that is over the limit of 16 MiB", s.shown)
	}
	if _, refused := errors.AsType[*openai.APIError](err); !refused && (r.whole.StopReason != "" || errors.Is(err, io.EOF) && x.finished()) {
		return nil
	}
	if errors.Is(context.Cause(ctx), errStalled) {
		return s.fault("ENGINE_STALLED", false, "the stream from %s stalled: nothing came for %v", s.shown, x.patience)
	}
	return s.explain(err, x)
}

func (s *server) wire(request Request) openai.ChatCompletionRequest {
	wire := openai.ChatCompletionRequest{
		Model: s.load.Options.Model, Messages: wireMessages(request.Messages),
		MaxTokens: request.MaxTokens, //nolint:staticcheck // the only name that every local server knows
		Tools:     []openai.Tool{runTool}, StreamOptions: &openai.StreamOptions{IncludeUsage: true},
	}
	if request.Temperature != nil {
		wire.Temperature = max(float32(*request.Temperature), math.SmallestNonzeroFloat32) // the client leaves a zero out
	}
	if errors.Is(openai.NewReasoningValidator().Validate(wire), openai.ErrReasoningModelMaxTokensDeprecated) {
		wire.MaxTokens, wire.MaxCompletionTokens = 0, request.MaxTokens //nolint:staticcheck // as above
	}
	return wire
}

func (s *server) fault(code string, passing bool, format string, args ...any) *problem {
	return &problem{err: kernel.Errorf(code, "%s", s.load.Redact(fmt.Sprintf(format, args...))), passing: passing}
}

func (s *server) explain(err error, x *exchange) *problem {
	said := err.Error()
	refusal, refused := errors.AsType[*openai.APIError](err)
	failure, unsent := errors.AsType[*url.Error](err)
	if raw, ok := errors.AsType[*openai.RequestError](err); ok {
		said = strings.TrimSpace(string(raw.Body))
	} else if refused {
		said = refusal.Message
	} else if unsent {
		said = failure.Err.Error() // without the address, which may hold a secret
	}
	said = fmt.Sprintf("%.400s", s.load.Redact(said))

	switch status := x.status; {
	case unsent:
		return s.fault("ENGINE_UNREACHABLE", true, "cannot reach %s (%s): is the server running?", s.shown, said)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return s.fault("ENGINE_AUTH", false, "%s refused the API key (%d): check OPENAI_API_KEY. It said: %s", s.shown, status, said)
	case status == http.StatusNotFound || refused && refusal.Code == "model_not_found":
		return s.fault("ENGINE_MODEL", false, "%s has no model %q, or no API at that path (most end in /v1). It said: %s", s.shown, s.load.Options.Model, said)
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		p := s.fault("ENGINE_BUSY", true, "%s answered %d %s: %s", s.shown, status, http.StatusText(status), said)
		p.after = x.retryAfter
		return p
	case status != http.StatusOK || refused:
		return s.fault("ENGINE_REFUSED", false, "the call to %s was refused: %s", s.shown, said)
	default:
		return s.fault("ENGINE_CUT_SHORT", true, "the stream from %s was cut short before the reply was finished (%s)", s.shown, said)
	}
}

// An exchange is the client's HTTP, seen from the side. The client tells neither a
// response's headers when it is an error, nor a stream's proper end from a cut.
type exchange struct {
	io.ReadCloser // the response's body
	patience      time.Duration
	watchdog      *time.Timer
	status        int
	retryAfter    time.Duration
	tail          []byte
	sinceChunk    int // bytes
}

func (x *exchange) Do(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	after := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(after, 64); err == nil {
		x.retryAfter = time.Duration(max(min(seconds, 1e6), 0) * float64(time.Second))
	} else if date, err := http.ParseTime(after); err == nil {
		x.retryAfter = max(time.Until(date), 0)
	}
	x.status, x.ReadCloser, response.Body = response.StatusCode, response.Body, x
	return response, nil
}

func (x *exchange) Read(p []byte) (int, error) {
	if x.sinceChunk > chunkLimit {
		return 0, errChunkTooLong
	}
	n, err := x.ReadCloser.Read(p)
	x.sinceChunk += n
	x.watchdog.Reset(x.patience)
	x.tail = append(x.tail, p[:n]...)
	x.tail = x.tail[max(len(x.tail)-32, 0):]
	return n, err
}

func (x *exchange) finished() bool { return bytes.HasSuffix(bytes.TrimSpace(x.tail), []byte("[DONE]")) }
