// Package model is a scripted OpenAI-compatible server on loopback, for tests and screenshots.
package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

// A Server answers each request with the next of its replies, and repeats the last.
type Server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []openai.ChatCompletionRequest
}

// Serve starts a server. Its base URL is URL + "/v1".
func Serve(replies ...http.HandlerFunc) *Server {
	s := new(Server)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request openai.ChatCompletionRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || r.URL.Path != "/v1/chat/completions" {
			http.NotFound(w, r)
			return
		}
		s.mu.Lock()
		reply := replies[min(len(s.requests), len(replies)-1)]
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		reply(w, r)
	}))
	return s
}

// Requests returns what has been asked so far.
func (s *Server) Requests() []openai.ChatCompletionRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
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
