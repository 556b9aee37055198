package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/cli/internal/report"
	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
)

const (
	// gutter begins each line that is not a span's, so that no text can pass for one.
	gutter = "│ "
	// longestToolText is how many bytes are printed of a tool's arguments, and of its result.
	longestToolText = 2 << 10
)

// stepsBySpan reads the conversation only as far as the tree has got, and holds each step for its span.
type stepsBySpan struct {
	next func() (*report.Step, error, bool)
	// ahead has been read, and lies further on.
	ahead *report.Step
	held  map[int64][]*report.Step
	err   error
}

// pull returns the next step, or nil if none begins by a seq.
func (s *stepsBySpan) pull(last int64) *report.Step {
	if s.ahead == nil && s.err == nil {
		s.ahead, s.err, _ = s.next()
	}
	step := s.ahead
	if step == nil || step.Seq > last {
		return nil
	}
	s.ahead = nil
	return step
}

func (s *stepsBySpan) skipTo(last int64) {
	for s.pull(last) != nil {
	}
}

func (s *stepsBySpan) readTo(last int64) {
	for step := s.pull(last); step != nil; step = s.pull(last) {
		span := step.Parent
		if step.Tool != nil && step.Tool.HasSpan() {
			span = step.Tool.Span.Seq
		}
		s.held[span] = append(s.held[span], step)
	}
}

// take returns a span's steps up to a seq.
func (s *stepsBySpan) take(span, last int64) []*report.Step {
	s.readTo(last)
	steps := s.held[span]
	n := 0
	for n < len(steps) && steps[n].Seq <= last {
		n++
	}
	if n == len(steps) {
		delete(s.held, span)
	} else {
		s.held[span] = steps[n:]
	}
	return steps[:n]
}

// takeRest returns the steps that no span has taken, up to a seq and a wake.
func (s *stepsBySpan) takeRest(last int64, wake int) (rest []*report.Step) {
	s.readTo(last)
	for span, steps := range s.held {
		if steps[0].Wake <= wake {
			rest = append(rest, steps...)
			delete(s.held, span)
		}
	}
	slices.SortFunc(rest, func(a, b *report.Step) int { return cmp.Compare(a.Seq, b.Seq) })
	return rest
}

func (p *treePrinter) steps(depth int, steps []*report.Step) {
	for _, step := range steps {
		p.step(depth, step)
	}
}

func (p *treePrinter) step(depth int, step *report.Step) {
	switch step.Kind {
	case report.Message:
		p.aside(depth, "you: ", step.Text)
	case report.Reply:
		p.aside(depth, plain.Line(p.Info.Brain)+": ", step.Text)
	case report.ToolUse:
		tool := step.Tool
		p.aside(depth, "", tool.State.Glyph()+" "+plain.Line(tool.Name)+"  "+string(tool.State))
		p.arguments(depth, tool)
		p.result(depth, tool)
	default:
		p.aside(depth, "! ", step.Text)
	}
}

func (p *treePrinter) modelCall(depth int, span flame.Span) {
	model, used := p.UsageOfCall(span)
	label := ""
	if model != "" {
		label = plain.Line(model) + ": "
	}
	p.aside(depth, label, used.InAndOut())
}

func (p *treePrinter) arguments(depth int, tool *report.Tool) {
	if tool.Arguments != "" {
		p.aside(depth, "arguments: ", report.Abridged(tool.Arguments, longestToolText))
	}
}

func (p *treePrinter) result(depth int, tool *report.Tool) {
	if tool.Result != "" {
		p.aside(depth, "result: ", report.Abridged(tool.Result, longestToolText))
	}
	// A span's own line has its error.
	if tool.Error != "" && !tool.HasSpan() {
		p.aside(depth, "reason: ", report.Abridged(tool.Error, longestToolText))
	}
}

// aside prints a text behind the gutter. The writer keeps an error for the next span's line.
func (p *treePrinter) aside(depth int, label, text string) {
	margin := strings.Repeat("  ", depth) + gutter
	for line := range strings.SplitSeq(strings.TrimRight(plain.Text(text), "\n"), "\n") {
		_, _ = p.out.WriteString(strings.TrimRight(margin+label+line, " ") + "\n")
		label = "  "
	}
}
