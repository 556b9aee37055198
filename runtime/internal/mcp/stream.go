package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brainflame/brainflame/internal/textfile"
)

const (
	// junkLimit is how many lines in a row may be no message.
	junkLimit  = 100
	quoteLimit = 200 // bytes
	// queueLength is how many messages may wait for a server that is not reading.
	queueLength = 256
)

var (
	errPipeClosed = faultf("closed its stdin or stdout; check that its command starts an MCP server on stdio")
	errTooLarge   = faultf("sent a message of over %d MiB; ask it for less", messageLimit>>20)
	errGarbled    = faultf("does not speak MCP; check that its command starts an MCP server on stdio")
)

// A stream is an [sdk.Connection] on two pipes. The SDK's own cannot give up
// a write to a full pipe, and ends at a stray line without saying what that was.
type stream struct {
	incoming chan jsonrpc.Message
	outgoing chan []byte
	life     context.Context
	fail     context.CancelCauseFunc

	log     *serverLog
	private *hider
	junk    atomic.Pointer[string] // the first
}

func newStream(stdout io.Reader, stdin io.Writer, log *serverLog, private *hider) *stream {
	s := &stream{incoming: make(chan jsonrpc.Message), outgoing: make(chan []byte, queueLength), log: log, private: private}
	s.life, s.fail = context.WithCancelCause(context.Background())
	go func() {
		s.fail(s.readAll(stdout))
		_, _ = io.Copy(io.Discard, stdout) // so that nothing keeps the server from ending
	}()
	go s.writeAll(stdin)
	return s
}

// readAll passes over stray lines, as other clients do, but not over a damaged
// message: a call would wait for that for ever.
func (s *stream) readAll(stdout io.Reader) error {
	lines := textfile.Lines(stdout, messageLimit)
	junkInARow := 0
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		message, err := jsonrpc.DecodeMessage(bytes.Clone(line))
		if err != nil {
			s.noteJunk(string(line))
			junkInARow++
			if junkInARow > junkLimit || bytes.Contains(line, []byte(`"jsonrpc"`)) {
				return errGarbled
			}
			continue
		}
		junkInARow = 0
		select {
		case s.incoming <- message:
		case <-s.life.Done():
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errTooLarge
	}
	return errPipeClosed
}

func (s *stream) noteJunk(line string) {
	quote := s.private.excerpt(line, quoteLimit)
	s.junk.CompareAndSwap(nil, &quote)
	s.log.add("on stdout: " + s.private.excerpt(line, logLineLimit))
}

// firstJunk returns the start of the first line that was no message, or "".
func (s *stream) firstJunk() string {
	junk := s.junk.Load()
	if junk == nil {
		return ""
	}
	return *junk
}

func (s *stream) writeAll(stdin io.Writer) {
	for {
		select {
		case <-s.life.Done():
			return
		case line := <-s.outgoing:
			if _, err := stdin.Write(line); err != nil {
				waitFor(s.life.Done(), graceTime) // its last answers may be unread
				s.fail(errPipeClosed)
				return
			}
		}
	}
}

func (s *stream) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-s.incoming:
		return message, nil
	case <-s.life.Done():
		return nil, context.Cause(s.life)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Write queues a message, which is then written whole even if ctx ends.
func (s *stream) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	select {
	case s.outgoing <- append(line, '\n'):
		return nil
	case <-s.life.Done():
		return fmt.Errorf("%w: %w", sdk.ErrConnectionClosed, context.Cause(s.life))
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *stream) Close() error {
	s.fail(io.ErrClosedPipe)
	return nil
}

func (s *stream) SessionID() string { return "" }
