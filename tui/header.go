package tui

import (
	"slices"
	"strings"

	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// bigSession is the size from which the gate is suggested.
const bigSession = 1 << 30

func (s scene) header(width int) string {
	const roomForZeros = 100
	l := newLine(width).to("", 1).within(s.heading, s.info.Brain, max(width/4, 8))
	state := append(s.listening(), s.programState(s.state())...)
	if s.breakpoints.Pausing && !s.hold.exists() {
		state = append(state, run{s.heading, "  ‖ will hold"})
	}
	id := " · " + s.info.ID
	// Where only one fits, the usage or the hold says more than the id.
	mayGiveWay := s.used.Calls > 0 || s.hold.exists()
	if !mayGiveWay || runsWidth(state)+runsWidth(s.usageRuns())+len(id)+5 <= l.room() {
		l.put(s.dim, id)
	}
	l.fill("", " ", 3).runs(state...)

	counts := s.usageRuns()
	wakes := s.wakeRuns(s.used.Calls == 0 || width >= roomForZeros)
	if !l.canFlush(slices.Concat(counts, wakes)) {
		wakes = s.wakeRuns(false)
	}
	// The complete ones give way next, since their count alone would read as "all went well".
	for len(wakes) > 0 && !l.canFlush(slices.Concat(counts, wakes)) {
		wakes = wakes[1:]
	}
	counts = append(counts, wakes...)
	if s.counts.Shed > 0 {
		counts = append(counts, run{s.bold, "   " + plain.Number(s.counts.Shed) + " shed"})
	}
	counts = append(counts, run{s.dim, "   " + plain.Count(s.info.Events, "event")})
	counts = append(counts, run{s.dim, " · " + plain.Size(s.info.Bytes)})
	return l.flush(counts...).String()
}

// wakeRuns count the session's wakes by outcome.
func (s scene) wakeRuns(withZeros bool) (runs []run) {
	for _, count := range wakeCounts(s.info) {
		tint := s.outcome[count.outcome]
		if count.n == 0 {
			tint = s.dim
		}
		if count.n > 0 || withZeros {
			runs = append(runs, run{tint, "  " + plain.Glyph(count.outcome) + " " + plain.Number(count.n)})
		}
	}
	return runs
}

// usageRuns give what is known of the session's tokens and cost.
func (s scene) usageRuns() []run {
	var figures []string
	if s.used.Counted > 0 {
		figures = append(figures, s.used.TokensText(s.used.Total())+" tokens")
	}
	if s.used.CostUSD != nil {
		figures = append(figures, s.used.CostText())
	}
	if len(figures) == 0 {
		return nil
	}
	return []run{{s.plain, strings.Join(figures, " · ") + " "}}
}

// state says what the brain is doing.
func (s scene) state() []run {
	root := s.latestRoot
	if !exists(root) {
		return nil
	}
	say := func(o event.Outcome, word string) run { return run{s.outcome[o], plain.Glyph(o) + " " + word} }
	name := run{s.bold, title(root) + " "}
	took := run{s.plain, " " + plain.Duration(root.Duration())}
	switch {
	case s.info.Status == sessionlog.Died && !s.replay.on:
		return []run{say(event.Unfinished, "died")}
	case root.Kind == event.Load && root.Outcome == event.Complete && s.live() && s.status.Loaded:
		return []run{{s.dim, "ready"}}
	case root.Outcome == event.Running && s.status.Aborted:
		return []run{name, say(event.Interrupted, "interrupting"), took}
	case s.hold.exists():
		return []run{name, {s.heading, "‖ held " + placeAndReason(s.hold.Hold)}}
	case s.proposal.exists():
		return []run{name, {s.heading, "? waiting for you"}}
	case s.status.Paused && s.live() && root.Outcome == event.Running:
		return []run{name, {s.heading, "‖ paused"}}
	case s.status.Paused && s.live():
		return []run{name, say(root.Outcome, root.Outcome.String()), {s.heading, "  ‖ paused"}}
	}
	return []run{name, say(root.Outcome, root.Outcome.String()), took}
}

// banner is for what the user must not miss.
func (s scene) banner(width int) (lines []string) {
	warning := s.warning()
	if warning.text == "" {
		return nil
	}
	for _, part := range wrap(warning.text, width-2) {
		lines = append(lines, newLine(width).put(warning.style, " "+part).to(warning.style, width).String())
	}
	return lines[:min(len(lines), 2)]
}

func (s scene) warning() run {
	red := s.states[event.Failed].fill
	switch {
	case s.unreadable != nil:
		return run{red, "✗ " + s.unreadable.Error()}
	case s.info.Trouble != "":
		return run{red, "✗ " + s.info.Trouble}
	case s.brain.Problem != "":
		firstLine, _, _ := strings.Cut(s.brain.Problem, "\n")
		return run{red, "✗ " + firstLine}
	case exists(s.holdout):
		return run{s.states[event.Interrupted].fill, "■ " + title(s.holdout) + " has not stopped for the abort. Ctrl-C still quits."}
	case s.brain.LivesOn:
		return run{s.states[event.Interrupted].fill, "■ The program is still running after its SIGINT. Ctrl-C quits, and ends it."}
	case s.info.Loss != "":
		return run{red, "✗ This session is not whole: " + s.info.Loss + "."}
	case s.info.Status == sessionlog.Died && s.wasLive:
		return run{s.states[event.Unfinished].fill, "░ The process died. All that it recorded is here."}
	case s.finding != nil:
		return s.findingBanner()
	case s.live() && s.info.Bytes > bigSession && s.logged.Gated == event.None:
		return run{s.chip, "This session is " + plain.Size(s.info.Bytes) + ". Run with --keep 100000 to keep only recent and notable ticks."}
	default:
		return run{}
	}
}
