package report

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

// The limits keep a file small enough to open. Usage and totals are exact past them too.
const (
	// mostBytes is for the entries, and again for the model calls.
	mostBytes    = 16 << 20
	mostWakes    = 10_000
	mostFailures = 200
)

// A Report is what the exports tell of a session, or of one wake.
type Report struct {
	Session
	// Scope is the wake, or the trace's root.
	Scope flame.Span
	Turns []*Turn
	Calls []*Call
	// Failures has the first of FailureCount.
	Failures     []*Failure
	FailureCount int64
	Usage        usage.Usage
	Models       []ModelUsage
	// Notes are sentences on what the report lacks.
	Notes []string

	steps []*Step
	// cutSeq is where a limit has ended the conversation, or math.MaxInt64.
	cutSeq int64
}

// A ModelUsage is what the calls to one model have used.
type ModelUsage struct {
	Name string
	usage.Usage
}

// Read makes the report of a wake, or with 0 of the whole session.
func Read(ctx context.Context, s Session, wake int) (*Report, error) {
	r := &Report{Session: s, Scope: s.Trace.Root(), cutSeq: math.MaxInt64}
	if wake != 0 {
		span, found := inside.Of(s.Trace).Numbered(r.Scope, wake)
		if !found {
			return nil, fmt.Errorf("session %s has no wake %d: it has %s", s.Info.ID, wake, plain.Count(s.Info.Wakes, "wake"))
		}
		r.Scope = span
	}
	r.readWakes()
	if err := r.readEntries(ctx); err != nil {
		return nil, err
	}
	r.readCalls(ctx)
	r.readFailures(ctx)
	r.readUsage()
	r.arrange()
	r.noteWhatIsMissing()
	return r, context.Cause(ctx)
}

// IsOneWake is false for a whole session.
func (r *Report) IsOneWake() bool { return r.Scope.Kind == event.Wake }

// wakeOrAll is the scope as the trace takes it.
func (r *Report) wakeOrAll() int {
	if r.IsOneWake() {
		return r.Scope.Wake
	}
	return flame.AllWakes
}

// holds is needed beside the scope's seqs, since the wakes of an imported log may overlap.
func (r *Report) holds(span flame.Span) bool { return !r.IsOneWake() || span.Wake == r.Scope.Wake }

// roots yields the wake, or all of the session's wakes, loads and unloads.
func (r *Report) roots() iter.Seq[flame.Span] {
	if r.IsOneWake() {
		return slices.Values([]flame.Span{r.Scope})
	}
	return r.Children(r.Scope)
}

func (r *Report) readWakes() {
	for span := range r.roots() {
		if span.Kind != event.Wake {
			continue
		}
		if len(r.Turns) == mostWakes {
			r.cutSeq = span.Seq
			return
		}
		r.Turns = append(r.Turns, &Turn{Span: span, Ending: r.endingOf(span)})
	}
}

// admit adds a step, unless it lies past the cut or there is no room left for it.
func (r *Report) admit(step *Step, room *int) bool {
	*room -= step.size()
	if *room < 0 {
		r.cutSeq = min(r.cutSeq, step.Seq)
	}
	if step.Seq >= r.cutSeq {
		return false
	}
	r.steps = append(r.steps, step)
	return true
}

func (r *Report) readEntries(ctx context.Context) error {
	room := mostBytes
	for step, err := range r.Conversation(ctx, r.Scope) {
		if err != nil || !r.admit(step, &room) {
			return err
		}
	}
	return nil
}

func (r *Report) readCalls(ctx context.Context) {
	room := mostBytes
	number := inside.Of(r.Trace).CallsBefore(max(r.Scope.Seq, 0))
	for after := r.Scope.Seq; ctx.Err() == nil; {
		span, found := inside.Of(r.Trace).NextCall(after, false)
		if !found || span.Seq > r.Scope.EndSeq {
			return
		}
		after = span.Seq
		number++
		if !r.holds(span) {
			continue
		}
		call := r.call(span, number)
		if !r.admit(&Step{Kind: ModelCall, Seq: span.Seq, Parent: span.Parent, Wake: span.Wake, Call: call}, &room) {
			return
		}
		r.Calls = append(r.Calls, call)
	}
}

