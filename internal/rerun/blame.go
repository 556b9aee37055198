package rerun

import "github.com/brainflame/brainflame/internal/plain"

// All here finds the step that a difference is about, and needs the mutex held.

// firstMissing returns the first judged act before an index that has not come, or nil.
func (p *Pass) firstMissing(before int) *step {
	first := min(p.firstUnclaimed(request), p.firstUnclaimed(read), p.firstUnclaimed(output))
	if first >= before {
		return nil
	}
	return p.steps[first]
}

// missingBefore returns nil if every act before an index has come.
func (p *Pass) missingBefore(index int) *Difference {
	s := p.firstMissing(index)
	switch {
	case s == nil || p.mode != following:
		return nil
	case p.overrun != nil && p.overrun.Type == s.event.Type:
		return differs(p.overrun, s)
	default:
		return isMissing(s)
	}
}

// orEarlier puts an act that the conductor has passed by before a difference at a step.
func (p *Pass) orEarlier(at *step, difference *Difference) *Difference {
	passedBy := p.firstMissing(min(p.head, at.index))
	if passedBy != nil {
		return p.missingBefore(passedBy.index + 1)
	}
	return difference
}

// differenceAt says what an act that matches nothing has taken the place of, if anything.
func (p *Pass) differenceAt(act *Act, kind stepKind) *Difference {
	first := p.firstMissing(p.windowEnd)
	if first == nil {
		return isExtra(act, nil)
	}
	// An act is due if it comes before all that the brain has yet to be given.
	notDue := p.head
	for notDue < p.windowEnd && !p.steps[notDue].holdsBrainUp() {
		notDue++
	}
	var nearest *step
	nearness := -1
	for _, s := range p.steps[first.index:p.windowEnd] {
		if s.kind != kind || s.isClaimed || s.event.Type != act.Type {
			continue
		}
		alike := likeness(s.event.Extra, act.Extra)
		// A goroutine that started late in the record has left no sign of its race.
		mayBeEarly := s.isRacing || kind != output
		isCandidate := s.place == act.Place && (s.index < notDue || mayBeEarly) || s == first && s.index < notDue
		if isCandidate && alike > nearness {
			nearest = s
			nearness = alike
		}
		if nearest != nil && !s.isRacing && kind == output {
			break
		}
	}
	switch {
	case nearest != nil:
		return p.orEarlier(nearest, differs(act, nearest))
	case first.index < p.head:
		return isMissing(first)
	case first.index < notDue:
		return isExtra(act, first)
	default:
		return isExtra(act, nil)
	}
}

func (s *step) holdsBrainUp() bool {
	return !s.isDone && !s.kind.isAct() && s.kind != timer && s.kind != delivery
}

// likeness is the share, in thousandths, of the longer text that two begin and end with alike.
func likeness(a, b []byte) int {
	head, tail := plain.Alike(string(a), string(b))
	return 1000 * (head + tail) / max(len(a), len(b), 1)
}
