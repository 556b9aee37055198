package web

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/brainflame/brainflame/internal/kernel"
)

// A body takes a response's as fast as it comes, and gives it as fast as it is read.
type body struct {
	effect *kernel.Effect
	// ended is closed once the span has.
	ended chan struct{}
	// beginning is what is recorded. It belongs to the writer.
	beginning []byte

	mu      sync.Mutex
	changed sync.Cond
	unread  bytes.Buffer
	// pieces are the sizes of the first writes. A body that streams is read in those, however
	// late its reader is, so that a rerun can give the same. unreadPieces is what is left of them.
	pieces, unreadPieces []int
	// headersAfter is how long the brain waited for a body that streams, and zero for any other.
	headersAfter time.Duration
	isFilled     bool
	// err is what a reader gets when nothing is unread. It is nil until the end.
	err error
}

// MaxPieces bounds the writes whose sizes are recorded.
const MaxPieces = 1000

func newBody(effect *kernel.Effect) *body {
	b := &body{effect: effect, ended: make(chan struct{}), pieces: []int{}}
	b.changed.L = &b.mu
	return b
}

func (b *body) Write(piece []byte) (int, error) {
	room := kernel.MaxEntry - len(b.beginning)
	b.beginning = append(b.beginning, piece[:min(len(piece), room)]...)
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(piece) > 0 && len(b.pieces) < MaxPieces {
		b.pieces = append(b.pieces, len(piece))
		b.unreadPieces = append(b.unreadPieces, len(piece))
	}
	b.changed.Broadcast()
	return b.unread.Write(piece)
}

// stream comes before a reader is given a body that may still be arriving.
func (b *body) stream(waited time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.isFilled {
		b.headersAfter = max(waited, 1)
	}
}

// filled follows the last write. It returns how the body has streamed, if it has.
func (b *body) filled() (headersAfter time.Duration, pieces []int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.isFilled = true
	return b.headersAfter, b.pieces
}

func (b *body) finish(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.err = err
	if err == nil {
		b.err = io.EOF
	}
	b.beginning = nil
	close(b.ended)
	b.changed.Broadcast()
}

func (b *body) Read(into []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.unread.Len() == 0 && b.err == nil {
		b.changed.Wait()
	}
	if b.unread.Len() == 0 {
		return 0, b.err
	}
	if b.headersAfter == 0 || len(b.unreadPieces) == 0 {
		return b.unread.Read(into)
	}
	n, err := b.unread.Read(into[:min(len(into), b.unreadPieces[0])])
	b.unreadPieces[0] -= n
	if b.unreadPieces[0] == 0 {
		b.unreadPieces = b.unreadPieces[1:]
	}
	return n, err
}

// Close waits for the span to end, so that it does so inside the caller's.
func (b *body) Close() error {
	b.effect.Cancel(kernel.ErrDismissed)
	<-b.ended
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unread = bytes.Buffer{}
	b.err = http.ErrBodyReadAfterClose
	return nil
}

// recordOf gives the fields of a span's end for the beginning of a body of that size.
func (f *Fetch) recordOf(beginning []byte, size int64) map[string]any {
	return RecordOf(beginning, size, slices.Concat(f.secrets, f.effect.Load().Secrets()))
}

// RecordOf does the same for any body, without some secrets.
func RecordOf(beginning []byte, size int64, secrets kernel.Secrets) map[string]any {
	fields := map[string]any{"bytes": size}
	text := string(beginning)
	if int64(len(beginning)) < size {
		fields["cut"] = true
		// The cut may have gone through a secret, or a character.
		pieces := kernel.Redactor{Secrets: secrets}
		text = withoutBrokenEnd(pieces.Add(text))
	}
	text = secrets.Redact(text)
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		fields["body"] = text
	} else {
		fields["bodyBase64"] = []byte(text)
	}
	return fields
}

func withoutBrokenEnd(text string) string {
	for end := len(text); end > 0 && end > len(text)-utf8.UTFMax; end-- {
		last, _ := utf8.DecodeLastRuneInString(text[:end])
		if last != utf8.RuneError {
			return text[:end]
		}
	}
	return text
}
