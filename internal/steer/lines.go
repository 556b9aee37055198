package steer

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/brainflame/brainflame/internal/plain"
)

const (
	interruptLine = "interrupt %d"
	answerLine    = "answer %d %s"
	watchingLine  = "watching"
	endInputLine  = "end-input"
	pauseLine     = "pause"
	resumeLine    = "resume"
	stepLine      = "step %t"
	breakLine     = "break %t %s"
	// A message crosses as a line for each of its pieces, and then one that gives its size.
	pieceLine = "piece %s %s"
	sendLine  = "send %s %d"

	// pieceSize keeps a line under 512 bytes, which every system writes to a FIFO whole.
	pieceSize = 330
	// maxText leaves room in an entry's 4 MiB for the escapes of JSON.
	maxText = 512 << 10
	// maxDrafts bounds the messages that senders have begun and not ended.
	maxDrafts = 16
)

// Lines gives a command as it crosses the FIFO.
func Lines(command Command) ([]string, error) {
	var line string
	switch command := command.(type) {
	case Send:
		return linesOfMessage(command.Text)
	case Interrupt:
		line = fmt.Sprintf(interruptLine, command.Wake)
	case Answer:
		line = fmt.Sprintf(answerLine, command.Approval, command.Verdict)
	case Watching:
		line = watchingLine
	case EndInput:
		line = endInputLine
	case Pause:
		line = pauseLine
	case Resume:
		line = resumeLine
	case Step:
		line = fmt.Sprintf(stepLine, command.ToTick)
	case Break:
		line = fmt.Sprintf(breakLine, command.On, base64.StdEncoding.EncodeToString([]byte(command.What)))
	}
	return []string{line}, nil
}

func linesOfMessage(text string) (lines []string, err error) {
	if len(text) > maxText {
		return nil, fmt.Errorf("a message from another process may have %s, and this has %s", plain.Size(maxText), plain.Size(int64(len(text))))
	}
	id := rand.Text()
	for piece := range slices.Chunk([]byte(text), pieceSize) {
		lines = append(lines, fmt.Sprintf(pieceLine, id, base64.StdEncoding.EncodeToString(piece)))
	}
	return append(lines, fmt.Sprintf(sendLine, id, len(text))), nil
}

// A Parser is the reverse of [Lines], for the mingled lines of any number of senders. The zero value is ready for use.
type Parser struct{ drafts map[string][]byte }

// Take gives nil for a line that ends no command.
func (p *Parser) Take(line string) Command {
	is := func(format string, into ...any) bool {
		_, err := fmt.Sscanf(line, format, into...)
		return err == nil
	}
	var interrupt Interrupt
	var answer Answer
	var step Step
	var on bool
	var id, piece string
	var size int
	switch {
	case is(pieceLine, &id, &piece):
		p.addPiece(id, piece)
	case is(sendLine, &id, &size):
		return p.endMessage(id, size)
	case is(interruptLine, &interrupt.Wake) && interrupt.Wake > AnyWake:
		return interrupt
	case is(answerLine, &answer.Approval, &answer.Verdict) && slices.Contains([]Verdict{Yes, Always, No}, answer.Verdict):
		return answer
	case is(stepLine, &step.ToTick):
		return step
	case is(breakLine, &on, &piece):
		return breakOf(piece, on)
	case line == watchingLine:
		return Watching{}
	case line == endInputLine:
		return EndInput{}
	case line == pauseLine:
		return Pause{}
	case line == resumeLine:
		return Resume{}
	}
	return nil
}

func breakOf(encoded string, on bool) Command {
	what, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil
	}
	return Break{What: string(what), On: on}
}

func (p *Parser) addPiece(id, piece string) {
	if p.drafts[id] == nil && len(p.drafts) >= maxDrafts || p.drafts == nil {
		p.drafts = map[string][]byte{}
	}
	if len(p.drafts[id]) < maxText {
		p.drafts[id], _ = base64.StdEncoding.AppendDecode(p.drafts[id], []byte(piece)) // its size will tell
	}
}

func (p *Parser) endMessage(id string, size int) Command {
	text := p.drafts[id]
	delete(p.drafts, id)
	if len(text) != size {
		return nil
	}
	return Send{Text: string(text)}
}
