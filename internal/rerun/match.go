package rerun

import (
	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// An Act is what a brain is about to do: start an effect, read, or write an entry.
type Act struct {
	Type string
	// Extra is the payload that its event would have, without a read's result or an entry's origin.
	Extra []byte
	Place Place
}

func (a *Act) kind() stepKind {
	label := event.Label{Type: a.Type}
	switch {
	case a.Type == event.Read:
		return read
	case a.Type == event.Action, a.Type == event.ActionTool:
		return call
	case label.IsEntry():
		return output
	default:
		return request
	}
}

// A Match is the record's answer to an act. Pass it to [Pass.Done].
type Match struct {
	// IsReal means that the rerun is live, and the act is to be done as in any run.
	IsReal bool
	// Difference is set if the act is the first that the record lacks. Pass it to [Pass.Found].
	Difference *Difference
	step       *step
}

// Recorded returns the event that the act equals, or nil.
func (m Match) Recorded() *event.Event {
	if m.step == nil {
		return nil
	}
	return m.step.event
}

// Effect returns the one that a request equals, or nil.
func (m Match) Effect() *Effect {
	if m.step == nil {
		return nil
	}
	return m.step.effect
}

// A matcher has the acts of the present wake, and those after it up to the next.
type matcher struct {
	// acts are by key, in order. windowEnd is the index of the step after the last of them.
	acts      map[key][]*step
	windowEnd int
	// unclaimed has, for each kind of act, an index before which all are claimed.
	unclaimed [call + 1]int
	// messages gives the recorded name of each that the brain has begun, and openMessages has those of the record.
	messages     map[string]string
	openMessages map[string]bool
}

// maxCompared bounds the equal acts among which the one in the same place is looked for.
const maxCompared = 64

// openWindow takes in the steps from one on, up to the next wake. The mutex is held.
func (p *Pass) openWindow(from int) {
	if p.acts == nil {
		p.matcher = matcher{acts: map[key][]*step{}, messages: map[string]string{}, openMessages: map[string]bool{}}
	}
	p.aborting = aborting{passedBy: make(chan struct{})}
	p.strays = nil
	for p.windowEnd = from; p.windowEnd < len(p.steps); p.windowEnd++ {
		s := p.steps[p.windowEnd]
		switch {
		case s.kind == wakeStart:
			return
		case s.kind == abort && p.abort == nil:
			p.abort = s
		case s.kind.isAct() && p.mode == following:
			p.index(s)
		}
	}
}

func (p *Pass) index(s *step) {
	var message string
	chunk := chunkOf(s.kind, s.event.Extra)
	if chunk != nil {
		message = messageOf(chunk, chunk.Of, p.openMessages[chunk.Of])
		p.openMessages[chunk.Of] = true
		s.isPiece = !chunk.Final
		if chunk.Final {
			delete(p.openMessages, chunk.Of)
		}
	}
	own := keyOf(s.event.Type, s.event.Extra, message)
	p.acts[own] = append(p.acts[own], s)
	if s.kind == call {
		unnamed := keyOfUnnamed(s.event.Type, s.event.Extra)
		p.acts[unnamed] = append(p.acts[unnamed], s)
	}
}

func chunkOf(kind stepKind, extra []byte) *payload.Chunk {
	if kind != output {
		return nil
	}
	return payload.EntryOf(event.Event{Extra: extra}).Chunk
}

// firstUnclaimed returns the index of the first act of a kind that has not come, or the number of steps.
func (p *Pass) firstUnclaimed(kind stepKind) int {
	i := p.unclaimed[kind]
	for i < len(p.steps) && (p.steps[i].kind != kind || p.steps[i].isClaimed) {
		i++
	}
	p.unclaimed[kind] = i
	return i
}

// take removes the best of the acts with a key: the first in the same place, or else the first.
// If it begins a message, one that gives that the same name is better still.
func (p *Pass) take(k key, at Place, begins *payload.Chunk) *step {
	equal := p.acts[k]
	for len(equal) > 0 && equal[0].isClaimed { // by its other key, or by being excused
		equal = equal[1:]
	}
	best := -1
	for i, s := range equal[:min(len(equal), maxCompared)] {
		isOtherTick := p.Load.IsContinuous() && at.Tick > 0 && s.place.Tick > 0 && at.Tick != s.place.Tick
		if s.isClaimed || isOtherTick {
			continue
		}
		if s.place == at && (begins == nil || chunkOf(output, s.event.Extra).Of == begins.Of) {
			best = i
			break
		}
		if best < 0 || s.place == at && equal[best].place != at {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	taken := equal[best]
	copy(equal[1:], equal[:best])
	p.acts[k] = equal[1:]
	if len(equal) == 1 {
		delete(p.acts, k)
	}
	return taken
}

// CallID returns the id that the record has for a call which the brain has given none, or "".
func (p *Pass) CallID(act Act) string {
	unnamed := keyOfUnnamed(act.Type, act.Extra)
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.take(unnamed, act.Place, nil)
	if s == nil || p.mode != following {
		return ""
	}
	return gjson.GetBytes(s.event.Extra, "id").Str
}

// Expects reports whether the record has an act that is still to come in this wake.
func (p *Pass) Expects(act Act) bool {
	own := keyOf(act.Type, act.Extra, "")
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.mode == following && len(p.acts[own]) > 0
}

// Match finds an act in the record. It may wait for the act's turn, or for an abort.
func (p *Pass) Match(act Act) Match {
	kind := act.kind()
	p.mu.Lock()
	defer p.mu.Unlock()
	var match Match
	if p.mode == following {
		match = p.match(&act, kind)
	}
	if match.step == nil && match.Difference == nil && p.mode == stopped {
		p.unlocked(func() { <-p.over }) // so that the brain finds its wake aborted
	}
	match.IsReal = match.step == nil && p.mode == live
	return match
}

func (p *Pass) match(act *Act, kind stepKind) Match {
	s := p.claim(act, kind)
	switch {
	case s == nil && (kind == call || p.forgives(act)):
		return Match{}
	case s == nil && p.mode != following:
		return Match{}
	case s == nil:
		return Match{Difference: p.judge(p.differenceAt(act, kind))}
	case p.abort != nil && p.abort.index < s.index:
		p.catchUpWithAbort()
	}
	if s.isEntry() && p.rouse == nil {
		p.awaitTurn(s, p.over, p.ended)
	}
	skipped := p.firstUnclaimed(output)
	if kind == output && skipped < s.index && !s.isRacing {
		return Match{step: s, Difference: p.judge(p.missingBefore(skipped + 1))}
	}
	return Match{step: s}
}

func (p *Pass) claim(act *Act, kind stepKind) *step {
	var message string
	chunk := chunkOf(kind, act.Extra)
	var begins *payload.Chunk
	if chunk != nil {
		goesOn, hasBegun := p.messages[chunk.Of]
		message = messageOf(chunk, goesOn, hasBegun)
		if !hasBegun {
			begins = chunk
		}
	}
	s := p.take(keyOf(act.Type, act.Extra, message), act.Place, begins)
	if s == nil {
		return nil
	}
	s.isClaimed = true
	p.isStuck = false
	switch {
	case chunk == nil:
	case chunk.Final:
		delete(p.messages, chunk.Of)
	default:
		p.messages[chunk.Of] = chunkOf(kind, s.event.Extra).Of
	}
	return s
}

// Began gives the seq that a matched request has in the new session.
func (p *Pass) Began(effect *Effect, seq int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replies[effect.Start.Seq] = seq
}

// OriginOf returns that of a matched entry, as the new session must have it. It may be nil.
func (p *Pass) OriginOf(entry *event.Event) *payload.Origin {
	if !gjson.GetBytes(entry.Extra, "from.reply").Exists() {
		return nil
	}
	origin := payload.EntryOf(*entry).From
	p.mu.Lock()
	defer p.mu.Unlock()
	origin.Reply = p.replies[origin.Reply]
	return origin
}
