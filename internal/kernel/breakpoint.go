package kernel

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// The places where a brain can be held. Each call may wait for a person, so its caller holds
// no lock that an abort or the forced stop needs.

// Enter is [Start] for a goroutine that may wait: for a rerun's turn, or at a breakpoint.
func Enter(ctx context.Context, kind event.Kind, name string) (*Span, error) {
	s, err := child(ctx, kind)
	if err != nil {
		return nil, err
	}
	l := s.Load()
	if l.Rerun != nil || l.holder.isActive.Load() {
		Approach(ctx, kind, name)
	}
	return s.start(kind, name, nil)
}

// Approach comes before the start of a phase or a system.
func Approach(ctx context.Context, kind event.Kind, name string) {
	parent, err := From(ctx, kind.String())
	if err != nil {
		return
	}
	parent.cross(kind, false)
	if parent.Load().holder.isActive.Load() {
		parent.standBefore(kind, Name(name))
	}
}

func (s *Span) standBefore(kind event.Kind, name string, otherNames ...string) {
	s.Load().standAt(&stop{
		Hold:   payload.Hold{Kind: kind.String(), Name: name},
		in:     s,
		names:  append(otherNames, name, kind.String()),
		isTick: kind == event.Tick,
	})
}

// ApproachTick comes before tick n of the wake that s is. A wake itself is held before its first tick.
func (s *Span) ApproachTick(n int) {
	s.cross(event.Tick, false)
	if !s.Load().holder.isActive.Load() {
		return
	}
	names := []string{"tick=" + strconv.Itoa(n)}
	if n == 1 {
		names = append(names, event.Wake.String())
	}
	s.standBefore(event.Tick, tickName(n), names...)
}

func tickName(n int) string { return "tick " + strconv.Itoa(n) }

// approachEffect leaves out an approval, which waits for a person as it is.
func (s *Span) approachEffect(kind event.Kind, request []byte) {
	if kind == event.Approval || !s.Load().holder.isActive.Load() {
		return
	}
	var otherNames []string
	if kind == event.Engine {
		otherNames = append(otherNames, usage.ModelOf(request))
	}
	s.standBefore(kind, payload.EffectNameOf(kind, request), otherNames...)
}

// Breakpoint holds the brain where ctx runs.
func Breakpoint(ctx context.Context) {
	s, err := From(ctx, "breakpoint")
	if err == nil {
		s.Load().standAt(&stop{Hold: payload.Hold{Why: payload.InCode}, in: s})
	}
}

// AfterFailure comes after a phase, a system or a tick has failed.
func (s *Span) AfterFailure(err error) {
	if s.Load().holder.isActive.Load() {
		s.afterFailure(s.name(), err.Error())
	}
}

func (s *Span) name() string {
	if s.record.Kind == event.Tick {
		return tickName(s.stamp.Tick)
	}
	return cmp.Or(s.record.System, s.record.Phase)
}

// afterFailure holds only at the span that threw. message is empty for a failure that is not thrown on.
func (s *Span) afterFailure(name, message string) {
	h := &s.Load().holder
	h.mu.Lock()
	isPassedOn := h.thrower.liesIn(s) && (message == "" || h.thrown != "" && strings.Contains(message, h.thrown))
	isWanted := h.has(payload.AtFailure) && !isPassedOn
	h.thrower = s
	h.thrown = message
	h.mu.Unlock()
	if isWanted {
		s.standAfter(payload.AtFailure, name)
	}
}

func (s *Span) liesIn(outer *Span) bool {
	for s != nil && s != outer {
		s = s.parent
	}
	return s != nil
}

// AfterTick comes at once after the end of a tick that has a budget.
func (s *Span) AfterTick(budget time.Duration) {
	l := s.Load()
	if !l.holder.isActive.Load() {
		return
	}
	l.holder.mu.Lock()
	l.Mutex.Lock()
	isWanted := l.holder.has(payload.AtSlowTick) && l.Log.Now()-s.record.Ns > int64(budget)
	l.Mutex.Unlock()
	l.holder.mu.Unlock()
	if isWanted {
		s.standAfter(payload.AtSlowTick, s.name())
	}
}

func (s *Span) standAfter(why, name string) {
	hold := payload.Hold{Why: why, Kind: s.record.Kind.String(), Name: name}
	s.Load().Mutex.Lock()
	if s.kept {
		hold.After = new(s.record.Seq)
	}
	s.Load().Mutex.Unlock()
	s.Load().standAt(&stop{Hold: hold, in: s.parent})
}
