// Package steer is all that a screen may ask of a brain. The commands are the same
// whether the brain runs in this process or in another, behind its session's FIFO.
package steer

import (
	"errors"
	"fmt"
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
)

// AnyWake interrupts whichever wake is running. Only the brain's own process is quick enough to mean that.
const AnyWake = 0

func (Send) command()      {}
func (Interrupt) command() {}
func (Pause) command()     {}
func (Resume) command()    {}

// A Target takes commands. Do does not wait for the brain to act.
type Target interface {
	Do(Command) error
}

// ErrElsewhere is the answer to a command that does not cross the FIFO.
var ErrElsewhere = errors.New("only the process that runs a brain can do that")

const interruptLine = "interrupt %d"

// Line gives a command as it crosses the FIFO.
func Line(command Command) (string, error) {
	interrupt, ok := command.(Interrupt)
	if !ok {
		return "", ErrElsewhere
	}
	return fmt.Sprintf(interruptLine, interrupt.Wake), nil
}

// Parse is the reverse of Line. It gives nil for a line that is no command.
func Parse(line string) Command {
	var interrupt Interrupt
	_, err := fmt.Sscanf(line, interruptLine, &interrupt.Wake)
	if err != nil || interrupt.Wake <= AnyWake {
		return nil
	}
	return interrupt
}
