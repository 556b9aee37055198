// Package steer is all that a screen may ask of a brain. The commands are the same
// whether the brain runs in this process or in another, behind its session's FIFO.
package steer

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// A Command is one of the types below.
type Command interface{ command() }

type (
	// Send gives the brain a message.
	Send struct{ Text string }
	// Interrupt aborts a wake. It names the wake, so that one that comes late cannot hit the next.
	Interrupt struct{ Wake int }
	// Pause stops a continuous brain's clock.
	Pause struct{}
	// Resume starts the clock again, and releases the messages that an abort held back.
	Resume struct{}
	// Answer answers the approval whose start has that seq.
	Answer struct {
		Approval int64
		Verdict  Verdict
	}
	// Watching says that a viewer in another process is there to be asked.
	Watching struct{}
)

// WatchingEvery is how often a viewer says so.
const WatchingEvery = 500 * time.Millisecond

// A Verdict is a person's answer to an approval.
type Verdict string

// Always is yes, for this tool and the rest of the session.
const (
	Yes    Verdict = "yes"
	Always Verdict = "always"
	No     Verdict = "no"
)

// AnyWake interrupts whichever wake is running. Only the brain's own process is quick enough to mean that.
const AnyWake = 0

func (Send) command()      {}
func (Interrupt) command() {}
func (Pause) command()     {}
func (Resume) command()    {}
func (Answer) command()    {}
func (Watching) command()  {}

// A Target takes commands. Do does not wait for the brain to act.
type Target interface {
	Do(Command) error
}

// ErrElsewhere is the answer to a command that does not cross the FIFO.
var ErrElsewhere = errors.New("only the process that runs a brain can do that")

const (
	interruptLine = "interrupt %d"
	answerLine    = "answer %d %s"
	watchingLine  = "watching"
)

// Line gives a command as it crosses the FIFO.
func Line(command Command) (string, error) {
	switch command := command.(type) {
	case Interrupt:
		return fmt.Sprintf(interruptLine, command.Wake), nil
	case Answer:
		return fmt.Sprintf(answerLine, command.Approval, command.Verdict), nil
	case Watching:
		return watchingLine, nil
	default:
		return "", ErrElsewhere
	}
}

// Parse is the reverse of Line. It gives nil for a line that is no command.
func Parse(line string) Command {
	is := func(format string, into ...any) bool {
		_, err := fmt.Sscanf(line, format, into...)
		return err == nil
	}
	var interrupt Interrupt
	var answer Answer
	switch {
	case is(interruptLine, &interrupt.Wake) && interrupt.Wake > AnyWake:
		return interrupt
	case is(answerLine, &answer.Approval, &answer.Verdict) && slices.Contains([]Verdict{Yes, Always, No}, answer.Verdict):
		return answer
	case line == watchingLine:
		return Watching{}
	default:
		return nil
	}
}
