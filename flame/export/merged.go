package export

import (
	"bufio"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// A share is the spans of one path that had one outcome.
type share struct {
	outcome event.Outcome
	count   int64
	self    time.Duration
}

// sharesOf counts the spans that are still running as complete.
func sharesOf(t *flame.Total) (shares []share) {
	in := t.SelfIn
	for _, s := range []share{
		{event.Complete, t.Count - t.Failed - t.Interrupted - t.Unfinished, t.Self - in.Failed - in.Interrupted - in.Unfinished},
		{event.Failed, t.Failed, in.Failed}, {event.Interrupted, t.Interrupted, in.Interrupted}, {event.Unfinished, t.Unfinished, in.Unfinished},
	} {
		if s.count > 0 {
			shares = append(shares, s)
		}
	}
	return shares
}

// folded writes self time in nanoseconds. The format has no escapes, so a semicolon
// in a name becomes its wide twin.
func folded(out *bufio.Writer, s Session) error {
	for _, total := range s.Totals {
		names := total.Path()
		for i, name := range names {
			names[i] = strings.ReplaceAll(plain.Line(name), ";", "；")
		}
		for _, share := range sharesOf(total) {
			stack := strings.Join(names, ";")
			if share.outcome != event.Complete {
				stack += ";[" + share.outcome.String() + "]"
			}
			put(out, "%s %d\n", stack, int64(share.self))
		}
	}
	return nil
}

// pprof writes a sample per path and outcome, whose flat time is the self time.
func pprof(out *bufio.Writer, s Session) error {
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "spans", Unit: "count"}, {Type: "wall", Unit: "nanoseconds"}},
		Mapping:    []*profile.Mapping{{ID: 1, File: plain.Line(s.Brain), HasFunctions: true}},
		TimeNanos:  s.Started.UnixNano(),
	}
	locations := map[string]*profile.Location{}
	for _, total := range s.Totals {
		var stack []*profile.Location
		for t := total; t != nil; t = t.Parent {
			if locations[t.Name] == nil {
				// Without a SystemName, pprof does not take the name for C++ and cut its brackets off.
				function := &profile.Function{ID: uint64(len(p.Function) + 1), Name: plain.Line(t.Name)}
				locations[t.Name] = &profile.Location{ID: function.ID, Mapping: p.Mapping[0], Line: []profile.Line{{Function: function}}}
				p.Function, p.Location = append(p.Function, function), append(p.Location, locations[t.Name])
			}
			stack = append(stack, locations[t.Name])
		}
		for _, share := range sharesOf(total) {
			p.Sample = append(p.Sample, &profile.Sample{
				Location: stack, Value: []int64{share.count, int64(share.self)}, Label: map[string][]string{"outcome": {share.outcome.String()}},
			})
		}
	}
	return p.Write(out)
}
