package runtime

import (
	"context"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/steer"
)

// These are what package inside gives of a Host and of Options.
type (
	hostPart    = inside.Part[insideHost]
	optionsPart = inside.Part[insideOptions]
)

// insideOptions are those that only brainflame's own commands set.
type insideOptions struct {
	// Attended means that this process shows the session on a screen, where approvals wait
	// for an answer. Without it they are denied, unless a viewer is attached.
	Attended bool
	// OtherKey, that of another protocol, is cut from the record as APIKey is, and sent nowhere.
	OtherKey string
}

// An insideHost takes the commands of screens.
type insideHost struct{ *Host }

// Do steers the brain for a screen of this process or another. Unlike [Host.Send], it does
// not wait for room in a full log.
func (h insideHost) Do(command steer.Command) error {
	switch command := command.(type) {
	case steer.Send:
		impatient, cancel := context.WithCancel(context.Background())
		cancel()
		return h.Send(impatient, command.Text)
	case steer.Interrupt:
		h.interrupt(command.Wake)
	case steer.Answer:
		h.load.Answer(command.Approval, command.Verdict)
	case steer.Pause:
		h.load.Pause()
	case steer.Resume:
		h.load.Continue()
		h.Resume()
	case steer.Step:
		h.load.Step(command.ToTick)
	case steer.Break:
		h.load.SetBreakpoint(command.What, command.On)
	}
	return nil
}
