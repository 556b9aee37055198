package journal

import (
	"slices"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/steer"
)

// An Audience is the people at a session's screens. What they have allowed, and their breakpoints, last
// through reloads and end with the process: neither is read back from a session. It is safe for concurrent use.
type Audience struct {
	mu          sync.Mutex
	allowed     map[string]bool
	breakpoints []string
	seen        time.Time
}

// Allow lets a tool act without asking from now on.
func (a *Audience) Allow(tool string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.allowed == nil {
		a.allowed = map[string]bool{}
	}
	a.allowed[tool] = true
}

// HasAllowed reports whether Allow was called for the tool.
func (a *Audience) HasAllowed(tool string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.allowed[tool]
}

// SetBreakpoint sets or clears one.
func (a *Audience) SetBreakpoint(what string, on bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.breakpoints = slices.DeleteFunc(a.breakpoints, func(set string) bool { return set == what })
	if on {
		a.breakpoints = append(a.breakpoints, what)
	}
}

// Breakpoints returns a copy of those that are set.
func (a *Audience) Breakpoints() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return append([]string{}, a.breakpoints...)
}

// See notes that a viewer in another process has said that it is there.
func (a *Audience) See() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seen = time.Now()
}

// IsWatching reports whether one has said so lately. A viewer that is killed says no goodbye.
func (a *Audience) IsWatching() bool {
	const missedAtMost = 6
	a.mu.Lock()
	defer a.mu.Unlock()
	return !a.seen.IsZero() && time.Since(a.seen) < missedAtMost*steer.WatchingEvery
}
