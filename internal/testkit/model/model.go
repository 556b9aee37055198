// Package model is a scripted model server on loopback, for tests and screenshots.
// Its replies are in Chat Completions, unless they say otherwise.
package model

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/wire"
)

// A Server answers each request with the next of its replies, and repeats the last.
type Server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []Request
}

// A Request is one that a server got.
type Request struct {
	wire.Request
	Protocol *wire.Protocol
	Body     string
	Query    string
	Header   http.Header
}

type requestKey struct{}

// RequestOf returns what a reply is answering.
func RequestOf(r *http.Request) Request { return r.Context().Value(requestKey{}).(Request) }

// Serve starts a server. Its base URL is URL + "/v1".
func Serve(replies ...http.HandlerFunc) *Server {
	s := new(Server)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, ok := read(r)
		if !ok {
			http.NotFound(w, r)
			return
		}
		s.mu.Lock()
		reply := replies[min(len(s.requests), len(replies)-1)]
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		reply(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, request)))
	}))
	return s
}

func read(r *http.Request) (request Request, ok bool) {
	body, err := io.ReadAll(r.Body)
	request = Request{Protocol: wire.ServedAt(r.URL.Path), Body: string(body), Query: r.URL.RawQuery, Header: r.Header}
	if err != nil || request.Protocol == nil || !strings.HasPrefix(r.URL.Path, "/v1/") {
		return request, false
	}
	request.Request, err = request.Protocol.ReadRequest(body)
	return request, err == nil
}

// Requests returns what has been asked so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Last returns the latest request.
func (s *Server) Last() Request {
	requests := s.Requests()
	return requests[len(requests)-1]
}

// Answers gives a reply in whichever protocol it is asked in.
func Answers(reply payload.ModelReply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request := RequestOf(r)
		_ = request.Protocol.WriteReply(w, request.Model, reply, request.Stream) // the client may have gone
	}
}

// Send writes one server-sent event.
func Send(w http.ResponseWriter, data string) {
	_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}

// Delta sends a piece of text.
func Delta(w http.ResponseWriter, text string) {
	Send(w, `{"choices":[{"delta":{"content":`+quote(text)+`}}]}`)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func finish(w http.ResponseWriter, reason string) {
	Send(w, `{"choices":[{"delta":{},"finish_reason":"`+reason+`"}]}`)
	Send(w, `{"choices":[],"usage":{"prompt_tokens":412,"completion_tokens":31}}`)
	Send(w, "[DONE]")
}

// Says streams text word by word, with a pause before each.
func Says(text string, pause time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, word := range strings.SplitAfter(text, " ") {
			time.Sleep(pause)
			Delta(w, word)
		}
		finish(w, "stop")
	}
}

// Runs asks for code to be run.
func Runs(code ...string) http.HandlerFunc {
	for i := range code {
		code[i] = `{"code":` + quote(code[i]) + `}`
	}
	return Calls(code...)
}

// Uses calls tools, each given by its name and its arguments.
func Uses(namesAndArguments ...string) http.HandlerFunc {
	var reply payload.ModelReply
	for pair := range slices.Chunk(namesAndArguments, 2) {
		reply.Calls = append(reply.Calls, payload.Call{ID: fmt.Sprint("use_", len(reply.Calls)), Name: pair[0], Arguments: payload.Arguments(pair[1])})
	}
	return Answers(reply)
}

// Calls calls the run tool with arguments as they are given, each in two chunks.
func Calls(arguments ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i, text := range arguments {
			const chunk = `{"choices":[{"delta":{"tool_calls":[{"index":%d,%s"arguments":%s}}]}}]}`
			half := []rune(text)[:len([]rune(text))/2]
			Send(w, fmt.Sprintf(chunk, i, fmt.Sprintf(`"id":"call_%d","type":"function","function":{"name":"run",`, i), quote(string(half))))
			Send(w, fmt.Sprintf(chunk, i, `"function":{`, quote(text[len(string(half)):])))
		}
		finish(w, "tool_calls")
	}
}

// Refuses answers with an error.
func Refuses(status int, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"message":`+quote(message)+`}}`, status)
	}
}

// Hangs sends text and then nothing, and calls closed when the client has gone.
func Hangs(text string, closed func()) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		Delta(w, text)
		<-r.Context().Done()
		closed()
	}
}