func (r *Report) readFailures(ctx context.Context) {
	isShown := map[int64]bool{}
	for _, step := range r.steps {
		isShown[step.spanSeq()] = true
	}
	for after := r.Scope.Seq; ctx.Err() == nil; {
		span, found := r.Trace.NextOrigin(event.Failed, after, false)
		if !found || span.EndSeq > r.Scope.EndSeq {
			return
		}
		if len(r.Failures) == mostFailures {
			more, _ := r.Trace.Trouble(span.EndSeq, r.Scope.EndSeq)
			r.FailureCount += more
			return
		}
		after = span.EndSeq
		if !r.holds(span) {
			continue
		}
		failure := r.failure(span)
		r.Failures = append(r.Failures, failure)
		r.FailureCount++
		if !isShown[span.Seq] {
			r.steps = append(r.steps, &Step{Kind: Thrown, Seq: span.EndSeq, Parent: span.Parent, Wake: span.Wake, Failure: failure})
		}
	}
}

func (r *Report) readUsage() {
	used := inside.Of(r.Trace).Usage(r.wakeOrAll())
	r.Usage = r.Prices.Apply(used)
	for _, model := range slices.Sorted(maps.Keys(used)) {
		r.Models = append(r.Models, ModelUsage{cmp.Or(model, "(unknown)"), r.Prices.Apply(usage.ByModel{model: used[model]})})
	}
	byWake := inside.Of(r.Trace).UsageByWake()
	for _, turn := range r.Turns {
		turn.Usage = r.Prices.Apply(byWake[turn.Span.Wake])
	}
}

// arrange gives each step to its turn, and drops what lies past the cut.
func (r *Report) arrange() {
	r.Turns = slices.DeleteFunc(r.Turns, func(turn *Turn) bool { return turn.Span.Seq >= r.cutSeq })
	wakes := r.Turns
	byNumber := map[int]*Turn{}
	for _, turn := range wakes {
		byNumber[turn.Span.Wake] = turn
	}
	for _, failure := range r.Failures {
		if byNumber[failure.Span.Wake] != nil {
			byNumber[failure.Span.Wake].Failures++
		}
	}

	// between goes by how many wakes have begun.
	between := map[int]*Turn{}
	slices.SortFunc(r.steps, func(a, b *Step) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, step := range r.steps {
		turn := byNumber[step.Wake]
		isWakeCut := turn == nil && step.Wake != 0 && r.isCut()
		if step.Seq >= r.cutSeq || isWakeCut {
			continue
		}
		if turn == nil {
			begun, _ := slices.BinarySearchFunc(wakes, step.Seq, func(t *Turn, seq int64) int { return cmp.Compare(t.Span.Seq, seq) })
			if between[begun] == nil {
				between[begun] = &Turn{Span: flame.Span{Seq: step.Seq}}
			}
			turn = between[begun]
		}
		turn.Steps = append(turn.Steps, step)
	}
	r.Turns = slices.AppendSeq(wakes, maps.Values(between))
	slices.SortFunc(r.Turns, func(a, b *Turn) int { return cmp.Compare(a.Span.Seq, b.Span.Seq) })
}

func (r *Report) isCut() bool { return r.cutSeq != math.MaxInt64 }

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// advice says how to see what a limit has left out.
func (r *Report) advice() string {
	if r.IsOneWake() || r.Info.Wakes == 1 {
		return "To see all of it, use brainflame open."
	}
	return "Export one wake with --wake N."
}

func (r *Report) noteWhatIsMissing() {
	if r.isCut() {
		r.note("The conversation is too long for one file, and only its beginning is here. %s", r.advice())
	}
	if r.FailureCount > int64(len(r.Failures)) {
		r.note("Only the first %d of %s are listed. %s", len(r.Failures), plain.Count(r.FailureCount, "failure"), r.advice())
	}
	if r.Trace.Extent().Gated > r.Scope.Seq {
		r.note("The run's --keep has removed old ticks. They still count in usage.")
	}
	shed := r.Trace.Counts().Shed
	if shed > 0 {
		r.note("The session has lost %s, to shedding or damage.", plain.Count(shed, "event"))
	}
	for _, problem := range []string{r.Info.Trouble, r.Info.Loss} {
		if problem != "" {
			r.note("The session is not whole: %s.", problem)
		}
	}
}

// stepsBySpan has the turns' steps that have a span, by its seq.
func (r *Report) stepsBySpan() map[int64]*Step {
	steps := map[int64]*Step{}
	for _, turn := range r.Turns {
		for _, step := range turn.Steps {
			steps[step.spanSeq()] = step
		}
	}
	delete(steps, event.None)
	return steps
}
