package watch

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

// longestCueWait bounds the pause before a recorded interrupt or quit, in which the program may show a request that is extra.
const longestCueWait = time.Second

// A requestStart is a request as it has been recorded.
type requestStart struct {
	kind    event.Kind
	digest  string
	wake    int
	payload any
	// span is nil if the log had no room for it.
	span *kernel.Span
}

// A playback follows a record, on the recorder's goroutine. Requests are matched by their digests, and then by order.
type playback struct {
	*recorder
	record *rerun.Exchanges
	// unasked has what is left for each digest. The first made of the record's list have all been asked for.
	unasked map[string][]*rerun.Exchange
	asked   map[*rerun.Exchange]bool
	made    int
	// cues are those that are left. If isCueDue, the first is on its way.
	cues     []rerun.Cue
	isCueDue bool
	// sending has the exchanges whose recorded responses are not all with the program yet.
	sending map[*exchange]bool

	difference *rerun.Difference
}

func newPlayback(r *recorder, record *rerun.Exchanges) *playback {
	p := &playback{recorder: r, record: record, cues: record.Cues, unasked: map[string][]*rerun.Exchange{}, asked: map[*rerun.Exchange]bool{}}
	p.sending = map[*exchange]bool{}
	for _, x := range record.List {
		p.unasked[x.Digest] = append(p.unasked[x.Digest], x)
	}
	return p
}

// unanswered is what a request gets that the program is about to be stopped in.
var unanswered = &rerun.Exchange{Outcome: event.Interrupted}

func (p *playback) isLive() bool { return p.difference != nil && p.program.options.Live }

// answer returns nil for a request that goes to the server.
func (p *playback) answer(start requestStart) *rerun.Exchange {
	equal := p.unasked[start.digest]
	switch {
	case p.difference != nil:
	case len(equal) > 0:
		p.unasked[start.digest] = equal[1:]
		p.take(equal[0])
		return equal[0]
	case p.isCueDue, p.isShuttingDown, p.isRerunEnded.Load():
		// In the record, or now, it is stopped before it gets this far.
	default:
		p.differ(start.span, p.differenceAt(start))
	}
	if p.isLive() {
		return nil
	}
	return unanswered
}

func (p *playback) take(x *rerun.Exchange) {
	p.asked[x] = true
	for p.made < len(p.record.List) && p.asked[p.record.List[p.made]] {
		p.made++
	}
	p.takeCues()
}

// takeCues does to the program what was done to it by this point of the record.
func (p *playback) takeCues() {
	for !p.isCueDue && len(p.cues) > 0 && p.cues[0].Requests <= p.made {
		cue := p.cues[0]
		p.cues = p.cues[1:]
		if cue.Kind == rerun.Type {
			_ = p.program.streams.input.send(cue.Line) // a program that takes none shows that by its requests
			continue
		}
		p.isCueDue = true
		p.queue.after(min(cue.Wait, longestCueWait), func() { p.stopWhenSent(cue, time.Now().Add(longestCueWait)) })
	}
}

// stopWhenSent first lets the program have what it had in the record, unless it has stopped reading.
func (p *playback) stopWhenSent(cue rerun.Cue, deadline time.Time) {
	if len(p.sending) > 0 && time.Now().Before(deadline) {
		p.queue.after(time.Millisecond, func() { p.stopWhenSent(cue, deadline) })
		return
	}
	p.stopAsRecorded(cue)
}

func (p *playback) stopAsRecorded(cue rerun.Cue) {
	if cue.Kind == rerun.Quit {
		p.program.quit(syscall.SIGTERM, true)
	} else {
		p.program.interrupt()
	}
	p.queue.add(func() { // behind the abort
		p.isCueDue = false
		p.takeCues()
	})
}

func (p *playback) differenceAt(start requestStart) *rerun.Difference {
	made := event.Event{Label: event.Label{Type: start.kind.Type(event.Running)}, Wake: start.wake}
	made.Extra, _ = p.load.Encode(start.payload) // it has been recorded
	at := slices.IndexFunc(p.record.List, func(x *rerun.Exchange) bool { return !p.asked[x] && x.Kind == start.kind })
	if at < 0 {
		return rerun.RequestIsExtra(made)
	}
	return rerun.RequestDiffers(p.record.StartOf(p.record.List[at]), made)
}

// differ says where the program has left its record, in a span or nil, and then stops it or lets it go on for real.
func (p *playback) differ(in *kernel.Span, difference *rerun.Difference) {
	p.difference = difference
	at := p.load.RecordDifference(in, difference)
	p.find(steer.Finding{Summary: difference.Summary, Differs: true, At: at})
	cues := p.cues
	p.cues = nil
	if !p.isLive() {
		p.program.quit(syscall.SIGTERM, true)
		return
	}
	input := p.program.streams.input
	for _, cue := range cues {
		if cue.Kind == rerun.Type {
			_ = input.send(cue.Line) // as above
		}
	}
	input.handOver()
	if !p.program.options.Attended {
		input.close()
	}
}

func (p *playback) find(finding steer.Finding) {
	p.program.changeState(func(s *steer.State) { s.Rerun = &finding })
}

// conclude takes how the program has ended. It returns nil if all was as recorded, or if it has gone live.
func (p *playback) conclude(crash *event.Error, status int) error {
	isLive := p.isLive()
	hasOtherEnd := (crash == nil) != (p.record.Crash == nil) || crash != nil && status != p.record.Status
	switch {
	case p.difference != nil:
	case p.isRerunEnded.Load():
		p.find(steer.Finding{Summary: "The rerun was stopped before the end of its record."})
		return errors.New("the rerun was stopped before the end of its record")
	case crash != nil && p.record.Crash == nil:
		p.differ(nil, rerun.EndDiffers(nil, crash))
	case p.made < len(p.record.List):
		p.differ(nil, rerun.RequestIsMissing(p.record.StartOf(p.record.List[p.made])))
	case hasOtherEnd && !p.record.IsCutShort:
		p.differ(nil, rerun.EndDiffers(p.record.Crash, crash))
	default:
		p.find(steer.Finding{Summary: fmt.Sprintf("No difference in %s. The program's own tools ran for real.", plain.Count(p.made, "request"))})
		p.program.forgetStatus()
		return nil
	}
	if isLive {
		return nil
	}
	return p.difference
}

func (p *Program) forgetStatus() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = 0
}
