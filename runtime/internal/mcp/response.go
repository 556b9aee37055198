package mcp

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
)

// errSessionLost is a refusal of a request for its session, which a new one may mend.
var errSessionLost = errors.New("it does not know its own session")

// A statusError is an HTTP server's refusal.
type statusError struct {
	code       int
	words      string // the start of the body
	hadSession bool
}

func (e *statusError) Error() string {
	status := fmt.Sprintf("HTTP %d %s", e.code, http.StatusText(e.code))
	if e.words != "" {
		status += ": " + e.words
	}
	switch e.code {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Sprintf(`refused authorisation (%s); put a valid token in its "headers", since there is no signing in with OAuth`, status)
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return fmt.Sprintf(`refused a request (%s); check its "url", and whether its "type" is "http" or "sse"`, status)
	default:
		return fmt.Sprintf("refused a request (%s)", status)
	}
}

func (e *statusError) isBadRequest() bool { return e.code == http.StatusBadRequest }

// Is takes 400 as well as the protocol's 404, since that is what many servers send.
func (e *statusError) Is(target error) bool {
	return target == errSessionLost && e.hadSession && (e.isBadRequest() || e.code == http.StatusNotFound)
}

// A body is bounded, and releases its request when it is closed.
type body struct {
	io.ReadCloser
	release func()
}

func newBody(response *http.Response, release func()) io.ReadCloser {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if mediaType == "text/event-stream" && response.StatusCode == http.StatusOK {
		return body{response.Body, release} // the SDK bounds each event
	}
	return body{http.MaxBytesReader(nil, response.Body, messageLimit), release}
}

func (b body) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	var tooLarge *http.MaxBytesError
	if errors.As(err, &tooLarge) {
		err = errTooLarge
	}
	return n, err
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
