package otlp

import (
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	// maxHeld bounds the bytes of all the requests that are in memory.
	maxHeld = 2 * maxRequest
	// usualSize is the most memory that is kept from one request for the next.
	usualSize = 4 << 20
	// grpcPrefix is a byte that says whether a message is compressed, and four of its length.
	grpcPrefix = 5
)

// A body is a request's message, unzipped.
type body struct {
	bytes []byte
	held  *atomic.Int64
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (b *body) release() {
	b.held.Add(-int64(len(b.bytes)))
	if b.bytes != nil && cap(b.bytes) <= usualSize {
		buffers.Put(new(b.bytes[:0]))
	}
}

func refuseLarge() *refusal {
	return refuse(tooLarge, "the request is over the limit of %d MiB, unzipped; send smaller batches", maxRequest>>20)
}

func (b *body) read(x *exchange) *refusal {
	if x.encoding == asGRPC {
		return b.readMessage(x)
	}
	if x.request.ContentLength > maxRequest {
		return refuseLarge()
	}
	// The limit is also for a stream that unzips to nothing, for ever.
	return b.readAll(http.MaxBytesReader(x.ResponseWriter, x.request.Body, maxRequest), x.request.Header.Get("Content-Encoding"))
}

// readMessage reads the one message of a gRPC call.
func (b *body) readMessage(x *exchange) *refusal {
	var prefix [grpcPrefix]byte
	if _, err := io.ReadFull(x.request.Body, prefix[:]); err != nil {
		return refuse(malformed, "the call has no message: %v", err)
	}
	size := int64(binary.BigEndian.Uint32(prefix[1:]))
	if size > maxRequest {
		return refuseLarge()
	}
	var compression string
	if prefix[0] != 0 {
		compression = x.request.Header.Get("Grpc-Encoding")
	}
	message := &io.LimitedReader{R: x.request.Body, N: size}
	failure := b.readAll(message, compression)
	if failure != nil {
		return failure
	}
	if compression == "" && message.N > 0 {
		return refuse(malformed, "the call's message is cut off")
	}
	more, _ := io.CopyN(io.Discard, x.request.Body, 1) // the call's end is no error
	if more > 0 {
		return refuse(malformed, "the call has more than one message")
	}
	return nil
}

func (b *body) readAll(r io.Reader, compression string) *refusal {
	var err error
	switch strings.ToLower(strings.TrimSpace(compression)) {
	case "", "identity", "none":
	case "gzip", "x-gzip":
		r, err = gzip.NewReader(r)
	case "deflate":
		r, err = zlib.NewReader(r)
	default:
		return refuse(unsupported, "the compression %.40q is neither gzip nor deflate", compression)
	}
	b.bytes = *buffers.Get().(*[]byte)
	for err == nil {
		if len(b.bytes) == cap(b.bytes) {
			b.bytes = slices.Grow(b.bytes, min(max(len(b.bytes), 32<<10), maxRequest+1-len(b.bytes)))
		}
		var n int
		n, err = r.Read(b.bytes[len(b.bytes):cap(b.bytes)])
		b.bytes = b.bytes[:len(b.bytes)+n]
		held := b.held.Add(int64(n))
		if len(b.bytes) > maxRequest {
			return refuseLarge()
		}
		if held > maxHeld {
			return refuse(busy, "too many large requests are coming at once")
		}
	}
	_, isLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case isLarge:
		return refuseLarge()
	case errors.Is(err, io.EOF):
		return nil
	default:
		return refuse(malformed, "the request's body cannot be read: %v", err)
	}
}
