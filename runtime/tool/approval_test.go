package tool_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/steer"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/tool"
	"github.com/brainflame/brainflame/sessionlog"
)

var attended = Attended(runtime.Options{})

// refunding makes that many refunds at once in each wake, and counts those that act.
func refunding(n int, acted *atomic.Int32) *caller {
	refund := tool.Tool[order]{Name: "refund", Ask: true, Run: func(context.Context, order) (any, error) {
		acted.Add(1)
		return "done", nil
	}}
	return calling([]tool.Tool[order]{refund}, slices.Repeat([]engine.Call{call("refund", `{"order":"7"}`)}, n)...)
}

func totalNamed(t *testing.T, trace *flame.Trace, name string) *flame.Total {
	totals, _ := trace.Totals(flame.AllWakes)
	return totals[slices.IndexFunc(totals, func(total *flame.Total) bool { return total.Name == name })]
}

func TestEachAnswerAndNoAnswer(t *testing.T) {
	for _, c := range []struct {
		name    string
		options runtime.Options
		verdict steer.Verdict
		result  string
		// approval is the payload of its end.
		approval string
	}{
		{"yes", attended, steer.Yes, `ok "done"`, `{"answer":"yes"}`},
		{"no", attended, steer.No, "denied: the user did not allow this", `{"answer":"no"}`},
		{"nobody", runtime.Options{}, "", "denied: this needs a person", `{"answer":"no","unattended":true}`},
		{"another allowed", runtime.Options{Allow: "refun,refund_*"}, "", "denied: ", `{"answer":"no","unattended":true}`},
		{"allowed", runtime.Options{Allow: "edit, re*"}, "", `ok "done"`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var acted atomic.Int32
			brain := refunding(1, &acted)
			rig := Start(t, brain.Brain, c.options, "go")
			if c.verdict != "" {
				asked := rig.AwaitApproval(1)
				Equal(t, string(asked.Extra), `{"tool":"refund","arguments":{"order":"7"}}`)
				Equal(t, acted.Load(), 0)
				Check(t, rig.Do(steer.Answer{Approval: asked.Seq, Verdict: c.verdict}))
			}
			record := rig.Wait()
			Check(t, record.Err)
			Holds(t, brain.results[0], c.result)
			Equal(t, acted.Load() == 1, c.result == `ok "done"`)
			approval := ""
			for _, e := range record.Find("approval:complete") {
				approval = string(e.Extra)
			}
			Equal(t, approval, c.approval)
			_, trace := Open(t, record.Path)
			Equal(t, trace.Counts().Failures+trace.Counts().Interruptions, 0)
		})
	}
}

func TestAlwaysLastsThroughAReloadAndNotAResume(t *testing.T) {
	var acted atomic.Int32
	brain := refunding(3, &acted)
	rig := Start(t, brain.Brain, attended)
	Check(t, rig.Send(t.Context(), "go"))
	Check(t, rig.Do(steer.Answer{Approval: rig.AwaitApproval(3).Seq, Verdict: steer.Always}))
	rig.Await("run:complete", 1)
	rig.Unload()
	record := StartOn(t, rig.Log, brain.Brain, runtime.Options{}, "again").Wait()
	Equal(t, acted.Load(), 6)
	Equal(t, len(record.Find("approval:start")), 3)

	log, err := sessionlog.Resume(t.TempDir(), record.Path, sessionlog.Options{})
	Check(t, err)
	StartOn(t, log, brain.Brain, runtime.Options{}, "and again").Wait()
	Equal(t, acted.Load(), 6)
}

func TestAnAbortEndsAnApprovalAndALateAnswerDoesNothing(t *testing.T) {
	var acted atomic.Int32
	rig := Start(t, refunding(1, &acted).Brain, attended, "one", "two")
	first := rig.AwaitApproval(1)
	rig.Interrupt()
	second := rig.AwaitApproval(2)
	Check(t, rig.Do(steer.Answer{Approval: first.Seq, Verdict: steer.Always}))
	Check(t, rig.Do(steer.Answer{Approval: second.Seq, Verdict: steer.No}))
	record := rig.Wait()
	Holds(t, string(record.Find("action:result")[0].Extra), "interrupted before it acted")
	Equal(t, record.Lines("approval:i", "approval:c", "tool:i", "tool:c"),
		[]string{"approval:interrupted", "tool:interrupted", "approval:complete", "tool:complete TOOL_DENIED"})
	Equal(t, acted.Load(), 0)
}

