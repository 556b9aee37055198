package tui

import (
	"fmt"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/steer"
)

const (
	// Keys that come within reactionTime of an approval were not meant for it.
	reactionTime = 300 * time.Millisecond
	// Keys that come closer than typingPause are one run of typing.
	typingPause = 700 * time.Millisecond
)

type answer struct {
	verdict    steer.Verdict
	key, label string
}

// answers end with the one that is selected at first.
var answers = []answer{{steer.Yes, "y", "yes"}, {steer.Always, "a", "always in this session"}, {steer.No, "n", "no"}}

// An approval is the pane that shows the scene's proposal, in the input's place.
type approval struct {
	// seq is that of the proposal on screen, or 0.
	seq      int64
	selected int
	answered bool
	// top is the first line on screen, of that many rows.
	top, rows int

	// Until listensAt, keys answer nothing. Each puts that off if it belongs to a run of typing that began before.
	listensAt time.Time
	wasTyping bool
	// lastTyped is the time of the latest key that was meant for anything else.
	lastTyped time.Time
}

// appear starts afresh, for a proposal or for none.
func (a *approval) appear(seq int64) {
	now := time.Now()
	*a = approval{seq: seq, selected: len(answers) - 1, lastTyped: a.lastTyped, listensAt: now.Add(reactionTime)}
	a.wasTyping = now.Sub(a.lastTyped) < typingPause
	if a.wasTyping {
		a.listensAt = now.Add(typingPause)
	}
}

func (a *approval) isListening() bool { return !a.answered && !time.Now().Before(a.listensAt) }

// overhear notes a key that is not for the approval. Enter ends a run of typing, unless an approval is waiting for that.
func (a *approval) overhear(pressed tea.KeyMsg) {
	a.lastTyped = time.Now()
	if pressed.Type == tea.KeyEnter && !pressed.Alt {
		a.lastTyped = time.Time{}
	}
	if a.wasTyping && !a.isListening() {
		a.listensAt = time.Now().Add(typingPause)
	}
}

// key takes one while the pane has the focus, and is listening.
func (a *approval) key(s scene, pressed tea.KeyMsg) intent {
	name := pressed.String()
	named := slices.IndexFunc(answers, func(one answer) bool { return one.key == name })
	switch {
	case pressed.Type == tea.KeyEnter && !pressed.Alt:
		a.answered = true
		return order{steer.Answer{Approval: a.seq, Verdict: answers[a.selected].verdict}}
	case named >= 0:
		a.selected = named
	case pressed.Type != tea.KeyRunes && motions[name] != still:
		return a.move(s, motions[name])
	default: // someone is writing a message, and its y is no yes
		a.selected = len(answers) - 1
		a.wasTyping = true
		a.listensAt = time.Now().Add(typingPause)
	}
	return nil
}

func (a *approval) reading() reading { return nil }

func (a *approval) move(s scene, m motion) intent {
	if m == left || m == right {
		a.selected = (a.selected + len(answers) + m.sign()) % len(answers)
	}
	delta, _ := m.vertical(max(a.rows-1, 1), len(s.proposal.lines))
	a.top = max(a.top+delta, 0)
	return nil
}

// click selects an answer, which still needs Enter.
func (a *approval) click(s scene, x, y int) intent {
	if y <= a.rows {
		return nil
	}
	x -= proposalMargin - 1
	for i, label := range answerLabels(s.proposal.width) {
		x -= textWidth(label)
		if x < 0 {
			a.selected = i
			break
		}
	}
	return nil
}

// approvalFrame is the rows of the title and the answers.
const approvalFrame = 2

func (a *approval) draw(s scene, width, height int) []string {
	p := s.proposal
	a.rows = max(height-approvalFrame, 0)
	a.top = max(min(a.top, len(p.lines)-a.rows), 0)
	end := min(a.top+a.rows, len(p.lines))
	note := ""
	if p.waiting > 1 {
		note = plain.Number(p.waiting-1) + " more waiting"
	}
	lines := []string{s.rule(fmt.Sprintf("Allow %s, with %s?", p.tool, p.wants), note, s.focused, width)}
	for _, shown := range p.lines[a.top:end] {
		l := newLine(width).to("", 1)
		if shown.wrapped {
			l.put(s.dim, "↪")
		}
		lines = append(lines, l.to("", proposalMargin-1).runs(shown.run).String())
	}
	return append(frame(lines, width, height-1), a.drawAnswers(s, width, len(p.lines)-end))
}

func answerLabels(width int) (labels []string) {
	const roomForLabels = 64
	for _, one := range answers {
		if width < roomForLabels {
			labels = append(labels, " "+string(one.verdict)+" ")
		} else {
			labels = append(labels, " "+one.label+" ")
		}
	}
	return labels
}

func (a *approval) drawAnswers(s scene, width, below int) string {
	l := newLine(width).put(s.heading, " ❯ ")
	for i, label := range answerLabels(width) {
		switch {
		case i == a.selected:
			l.put(s.pointer(s.focused && a.isListening()), label)
		case a.isListening():
			l.put(s.plain, label)
		default:
			l.put(s.dim, label)
		}
	}
	var unseen []run
	if below > 0 {
		unseen = append(unseen, run{s.heading, "↓"}, run{s.heading, " " + plain.Number(below)}, run{s.heading, " more lines"})
	}
	if a.top > 0 {
		unseen = append(unseen, run{s.dim, "  ↑ " + plain.Number(a.top)})
	}
	return l.flush(unseen...).String()
}
