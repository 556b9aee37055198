// Package steer is all that a screen may ask of a brain. The commands are the same
// whether the brain runs in this process or in another, behind its session's FIFO.
package steer

import "time"

// A Command is one of the types below.
type Command interface{ command() }

type (
	// Send gives the brain a message.
	Send struct{ Text string }
	// Interrupt aborts a wake. It names the wake, so that one that comes late cannot hit the next.
	Interrupt struct{ Wake int }
	// Pause holds the brain before its next span.
	Pause struct{}
	// Resume lets it go. It also starts the clock that an abort or a failure has stopped, and
	// releases the messages that an abort held back.
	Resume struct{}
	// Step lets a brain that is held run to its next span, or to its next tick.
	Step struct{ ToTick bool }
	// Break sets or clears a breakpoint. What is as --break takes it.
	Break struct {
		What string
		On   bool
	}
	// Answer answers the approval whose start has that seq.
	Answer struct {
		Approval int64
		Verdict  Verdict
	}
	// EndInput closes a watched program's stdin.
	EndInput struct{}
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
func (Step) command()      {}
func (Break) command()     {}
func (Answer) command()    {}
func (EndInput) command()  {}
func (Watching) command()  {}

// A Target takes commands. Do does not wait for the brain to act.
type Target interface {
	Do(Command) error
}
