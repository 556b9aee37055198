package engine

import (
	"strings"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/wire"
)

// A listener passes a reply's pieces on to the brain, without any key that they spell.
type listener struct {
	onDelta    func(Event) bool
	load       *kernel.Load
	began      time.Time
	firstToken time.Duration

	text, reasoning         strings.Builder
	textKeys, reasoningKeys kernel.Redactor
	thoughts                kernel.Thoughts
	// pieces are as for a [payload.ModelReply].
	pieces []int
	// dismissed means that onDelta must not be called again.
	dismissed bool
}

func newListener(span *kernel.Span, onDelta func(Event) bool) *listener {
	redactor := kernel.Redactor{Secrets: span.Load().Secrets()}
	return &listener{onDelta: onDelta, load: span.Load(), began: span.Load().Now(), textKeys: redactor, reasoningKeys: redactor, thoughts: kernel.Thoughts{Span: span}}
}

func (l *listener) hear(piece wire.Piece) error {
	if l.firstToken == 0 {
		l.firstToken = max(l.load.Now().Sub(l.began), 1)
	}
	if piece.Reasoning != "" {
		return l.think(l.reasoningKeys.Add(piece.Reasoning))
	}
	if err := l.endThinking(); err != nil {
		return err
	}
	return l.say(l.textKeys.Add(piece.Text))
}

// end passes on what was held back.
func (l *listener) end() error {
	if err := l.endThinking(); err != nil {
		return err
	}
	return l.say(l.textKeys.End())
}

func (l *listener) endThinking() error {
	defer l.thoughts.Flush()
	return l.think(l.reasoningKeys.End())
}

func (l *listener) think(piece string) error {
	l.reasoning.WriteString(piece)
	l.thoughts.Add(piece)
	return l.pass(ReasoningDelta, piece)
}

func (l *listener) say(piece string) error {
	l.text.WriteString(piece)
	return l.pass(TextDelta, piece)
}

func (l *listener) pass(typ, piece string) error {
	if piece != "" && !l.dismissed {
		size := len(piece)
		if typ == ReasoningDelta {
			size = -size
		}
		l.pieces = append(l.pieces, size)
		l.dismissed = !l.onDelta(Event{Type: typ, Content: piece})
	}
	if l.dismissed {
		return kernel.ErrDismissed
	}
	return nil
}
