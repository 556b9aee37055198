package watch

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/brainflame/brainflame/internal/proxy"
)

// maxKept bounds the copy of a response, uncompressed.
const maxKept = 16 << 20

var errUnknownEncoding = errors.New("it is compressed in a way that is not known here")

// A body is the copy of a response's. Its reader runs as a coroutine, and takes each piece
// before add returns, so that a reply is on record before the request that answers it.
type body struct {
	resume func() (isOver, isRunning bool)
	// unread is what the reader has yet to take, and end what it gets after that, if no more will come.
	unread []byte
	end    error
	pause  func(isOver bool) bool

	received int64
	// kept is the beginning of it, uncompressed.
	kept  []byte
	isCut bool
	// err is why it could not be uncompressed, or was not all seen.
	err error
}

func newBody(encoding string, read func(io.Reader) (isOver bool)) *body {
	b := new(body)
	b.resume, _ = iter.Pull(func(pause func(bool) bool) { // close lets it run to its end
		b.pause = pause
		uncompressed, err := decoder(encoding, b)
		if err != nil {
			b.fail(err)
			return
		}
		copied := keeper{b, uncompressed}
		if read(copied) {
			pause(true)
			return
		}
		_, _ = io.Copy(io.Discard, io.LimitReader(copied, maxKept+1)) // the keeper has its errors
	})
	return b
}

// add reports whether the reader has seen how the exchange ends.
func (b *body) add(piece []byte) (isOver bool) {
	b.received += int64(len(piece))
	b.unread = piece
	isOver, _ = b.resume()
	return isOver
}

// close takes io.EOF, or why the rest will not come.
func (b *body) close(end error) {
	b.end = end
	b.fail(end)
	for isRunning := true; isRunning; {
		_, isRunning = b.resume()
	}
}

// Read gives the bytes as they came.
func (b *body) Read(into []byte) (int, error) {
	for len(b.unread) == 0 {
		if b.end != nil {
			return 0, b.end
		}
		b.pause(false)
	}
	n := copy(into, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// fail leaves out an early end, which the exchange knows the reason for.
func (b *body) fail(err error) {
	if b.err == nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		b.err = err
	}
}

func (b *body) isWhole() bool { return !b.isCut && b.err == nil }

// A keeper copies what is read through it.
type keeper struct {
	body *body
	from io.Reader
}

func (k keeper) Read(into []byte) (int, error) {
	n, err := k.from.Read(into)
	room := maxKept - len(k.body.kept)
	k.body.kept = append(k.body.kept, into[:min(n, room)]...)
	k.body.isCut = k.body.isCut || n > room
	k.body.fail(err)
	return n, err
}

// decoder takes the value of Content-Encoding.
func decoder(encoding string, from io.Reader) (io.Reader, error) {
	switch strings.ToLower(strings.TrimSpace(encoding)) {
	case "", "identity":
		return from, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(from)
	case "deflate":
		return zlib.NewReader(from)
	case "br":
		return brotli.NewReader(from), nil
	case "zstd":
		return zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxKept)) // so it has nothing to close
	default:
		return nil, errUnknownEncoding
	}
}

// decoded gives a request's body uncompressed, or else as it is.
func decoded(encoding string, sent []byte) []byte {
	if encoding == "" {
		return sent
	}
	reader, err := decoder(encoding, bytes.NewReader(sent))
	if err != nil {
		return sent
	}
	uncompressed, err := io.ReadAll(io.LimitReader(reader, proxy.MaxBody+1))
	if err != nil || len(uncompressed) > proxy.MaxBody {
		return sent
	}
	return uncompressed
}

// A packer compresses replies, with one compressor for all of them. The zero value is ready for use.
type packer struct{ writer *gzip.Writer }

func (p *packer) pack(text string) []byte {
	var packed bytes.Buffer
	if p.writer == nil {
		p.writer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is one
	}
	p.writer.Reset(&packed)
	_, _ = io.WriteString(p.writer, text) // a buffer takes all
	_ = p.writer.Close()
	return packed.Bytes()
}
