package testkit

import (
	"testing"
	"time"

	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
)

// Converse sends a message, and waits until its wake is committed. It returns how long the wake took.
func (r *Rig) Converse(text string) time.Duration {
	info, err := r.Reader.Info()
	Check(r.t, err)
	Check(r.t, r.Send(r.t.Context(), text))
	for before := info.Complete; info.Complete == before; {
		info, err = r.Reader.Wait(r.t.Context(), info)
		Check(r.t, err)
	}
	latest, err := r.Reader.Highlights(event.None, info.Events, 1)
	Check(r.t, err)
	return latest[0].Duration
}

// NothingShed voids a benchmark whose events were not all kept.
func (r *Rig) NothingShed() {
	trace, err := r.Reader.Trace()
	Check(r.t, err)
	if shed := trace.Counts().Shed; shed > 0 {
		r.t.Fatalf("void: %d events were shed", shed)
	}
}

// Bursts reports what a span costs a brain whose wakes each have that many. The log
// catches up between wakes, and that time is not counted.
func Bursts(b *testing.B, spans int, brain runtime.Brain) {
	rig := Start(b, brain, runtime.Options{})
	var awake time.Duration
	for b.Loop() {
		awake += rig.Converse("go")
	}
	rig.NothingShed()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(awake)/float64(b.N*spans), "ns/span")
}