func TestAViewerIsAskedUntilItHasGone(t *testing.T) {
	var acted atomic.Int32
	brain := refunding(1, &acted)
	rig := Start(t, brain.Brain, runtime.Options{})
	viewer, _ := Open(t, rig.Log.Path())
	Check(t, inside.Of(viewer).Do(steer.Watching{}))
	Eventually(t, "the viewer", rig.Log.Journal().Audience().IsWatching)
	Check(t, rig.Send(t.Context(), "one"))
	Check(t, inside.Of(viewer).Do(steer.Answer{Approval: rig.AwaitApproval(1).Seq, Verdict: steer.Yes}))
	rig.Await("run:complete", 1)
	Check(t, rig.Send(t.Context(), "two"))
	rig.Await("run:complete", 2)
	Equal(t, acted.Load(), 1)
	Holds(t, rig.Stop().Lines("log:warning"), "--allow refund")
}

func TestWaitingForAPersonIsNeitherSlowNorLate(t *testing.T) {
	const timeout = 300 * time.Millisecond
	working := make(chan bool)
	brain := calling([]tool.Tool[order]{
		{Name: "refund", Ask: true, Timeout: timeout, Run: echo},
		{Name: "find", Run: func(context.Context, order) (any, error) { return <-working, nil }},
	}, call("refund", `{"order":"7"}`), call("find", `{"order":"7"}`))
	rig := Start(t, brain.Brain, attended, "go")
	asked := rig.AwaitApproval(1)
	close(working)
	rig.Await("tool:complete", 1)
	time.Sleep(2 * timeout)
	Check(t, rig.Do(steer.Answer{Approval: asked.Seq, Verdict: steer.Yes}))
	record := rig.Wait()
	Equal(t, brain.results[0], `ok {"order":"7"}`)

	_, trace := Open(t, record.Path)
	waited := func(end event.Event, name string) time.Duration {
		return end.Duration - totalNamed(t, trace, name).Time
	}
	approval := totalNamed(t, trace, "approval").Time
	byTool := waited(record.Find("tool:complete")[1], "refund")
	byTick := waited(record.Find("tick:complete")[0], "tick")
	if byTick < 2*timeout || byTick >= byTool || byTool > approval {
		t.Errorf("of an approval of %v, the tool's total leaves out %v and the tick's %v: the tick worked for a part of it", approval, byTool, byTick)
	}
}

func TestAnEditIsRefusedIfItsFileChangesWhileItIsShown(t *testing.T) {
	dir := Files(t, map[string]string{"a.txt": "one\ntwo\n"})
	brain := calling(nil, call("edit", `{"path":"a.txt","old":"two","new":"three"}`))
	rig := Start(t, brain.Brain, Attended(runtime.Options{Workspace: dir}), "one", "two")
	asked := rig.AwaitApproval(1)
	Holds(t, string(asked.Extra), `-two\n+three\n`)
	Check(t, os.WriteFile(filepath.Join(dir, "a.txt"), []byte("zero\ntwo\n"), 0o644))
	Check(t, rig.Do(steer.Answer{Approval: asked.Seq, Verdict: steer.Yes}))
	Check(t, rig.Do(steer.Answer{Approval: rig.AwaitApproval(2).Seq, Verdict: steer.Yes}))
	Equal(t, rig.Wait().Lines("tool:f", "tool:c"), []string{"tool:failed TOOL_EXCEPTION", "tool:complete"})
	text, err := os.ReadFile(filepath.Join(dir, "a.txt"))
	Check(t, err)
	Equal(t, string(text), "zero\nthree\n")
}

func TestACommandHasNoKeyAndATimeLimit(t *testing.T) {
	t.Setenv("INNOCENT", "sk-the-api-key")
	brain := calling(nil, call("shell", `{"command":"echo \"[$INNOCENT]\"; exit 3"}`), call("shell", `{"command":"echo begun; sleep 600","timeout":1}`))
	record := Run(t, brain.Brain, runtime.Options{Allow: "shell", APIKey: "sk-the-api-key", Workspace: t.TempDir()})
	Equal(t, brain.results, []string{`ok {"output":"[]\n","status":3}`, "timeout: the tool was stopped at its time limit of 1s"})
	var shown []string
	for _, e := range record.Find("action:result") {
		shown = append(shown, e.Text())
	}
	slices.Sort(shown)
	Equal(t, shown, []string{"[]\n[exit status 3]", "begun\n"})
}
