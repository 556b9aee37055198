package tui

import (
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A piece is one event as words. It never changes.
type piece struct {
	seq int64
	// typ is empty for what is said about a wake or a load.
	typ     string
	outcome event.Outcome
	text    string
	chunk   *payload.Chunk
	// denied marks the result of a call that a person did not allow.
	denied bool
	// fault is the line that a result ends with if its call gave no value.
	fault        string
	mayBeExcerpt bool
	isDifference bool
	// isPrograms marks a message that a watched program has made up itself.
	isPrograms bool
}

func (p *piece) isStimulus() bool { return strings.HasPrefix(p.typ, "cognet:stimulus:") }

func decodePiece(e event.Event) *piece {
	entry := payload.EntryOf(e)
	p := &piece{seq: e.Seq, typ: e.Type, outcome: event.Complete, text: entry.Text, chunk: entry.Chunk, mayBeExcerpt: !isSurelyWhole(e)}
	known := e.Type == event.Output || e.Type == event.Stimulus || e.Type == event.ActionResult
	switch {
	case e.Type == event.ActionResult && entry.Error != nil:
		p.outcome = entry.Error.Outcome()
		p.denied = entry.Error.Kind == payload.Denied
		p.fault = entry.Error.Kind + ": " + entry.Error.Message
		p.text = strings.TrimRight(p.text, "\n") + "\n" + p.fault
		p.text = strings.TrimPrefix(p.text, "\n")
	case e.Type == event.ActionTool:
		p.text = entry.Name + " " + string(entry.Arguments)
	case payload.IsFromProgram(e):
		p.isPrograms = true
	case isDifference(e):
		p.isDifference = true
	case e.Type == payload.ForkType:
		from := payload.LineageOf(e)
		p.text = "forked from " + from.Session + " at wake " + plain.Number(from.Wake)
	case e.Type == payload.RerunType:
		p.text = "rerun of " + payload.LineageOf(e).Session
	case p.text == "" && p.chunk == nil && e.IsEntry() && !known:
		p.text = string(e.Extra)
	}
	return p
}

// decodedPieces saves decoding the thousands of chunks of a reply for each key.
type decodedPieces struct {
	// An excerpt and its whole payload differ in size.
	bySeqAndSize map[[2]int64]*piece
	bytes        int
}

const (
	maxDecodedBytes = 16 << 20
	pieceOverhead   = 200
)

func (s source) pieceOf(e event.Event) *piece {
	decoded := kept[decodedPieces](s)
	key := [2]int64{e.Seq, int64(len(e.Extra))}
	p := decoded.bySeqAndSize[key]
	if p != nil {
		return p
	}
	if decoded.bySeqAndSize == nil || decoded.bytes > maxDecodedBytes {
		*decoded = decodedPieces{bySeqAndSize: map[[2]int64]*piece{}}
	}
	p = decodePiece(e)
	decoded.bySeqAndSize[key] = p
	decoded.bytes += len(p.text) + pieceOverhead
	return p
}

// piecesOf gives the conversation's share of some highlights.
func (s source) piecesOf(highlights []event.Event) (pieces []*piece) {
	for _, e := range highlights {
		kind, outcome := e.Span()
		switch {
		case kind == event.NoSpan:
			pieces = append(pieces, s.pieceOf(e))
		case outcome == event.Failed || outcome == event.Interrupted:
			pieces = append(pieces, &piece{seq: e.Seq, outcome: outcome, text: howItEnded(e)})
		case kind == event.Load && outcome == event.Running && e.Seq > 0:
			pieces = append(pieces, &piece{seq: e.Seq, outcome: event.Running, text: "loaded"})
		}
	}
	return pieces
}

func howItEnded(end event.Event) string {
	kind, outcome := end.Span()
	text := title(flame.Span{Kind: kind, Wake: end.Wake, Name: kind.String()}) + " " + outcome.String()
	failure := end.Failure()
	switch {
	case failure != nil && kind == event.Unload && failure.Code == payload.CodeCrashed:
		return failure.Message
	case failure != nil:
		return text + ": " + plain.Failure(failure)
	case strings.Contains(string(end.Extra), `"program"`):
		return text + ": the program hung up"
	case strings.Contains(string(end.Extra), `"shutdown"`):
		return text + " by the unload"
	default:
		return text
	}
}
