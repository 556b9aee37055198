// Package brains holds the built-in brains. They use only the public API, and are
// meant to be read as examples. The folders beside them are TypeScript examples.
package brains

import "github.com/brainflame/brainflame/runtime"

// All returns the built-in brains, in the order of the home screen.
func All() []runtime.Brain {
	return []runtime.Brain{planner, scout, flock, faulty, zero}
}
