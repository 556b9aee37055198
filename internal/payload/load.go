// Package payload gives types to what events carry, for those who write them and those
// who read them.
//
// Its readers are lenient. A log may come from another runtime or a brain's own emit, so
// a payload of another shape gives the parts that fit, and zeros for the rest.
package payload

import (
	"encoding/json"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Load is the payload of cognet:load:start: what resuming needs.
type Load struct {
	Name    string  `json:"name"`
	Mode    string  `json:"mode"`
	Hz      float64 `json:"hz,omitempty"`
	Source  string  `json:"source,omitempty"`
	Options Options `json:"options"`
	// Seed is behind a script's Math.random and crypto. A load without one is from a release
	// that recorded too little for a rerun.
	Seed string `json:"seed,omitempty"`
	// Reloaded means that the load before it was in the same process, and has left it the messages that it had not heard.
	Reloaded bool `json:"reloaded,omitempty"`
	// Command is a watched program's.
	Command []string `json:"command,omitempty"`
	// HasOutput means that what it prints is recorded.
	HasOutput bool `json:"hasOutput,omitempty"`
}

// The modes of a load. A continuous brain ticks on a clock. A watched program is no brain of ours.
const (
	Invocation = "invocation"
	Continuous = "continuous"
	Watched    = "watch"
)

// Options are the settings of a load that are safe to record.
type Options struct {
	Values    bool   `json:"values,omitempty"`
	Model     string `json:"model,omitempty"`
	API       string `json:"api,omitempty"`
	BaseURL   string `json:"baseUrl,omitempty"`
	Budget    int    `json:"budget,omitempty"`
	Base      string `json:"base,omitempty"`
	Knowledge string `json:"knowledge,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}

// LoadOf reads the start of a load.
func LoadOf(start event.Event) Load { return read[Load](start) }

func read[T any](e event.Event) (value T) {
	_ = json.Unmarshal(e.Extra, &value) // see the package's comment
	return value
}
