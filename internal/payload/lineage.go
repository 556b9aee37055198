package payload

import "github.com/brainflame/brainflame/runtime/event"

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
