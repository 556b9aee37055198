package report

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// Conversation yields the messages, replies, notices and uses of tools in scope, which is a wake
// or the trace's root. They come in the order in which they began, and each is whole: a reply has
// all its chunks, and a call its result. It stops after an error.
func (s Session) Conversation(ctx context.Context, scope flame.Span) iter.Seq2[*Step, error] {
	return func(yield func(*Step, error) bool) {
		c := &conversation{Session: s, wakes: map[int]*pieces{}}
		c.noteMode(inside.Of(s.Trace).Brief(s.Trace.Status().Load))
		release := func() bool {
			for step := c.next(); step != nil; step = c.next() {
				isInScope := scope.Kind != event.Wake || step.Wake == scope.Wake
				if isInScope && !yield(step, nil) {
					return false
				}
			}
			return true
		}
		for e, err := range s.highlights(ctx, s.beforeMessagesOf(scope), scope.EndSeq) {
			if err != nil {
				yield(nil, err)
				return
			}
			c.add(e)
			if !release() {
				return
			}
		}
		c.endAll()
		release()
	}
}

// beforeMessagesOf goes back to the wake before, since a message may be sent while that runs.
func (s Session) beforeMessagesOf(scope flame.Span) int64 {
	previous, found := inside.Of(s.Trace).Numbered(s.Trace.Root(), scope.Wake-1)
	if !found {
		return event.None
	}
	return previous.Seq - 1
}

func (s Session) highlights(ctx context.Context, after, last int64) iter.Seq2[event.Event, error] {
	const page = 256
	return func(yield func(event.Event, error) bool) {
		for {
			events, err := inside.Of(s.Reader).FirstHighlights(after, last+1, page)
			if err := cmp.Or(context.Cause(ctx), err); err != nil {
				yield(event.Event{}, err)
				return
			}
			for _, e := range events {
				if !yield(e, nil) {
					return
				}
				after = e.Seq
			}
			if len(events) < page {
				return
			}
		}
	}
}

// A conversation turns highlights into steps.
type conversation struct {
	Session
	// queue holds each step until it is whole, and so are all before it.
	queue []*draft
	// waiting has the messages that no wake has taken.
	waiting []*draft
	wakes   map[int]*pieces
	// running is the start of the wake that is open, or nil.
	running      *event.Event
	isContinuous bool
}

// A draft is a step that later events may add to.
type draft struct {
	Step
	isWhole bool
	chunks  strings.Builder
}

// pieces are the steps of one wake that are still being added to.
type pieces struct {
	replies payload.Joiner[draft]
	calls   map[string]*draft
}

// next returns nil unless the oldest step is whole.
func (c *conversation) next() *Step {
	for len(c.queue) > 0 && c.queue[0].isWhole {
		d := c.queue[0]
		c.queue[0] = nil
		c.queue = c.queue[1:]
		if d.Kind == Reply {
			d.Text = d.chunks.String()
		}
		if d.Kind != Reply || d.Text != "" {
			return &d.Step
		}
	}
	return nil
}

func (c *conversation) add(e event.Event) {
	kind, outcome := e.Span()
	switch {
	case kind == event.Load && outcome == event.Running:
		c.endAll() // a resumed session carries none of it on
		c.noteMode(e)
	case kind == event.Wake && outcome == event.Running:
		c.running = &e
		c.handOverMessages()
	case kind == event.Wake:
		c.running = nil
		c.endWake(e.Wake)
	case kind != event.NoSpan:
	case e.Type == event.Action || e.Type == event.ActionTool:
		c.addCall(e)
	case e.Type == event.ActionResult:
		c.addResult(e)
	case strings.HasPrefix(e.Type, "cognet:stimulus:"):
		c.addMessage(e)
	case strings.HasPrefix(e.Type, "cognet:output:"):
		c.addChunk(e)
	case e.Type == payload.ForkType || e.Type == payload.RerunType:
		c.endAll() // no wake of this session takes a message that it has inherited
		c.begin(&draft{isWhole: true}, Notice, e).Text = originOf(e)
	default:
		c.begin(&draft{isWhole: true}, Notice, e).Text = textOf(e)
	}
}

func originOf(e event.Event) string {
	from := payload.LineageOf(e)
	if e.Type == payload.RerunType {
		return payload.Provenance{RerunOf: from.Session}.Origin()
	}
	return payload.Provenance{ForkedFrom: from}.Origin()
}

// textOf falls back on the payload, for another runtime's entry that is not text.
func textOf(e event.Event) string {
	if strings.HasSuffix(e.Type, ":text") {
		return e.Text()
	}
	return cmp.Or(e.Text(), string(e.Extra))
}

