package otlp

import (
	"bytes"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// A meteredReader counts the lines that a decoder reads, and keeps that from holding a value of any size.
type meteredReader struct {
	io.Reader
	tokens      *jsontext.Decoder
	bytes, ends int64
	isAfterEnd  bool
}

var lineEnd = []byte("\n")

func (r *meteredReader) Read(p []byte) (int, error) {
	if r.bytes-r.tokens.InputOffset() > maxRequest {
		return 0, errHugeValue
	}
	n, err := r.Reader.Read(p)
	r.bytes += int64(n)
	r.ends += int64(bytes.Count(p[:n], lineEnd))
	if n > 0 {
		r.isAfterEnd = p[n-1] == '\n'
	}
	return n, err
}

// lastLine is the number of the last that has been read from.
func (r *meteredReader) lastLine() int64 {
	if r.isAfterEnd {
		return r.ends
	}
	return r.ends + 1
}

// lineAt takes an offset that the decoder has not passed.
func (r *meteredReader) lineAt(offset int64) int64 {
	unread := r.tokens.UnreadBuffer()
	after := min(max(r.bytes-offset, 0), int64(len(unread)))
	return 1 + r.ends - int64(bytes.Count(unread[int64(len(unread))-after:], lineEnd))
}
