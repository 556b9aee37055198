package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/textfile"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const (
	messageLimit = 4 << 20
	// announceGrace is how long the load waits for the session's id to be printed before anything else.
	announceGrace = 200 * time.Millisecond
)

// feedLines sends each line of stdin that is not blank.
func feedLines(feed chan<- string, failure chan<- error) {
	defer close(feed)
	lines := textfile.Lines(os.Stdin, messageLimit)
	for lines.Scan() {
		if strings.TrimSpace(lines.Text()) != "" {
			feed <- lines.Text()
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		failure <- errors.New("a line of stdin is over a message's limit of 4 MiB")
	} else if err != nil {
		failure <- fmt.Errorf("read stdin: %w", err)
	}
}

// runHeadless prints from the log, so a slow reader of stdout does not hold the brain up.
func runHeadless(ctx context.Context, running *launch.Running) error {
	reader, err := running.Log.Reader()
	if err != nil {
		return err
	}
	defer reader.Close() //nolint:errcheck // read only
	following, unfollow := context.WithCancel(context.Background())
	defer unfollow()
	highlights, printed := running.Log.FollowHighlights(following), make(chan struct{})
	announced := make(chan struct{})
	var p printer
	go func() {
		defer close(printed)
		say("session %s", running.Log.ID())
		close(announced)
		for e, err := range highlights {
			if p.err = err; err == nil {
				p.print(e)
			}
			if p.err != nil {
				return
			}
		}
		p.endLine()
	}()
	select {
	case <-announced:
	case <-time.After(announceGrace):
	}
	go watchLog(following, reader)
	running.Start()
	select {
	case <-running.Done():
	case <-ctx.Done():
	case <-printed:
	}
	failure := running.Unload()
	unfollow()
	if !awaitOutput(printed) {
		say("brainflame: not all of the output was read; the session has it")
		return failure
	}
	switch {
	case failure == nil:
		return p.err
	case p.failed:
		return errReported
	default:
		return failure
	}
}

// watchLog says on stderr what the UI would put in its banner, so that a long run does not
// keep it for its end. Waiting for a lock loses nothing, and is left out.
func watchLog(ctx context.Context, reader *sessionlog.Reader) {
	var troubleSaid, lossSaid string
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		info, _ := reader.Info() // a file that cannot be read is among the troubles
		if ctx.Err() != nil {
			return
		}
		if info.Trouble != "" && info.Trouble != troubleSaid && info.Trouble != journal.ErrLocked.Error() {
			say("brainflame: %s", info.Trouble)
			troubleSaid = info.Trouble
		}
		if info.Loss != "" && info.Loss != lossSaid {
			say("brainflame: session %s: %s", info.ID, info.Loss)
			lossSaid = info.Loss
		}
	}
}

// A printer puts outputs on stdout, and how each wake ended on stderr.
type printer struct {
	joiner payload.Joiner[int64]
	// A message is known by the seq that begins it. latest was printed last, and its line is not ended if inLine.
	latest int64
	inLine bool
	failed bool
	err    error
}

func (p *printer) write(text string) {
	if _, err := io.WriteString(os.Stdout, text); err != nil {
		p.err = err
	} else if text != "" {
		p.inLine = !strings.HasSuffix(text, "\n")
	}
}

func (p *printer) endLine() {
	if p.inLine {
		p.write("\n")
	}
}

func (p *printer) print(e event.Event) {
	kind, outcome := e.Span()
	switch {
	case strings.HasPrefix(e.Type, "cognet:output:"):
		p.printOutput(e)
	case payload.IsDifference(e):
		p.endLine()
		say("%s", e.Text())
		p.failed = true
	case e.Type == event.LogWarning:
		p.endLine()
		say("warning: %s", plain.Line(e.Text()))
	case outcome == event.Failed || kind == event.Wake && outcome != event.Running:
		p.endLine()
		line := fmt.Sprintf("%s %s %s", plain.Glyph(outcome), kind, outcome)
		if kind == event.Wake {
			line = fmt.Sprintf("%s wake %d %s %s", plain.Glyph(outcome), e.Wake, outcome, plain.Duration(e.Duration))
		}
		if failure := e.Failure(); failure != nil {
			line += ": " + plain.Failure(failure)
			// Loading is what an author is debugging; a wake's stack is in the session.
			if kind != event.Wake && failure.Stack != "" {
				line += "\n" + failure.Stack
			}
		}
		say("%s", line)
		p.failed = p.failed || outcome == event.Failed
	}
}

func (p *printer) printOutput(e event.Event) {
	entry := payload.EntryOf(e)
	message, begins := p.joiner.Add(entry.Chunk)
	if begins {
		*message = e.Seq
	}
	if *message != p.latest {
		p.endLine()
	}
	p.latest = *message
	if entry.Text == "" && e.Type != event.Output {
		entry.Text = string(e.Extra)
	}
	p.write(plain.Text(entry.Text))
	if entry.Chunk == nil || entry.Chunk.Final {
		p.endLine()
	}
}
