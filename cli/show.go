package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/cli/internal/report"
	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

func (t *tool) show() *cobra.Command {
	var wake, tick uint
	command := t.onSession("show SESSION", "Print a session's span tree, with its messages, tool calls and tokens", func(ctx context.Context, reader *sessionlog.Reader, info sessionlog.Info) error {
		isFirstTry := true
		return withTrace(ctx, reader, func(trace *flame.Trace) error {
			if !isFirstTry {
				say("brainflame: the index of session %s was damaged, so its tree begins again", info.ID)
			}
			isFirstTry = false
			p := treePrinter{Session: report.Session{Reader: reader, Trace: trace, Info: info}, out: bufio.NewWriter(os.Stdout)}
			found, err := p.selection(ctx, int(wake), int(tick))
			switch {
			case err != nil || found || wake+tick == 0:
				return err
			case tick > 0:
				return fmt.Errorf("session %s has no such tick", info.ID)
			default:
				return fmt.Errorf("session %s has no such wake", info.ID)
			}
		})
	})
	command.Flags().UintVar(&wake, "wake", 0, "print only wake `N`")
	command.Flags().UintVar(&tick, "tick", 0, "print only tick `N`")
	return command
}

type treePrinter struct {
	report.Session
	out  *bufio.Writer
	said *stepsBySpan
}

// selection prints a wake, a tick, or with zeros everything, and reports whether there was any.
func (p *treePrinter) selection(ctx context.Context, wake, tick int) (found bool, err error) {
	isWhole := wake == 0 && tick == 0
	scope := p.Trace.Root()
	if wake != 0 {
		scope, found = inside.Of(p.Trace).Numbered(scope, wake)
		if !found {
			return false, nil
		}
	}
	next, stop := iter.Pull2(p.Conversation(ctx, scope))
	defer stop()
	p.said = &stepsBySpan{next: next, held: map[int64][]*report.Step{}}

	found = false
	for root := range p.Children(p.Trace.Root()) {
		isChosen := root.Kind == event.Wake && (wake == 0 || root.Wake == wake)
		switch {
		case !isWhole && !isChosen:
		case tick == 0:
			found = true
			err = p.root(ctx, root)
		default:
			span, ok := inside.Of(p.Trace).Numbered(root, tick)
			if ok {
				found = true
				p.said.skipTo(span.Seq)
				err = cmp.Or(p.line(root), p.tree(ctx, span))
			}
		}
		if err != nil {
			return found, err
		}
	}
	if isWhole {
		p.steps(0, p.said.takeRest(scope.EndSeq, math.MaxInt))
	}
	return found, cmp.Or(p.said.err, p.out.Flush())
}

// root also prints what was said before the span, and what was said in it after its own span had ended.
func (p *treePrinter) root(ctx context.Context, span flame.Span) error {
	p.steps(0, p.said.take(event.None, span.Seq))
	err := p.tree(ctx, span)
	if span.Kind == event.Wake {
		p.steps(1, p.said.takeRest(span.EndSeq, span.Wake))
	}
	return err
}

func (p *treePrinter) tree(ctx context.Context, span flame.Span) error {
	if err := cmp.Or(context.Cause(ctx), p.said.err, p.line(span)); err != nil {
		return err
	}
	depth := span.Depth + 1
	if span.Kind == event.Engine {
		p.modelCall(depth, span)
	}
	var tool *report.Tool
	for _, step := range p.said.take(span.Seq, span.Seq) {
		if step.Tool != nil && step.Tool.HasSpan() {
			tool = step.Tool
			p.arguments(depth, tool)
		} else {
			p.step(depth, step)
		}
	}
	if span.Nested {
		for child := range p.Children(span) {
			p.steps(depth, p.said.take(span.Seq, child.Seq))
			if err := p.tree(ctx, child); err != nil {
				return err
			}
		}
	}
	p.steps(depth, p.said.take(span.Seq, span.EndSeq))
	if tool != nil {
		p.result(depth, tool)
	}
	return nil
}

func (p *treePrinter) line(span flame.Span) error {
	text := strings.Repeat("  ", span.Depth) + plain.Glyph(span.Outcome) + " " + plain.Line(span.Title())
	text += fmt.Sprintf("%*s", max(48-ansi.StringWidth(text), 9), plain.Duration(span.Duration()))
	if span.Outcome != event.Complete {
		text += "  " + span.Outcome.String()
	}
	var failure *event.Error
	if span.Origin {
		end, _ := p.Trace.Event(span.EndSeq)
		failure = end.Failure()
	}
	if failure != nil {
		text += ": " + plain.Line(plain.Failure(failure))
	}
	if span.Kind == event.Tool {
		end, _ := p.Trace.Event(span.EndSeq)
		if payload.IsDenial(end) {
			text += "  denied"
		}
		start, _ := p.Trace.Event(span.Seq)
		if payload.IsInferred(start) {
			text += "  inferred"
		}
	}
	if failure != nil && failure.Code == payload.CodeCrashed {
		for line := range strings.Lines(failure.Stack) { // the end of the program's stderr
			text += "\n" + strings.Repeat("  ", span.Depth+1) + "│ " + plain.Line(strings.TrimSuffix(line, "\n"))
		}
	}
	_, err := p.out.WriteString(text + "\n")
	return err
}

func sayIfOvertaken(e *event.Event) {
	if missed := journal.Overtaken(e); missed > 0 {
		say("brainflame: the run's --keep removed %s before they were read", plain.Count(missed, "event"))
	}
}

func (t *tool) events() *cobra.Command {
	var follow bool
	command := t.onSession("events SESSION", "Print a session's events as JSON Lines", func(ctx context.Context, reader *sessionlog.Reader, _ sessionlog.Info) error {
		out, after := bufio.NewWriterSize(os.Stdout, 64<<10), event.None
		printAll := func(w io.Writer, events iter.Seq2[event.Event, error]) error {
			for e, err := range events {
				sayIfOvertaken(&e)
				line, _ := e.MarshalJSON() // an event always encodes
				if after = e.Seq; err == nil {
					_, err = w.Write(append(plain.JSON(line), '\n'))
				}
				if err = cmp.Or(context.Cause(ctx), err); err != nil {
					return err
				}
			}
			return nil
		}
		if err := cmp.Or(printAll(out, reader.Events(after)), out.Flush()); err != nil || !follow {
			return err
		}
		return printAll(os.Stdout, reader.Follow(ctx, after))
	})
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing while the session is live")
	return command
}
