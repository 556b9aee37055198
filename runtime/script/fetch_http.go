package script

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/brainflame/brainflame/internal/web"
)

// A fetchRequest is a Request without its body. Like a fetchHead, it has a character for each byte of a header.
type fetchRequest struct {
	URL, Method, Redirect string
	Headers               [][2]string
}

// A fetchHead is a Response without its body.
type fetchHead struct {
	Status     int         `json:"status"`
	StatusText string      `json:"statusText"`
	URL        string      `json:"url"`
	Redirected bool        `json:"redirected"`
	Headers    [][2]string `json:"headers"`
	HasBody    bool        `json:"hasBody"`
}

// begin records the request at once. send, which blocks, gives its response or why it has none.
func (asked fetchRequest) begin(ctx context.Context, body []byte) (send func() (*http.Response, error)) {
	var begun *web.Fetch
	request, err := asked.httpRequest(ctx, body)
	if err == nil {
		begun, err = web.Begin(request, asked.Redirect)
	}
	if err != nil {
		return func() (*http.Response, error) { return nil, err }
	}
	return begun.Do
}

func (asked fetchRequest) httpRequest(ctx context.Context, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, asked.Method, asked.URL, bytes.NewReader(body))
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return nil, fmt.Errorf("the URL cannot be used: %w", err)
	}
	for _, header := range asked.Headers {
		value, _ := charmap.ISO8859_1.NewEncoder().String(header[1]) // Headers takes nothing else
		request.Header.Add(header[0], value)
	}
	if request.Header.Get("Accept") == "" {
		request.Header.Set("Accept", "*/*")
	}
	// net/http unpacks a body only if it chose the encoding itself.
	if request.Header.Get("Accept-Encoding") != "identity" {
		request.Header.Del("Accept-Encoding")
	}
	return request, nil
}

// receive announces a response and copies its body. The span has ended by the time that it returns.
func receive(response *http.Response, body io.Writer, announce func(fetchHead)) error {
	defer response.Body.Close() //nolint:errcheck // read only
	head := headOf(response)
	if !head.HasBody {
		_, _ = io.CopyN(io.Discard, response.Body, 1) // so that the span ends before the brain goes on
	}
	announce(head)
	_, err := io.Copy(body, response.Body)
	return err
}

func headOf(response *http.Response) fetchHead {
	fromLatin1 := func(raw string) string {
		text, _ := charmap.ISO8859_1.NewDecoder().String(raw) // every byte is a character
		return text
	}
	_, statusText, _ := strings.Cut(response.Status, " ")
	address, _, _ := strings.Cut(response.Request.URL.String(), "#")
	head := fetchHead{
		Status:     response.StatusCode,
		StatusText: fromLatin1(statusText),
		URL:        address,
		Redirected: response.Request.Response != nil,
		Headers:    [][2]string{},
		HasBody:    response.Request.Method != http.MethodHead,
	}
	switch response.StatusCode {
	case http.StatusNoContent, http.StatusResetContent, http.StatusNotModified:
		head.HasBody = false
	}
	for name, values := range response.Header {
		// net/http lets a name with a space through, and Headers does not.
		if strings.Contains(name, " ") {
			continue
		}
		for _, value := range values {
			head.Headers = append(head.Headers, [2]string{name, fromLatin1(value)})
		}
	}
	return head
}
