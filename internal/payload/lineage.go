package payload

import (
	"fmt"

	"github.com/brainflame/brainflame/runtime/event"
)

// The events that say where a session came from. Each carries a [Lineage], and lies in no span.
const (
	// ForkType follows the events that a fork has inherited.
	ForkType = "kernel:fork"
	// RerunType comes before a rerun's first load.
	RerunType = "kernel:rerun"
)

// A Lineage names the session that another was made from.
type Lineage struct {
	// Session is its id, or the name of the file that held its events.
	Session string `json:"session"`
	// Wake is the one that a fork tries again.
	Wake int `json:"wake,omitempty"`
}

// LineageOf reads an event of [ForkType] or [RerunType].
func LineageOf(e event.Event) Lineage { return read[Lineage](e) }

// A Provenance says where a session came from.
type Provenance struct {
	// ForkedFrom is set for a fork, and RerunOf for a rerun.
	ForkedFrom Lineage
	RerunOf    string
	// IsForeign means that it is of a program that brainflame did not run, and has no brain to load again.
	IsForeign bool
	// Addresses is set for a listener's session, and Waiting counts the spans that it has accepted and
	// not yet written.
	Addresses string
	Waiting   int64
}

// Origin says it in words for a fork or a rerun, and is otherwise empty.
func (p Provenance) Origin() string {
	switch {
	case p.RerunOf != "":
		return "rerun of " + p.RerunOf
	case p.ForkedFrom.Session != "":
		return fmt.Sprintf("fork of %s at wake %d", p.ForkedFrom.Session, p.ForkedFrom.Wake)
	default:
		return ""
	}
}