func (c *conversation) noteMode(load event.Event) {
	c.isContinuous = payload.LoadOf(load).Mode == payload.Continuous
}

func (c *conversation) begin(d *draft, kind Kind, e event.Event) *draft {
	d.Step = Step{Kind: kind, Seq: e.Seq, Parent: e.Ref, Wake: e.Wake}
	c.queue = append(c.queue, d)
	return d
}

func (c *conversation) piecesOf(wake int) *pieces {
	if c.wakes[wake] == nil {
		c.wakes[wake] = &pieces{calls: map[string]*draft{}}
	}
	return c.wakes[wake]
}

// addMessage leaves it to the next wake, unless the brain takes messages at each tick.
func (c *conversation) addMessage(e event.Event) {
	d := c.begin(&draft{isWhole: e.Wake != 0}, Message, e)
	d.Text = textOf(e)
	if d.isWhole {
		return
	}
	c.waiting = append(c.waiting, d)
	if c.isContinuous && c.running != nil {
		c.handOverMessages()
	}
}

func (c *conversation) handOverMessages() {
	for _, d := range c.waiting {
		d.Wake = c.running.Wake
		d.Parent = c.running.Seq
		d.isWhole = true
	}
	c.waiting = nil
}

func (c *conversation) addChunk(e event.Event) {
	entry := payload.EntryOf(e)
	d, begins := c.piecesOf(e.Wake).replies.Add(entry.Chunk)
	if begins {
		c.begin(d, Reply, e)
	}
	if e.Type != event.Output {
		entry.Text = textOf(e)
	}
	d.chunks.WriteString(entry.Text)
	d.isWhole = entry.Chunk == nil || entry.Chunk.Final
}

func (c *conversation) addCall(e event.Event) {
	entry := payload.EntryOf(e)
	d := c.begin(&draft{}, ToolUse, e)
	d.Tool = &Tool{Name: entry.Name, Arguments: string(entry.Arguments), Language: "json"}
	if e.Type == event.Action {
		d.Tool = &Tool{Name: payload.RunTool.Name, Arguments: entry.Text, Language: "typescript"}
	}
	calls := c.piecesOf(e.Wake).calls
	if calls[entry.ID] != nil {
		c.leaveUnanswered(entry.ID, calls[entry.ID])
	}
	calls[entry.ID] = d
}

func (c *conversation) addResult(e event.Event) {
	entry := payload.EntryOf(e)
	calls := c.piecesOf(e.Wake).calls
	d := calls[entry.For]
	delete(calls, entry.For)
	if d == nil { // it has outlived its wake, or its call is not in the log
		d = c.begin(&draft{}, ToolUse, e)
		d.Tool = &Tool{Name: "result of " + entry.For}
	}
	d.isWhole = true
	tool := d.Tool
	tool.Result = entry.Text
	tool.State = stateOf(entry.Error.Outcome())
	span, _ := c.Trace.Span(e.Ref)
	if span.Kind == event.Tool || span.Kind == event.Capsule {
		tool.Span = span
		tool.State = stateOf(span.Outcome)
	}
	if entry.Error == nil {
		return
	}
	tool.Error = entry.Error.Message
	if entry.Error.Kind == payload.Denied {
		tool.State = denied
	}
}

// leaveUnanswered looks for the call's span, which starts soon after it.
func (c *conversation) leaveUnanswered(id string, d *draft) {
	const nearby = 64
	d.isWhole = true
	d.Tool.State = stateOf(event.Unfinished)
	parent, found := c.Trace.Span(d.Parent)
	if !found {
		return
	}
	for _, span := range c.Trace.Children(parent, d.Seq, false, nearby) {
		runsCall := span.Kind == event.Tool || span.Kind == event.Capsule
		if runsCall && gjson.GetBytes(inside.Of(c.Trace).Brief(span.Seq).Extra, "id").Str == id {
			d.Tool.Span = span
			d.Tool.State = stateOf(span.Outcome)
			return
		}
	}
}

// endWake takes what the wake has left open as it is.
func (c *conversation) endWake(wake int) {
	open := c.piecesOf(wake)
	for d := range open.replies.Unfinished() {
		d.isWhole = true
	}
	for id, d := range open.calls {
		c.leaveUnanswered(id, d)
	}
	delete(c.wakes, wake)
}

func (c *conversation) endAll() {
	for wake := range c.wakes {
		c.endWake(wake)
	}
	for _, d := range c.waiting {
		d.isWhole = true
	}
	c.waiting = nil
	c.running = nil
}
