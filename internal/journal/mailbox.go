package journal

import (
	"errors"
	"sync"

	"github.com/brainflame/brainflame/runtime/event"
)

// ErrNotLoaded refuses a message to a brain that has been unloaded, or has failed to load.
var ErrNotLoaded = errors.New("the brain is not loaded")

// A Mailbox holds a session's messages for the next load that completes. It is safe for concurrent use.
type Mailbox struct {
	mu      sync.Mutex
	stimuli []event.Event
	texts   []string
}

// Post adds a message that has not been logged.
func (m *Mailbox) Post(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.texts = append(m.texts, text)
}

// Return adds messages that a load has logged, and that no wake of it has seen.
func (m *Mailbox) Return(stimuli []event.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stimuli = append(m.stimuli, stimuli...)
}

// Take empties the mailbox.
func (m *Mailbox) Take() (stimuli []event.Event, texts []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stimuli, texts = m.stimuli, m.texts
	m.stimuli, m.texts = nil, nil
	return stimuli, texts
}

// Len counts the messages.
func (m *Mailbox) Len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.stimuli) + len(m.texts)
}
