package wire

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"
	sse "github.com/tmaxmax/go-sse"

	"github.com/brainflame/brainflame/internal/payload"
)

const (
	// maxReply bounds a reply's text, thinking, calls and attachments together.
	maxReply = 4 << 20
	maxCalls = 1000
	// maxParts bounds the blocks or items of a reply.
	maxParts = 4 * maxCalls
)

// A LimitError says what was too large.
type LimitError string

func (e LimitError) Error() string { return string(e) }

// The limits.
const (
	ErrLongLine  LimitError = "a line or an error that is over the limit of 16 MiB"
	errLongReply LimitError = "a reply that is over the limit of 4 MiB"
	errManyCalls LimitError = "a reply that is over the limit of 1,000 tool calls"
	errManyParts LimitError = "a reply that is over the limit of 4,000 parts"
)

// A Piece is the next bit of a reply: some text or some thinking, or with neither, some of a call.
type Piece struct {
	Text, Reasoning string
}

// ReadReply reads the body of a response, streamed or whole, and gives each piece to onPiece
// as it comes. It returns as much as had come even with an error, which is a [*Fault] that
// the server reported, a [LimitError], one from onPiece, or why the reply was cut short.
func (p *Protocol) ReadReply(body io.Reader, onPiece func(Piece) error) (payload.ModelReply, error) {
	g := &gatherer{onPiece: onPiece}
	reader := p.newReader(g)
	err := g.read(body, reader)
	reader.finish()
	g.reply.Text = g.text.String()
	g.reply.Reasoning = g.reasoning.String()
	for i := range g.reply.Calls {
		call := &g.reply.Calls[i]
		if strings.TrimSpace(string(call.Arguments)) == "" && !IsCut(g.reply) {
			call.Arguments = "{}"
		}
	}
	return g.reply, err
}

// A chunkReader is one protocol's part in reading a reply.
type chunkReader interface {
	// add takes the data of one event, or a whole body. name is the event's, and may be empty.
	add(name string, chunk gjson.Result)
	// finish puts the calls, and what is to be kept, in the gatherer's reply.
	finish()
}

// A gatherer holds what the protocols' replies have in common.
type gatherer struct {
	reply           payload.ModelReply
	text, reasoning strings.Builder
	onPiece         func(Piece) error
	size            int
	// ended means that the server has said that nothing more will come.
	ended bool
	// err is the first reason to stop reading.
	err error
}

func (g *gatherer) read(body io.Reader, reader chunkReader) error {
	frames := &framer{body: bufio.NewReaderSize(body, 16<<10)}
	cut := io.ErrUnexpectedEOF
	for event, err := range sse.Read(frames, &sse.ReadConfig{MaxEventSize: 2 * MaxLine}) {
		if err != nil {
			cut = err
			break
		}
		g.add(reader, event.Type, strings.TrimSpace(event.Data))
		if g.err != nil || g.ended {
			return g.err
		}
	}
	if errors.Is(cut, ErrLongLine) {
		return cut
	}
	g.addStray(reader, strings.TrimSpace(string(frames.stray)))
	if g.err != nil || g.ended || g.reply.StopReason != "" {
		return g.err
	}
	return cut
}

func (g *gatherer) add(reader chunkReader, name, data string) {
	isJSON := json.Valid([]byte(data)) // gjson's own check has no limit to its depth
	switch {
	case data == done:
		g.ended = true
	case name == "error":
		g.fail(ReadFault(0, []byte(data)))
	case isJSON:
		for _, chunk := range gjson.Parse(data).Array() {
			if chunk.IsObject() && g.err == nil {
				g.addChunk(reader, name, chunk)
			}
		}
	case strings.HasPrefix(data, "{"):
		g.fail(fmt.Errorf("a chunk is not JSON: %.200s", data))
	}
}

func (g *gatherer) addChunk(reader chunkReader, name string, chunk gjson.Result) {
	reader.add(name, chunk) // the chunk with the error may have the last words and the usage
	if holdsFault(chunk) {
		g.fail(faultIn(0, chunk))
	}
}

// addStray reads what came outside any event: a whole reply, an error, or some other page.
func (g *gatherer) addStray(reader chunkReader, stray string) {
	stray, isError := strings.CutPrefix(stray, "error:")
	isJSON := strings.HasPrefix(stray, "{") || strings.HasPrefix(stray, "[")
	switch {
	case isError:
		g.fail(ReadFault(0, []byte(stray)))
	case isJSON:
		g.add(reader, "", stray)
	case stray != "" && g.size == 0 && g.reply.StopReason == "":
		g.fail(&Fault{Message: tidy(stray), Cause: NoSuchAPI})
	}
}

func (g *gatherer) fail(err error) {
	if g.err == nil {
		g.err = err
	}
}

// grow counts bytes against the reply's limit, and reports whether to go on.
func (g *gatherer) grow(bytes int) bool {
	g.size += bytes
	if g.size > maxReply {
		g.fail(errLongReply)
	}
	return g.err == nil
}

func (g *gatherer) say(piece string) {
	if piece != "" && g.grow(len(piece)) {
		g.text.WriteString(piece)
		g.fail(g.onPiece(Piece{Text: piece}))
	}
}

func (g *gatherer) refuse(piece string) {
	g.reply.Refused = g.reply.Refused || piece != ""
	g.say(piece)
}

func (g *gatherer) think(piece string) {
	if piece != "" && g.grow(len(piece)) {
		g.reasoning.WriteString(piece)
		g.fail(g.onPiece(Piece{Reasoning: piece}))
	}
}

// call takes note of so many more bytes of the reply's nth call, and reports whether to go on.
func (g *gatherer) call(n, bytes int) bool {
	if n > maxCalls {
		g.fail(errManyCalls)
	}
	if g.grow(bytes + 1) {
		g.fail(g.onPiece(Piece{}))
	}
	return g.err == nil
}

// The stop reasons of Chat Completions, which the other protocols' are read as.
const (
	stopped  = "stop"
	called   = "tool_calls"
	tooLong  = "length"
	filtered = "content_filter"
)

// stopReason is the reply's own, or else the one that fits it.
func stopReason(reply payload.ModelReply) string {
	if len(reply.Calls) > 0 {
		return cmp.Or(reply.StopReason, called)
	}
	return cmp.Or(reply.StopReason, stopped)
}

// idOf makes up a reply's. LangGraph takes two replies with one id for the same message.
func idOf(reply payload.ModelReply) string { return ShortID(fmt.Sprint(reply.Text, reply.Calls)) }

// IsCut reports whether a reply ended at a limit on its tokens.
func IsCut(reply payload.ModelReply) bool {
	return hasAny(reply.StopReason, tooLong, "token", "context", "limit") && !hasAny(reply.StopReason, "eos")
}

// IsFiltered reports whether the server held back a reply, or the rest of it.
func IsFiltered(reply payload.ModelReply) bool {
	return hasAny(reply.StopReason, "filter", "safety", "sensitive", "prohibited", "blocklist", "recitation", "guardrail")
}

// IsWhole reports whether a reply ended as the model meant it to, as far as can be told.
func IsWhole(reply payload.ModelReply) bool {
	return reply.StopReason == "" || hasAny(reply.StopReason, "stop", "end", "eos", "complete", "tool_call", "tool_use", "function_call") &&
		!hasAny(reply.StopReason, "malformed", "incomplete", "unexpected")
}

func hasAny(text string, parts ...string) bool {
	text = strings.ToLower(text)
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
