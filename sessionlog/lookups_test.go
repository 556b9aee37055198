package sessionlog_test

import (
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

func TestPromptsAreReadAsTheyWereSent(t *testing.T) {
	t.Parallel()
	path := Store(t, t.TempDir(), Support{Turns: 80, Wrong: 30, Remembers: 50, Preamble: 4000}.Events)
	reader, _ := Open(t, path)
	calls := 0
	for _, e := range slices.Backward(Read(t, path).Events) {
		if e.Type != callStart {
			continue
		}
		calls++
		messages, rest, err := inside.Of(reader).Prompt(e.Seq)
		Check(t, err)
		var sent []string
		for _, message := range gjson.GetBytes(e.Extra, "messages").Array() {
			sent = append(sent, message.Raw)
		}
		Equal(t, messages, sent)
		Equal(t, gjson.Get(rest, "tools").Raw, gjson.GetBytes(e.Extra, "tools").Raw)
	}
	Equal(t, calls, 160)
}

func TestStimuliComeNewestFirst(t *testing.T) {
	t.Parallel()
	reader, trace := Open(t, Store(t, t.TempDir(), ManyWakes(5)))
	fourth, _ := inside.Of(trace).Numbered(trace.Root(), 4)
	stimuli, err := inside.Of(reader).Stimuli(event.None, fourth.Seq, 2)
	Check(t, err)
	Equal(t, len(stimuli), 2)
	Equal(t, []string{stimuli[0].Text(), stimuli[1].Text()}, []string{"question 4?", "question 3?"})
}

func TestWritesAreThoseOfOneComponent(t *testing.T) {
	t.Parallel()
	path := Store(t, t.TempDir(), Bouncing(12_000, 437))
	reader, trace := Open(t, path)
	var want []event.Event
	for _, e := range slices.Backward(Read(t, path).Events) {
		if e.Component == "vel" {
			want = append(want, e)
		}
	}
	var got []event.Event
	for from := trace.LastSeq(); from != event.None; {
		writes, next, err := inside.Of(reader).Writes("ball7", "vel", from, 1_000)
		Check(t, err)
		got = append(got, writes...)
		from = next
	}
	Equal(t, len(got), 12_000)
	Equal(t, got, want)
}

func TestDiffComparesTwoFilesByPath(t *testing.T) {
	t.Parallel()
	before := Store(t, t.TempDir(), Ticks{Count: 10, PerWake: 10}.Events)
	after := Store(t, t.TempDir(), Ticks{Count: 10, PerWake: 10, Failed: 10}.Events)
	changes, err := sessionlog.Diff(before, after)
	Check(t, err)
	tick := changes[slices.IndexFunc(changes, func(c flame.Change) bool { return c.Kind == event.Tick })]
	Equal(t, []int64{tick.FailedBefore, tick.FailedAfter}, []int64{0, 1})
}
