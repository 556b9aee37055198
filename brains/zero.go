package brains

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/air"
	"github.com/brainflame/brainflame/runtime/capsule"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/knowledge"
	"github.com/brainflame/brainflame/runtime/tool"
)

const defaultBase = "You are zero, an assistant in a terminal. Be brief. " +
	"To calculate, or to look at the user's files, call the run tool instead of guessing. " +
	"Read a file before you edit it, and check a change by running its tests. " +
	"The user approves each edit and command: if one is denied, do not find another way to do it."

var zero = runtime.Brain{
	Name:            "zero",
	Description:     "A coding agent: reads, edits and runs. Needs --model",
	NeedsModel:      true,
	MaxTicksPerWake: 50, // each tick is a model call, which may cost money
	New: func(ctx context.Context) (runtime.Program, error) {
		a := &agent{cursor: event.None}
		return runtime.Program{Loop: a.think, Plugins: []runtime.Plugin{{
			Boot:     func(ctx context.Context) error { return a.fold(ctx, nil) },
			Shutdown: func(ctx context.Context) error { return runtime.StoreSet(ctx, "cursor", a.cursor) },
		}}}, tool.DefineBuiltIn(ctx, "edit", "write", "shell")
	},
}

// An agent holds nothing that the log does not, so a resumed one carries on where it was.
type agent struct {
	history []event.Event
	cursor  int64
	booted  bool
}

// fold takes in the new entries. Once booted it takes messages as its wakes are given
// them, since one that is logged during a reply has to stand after that reply.
func (a *agent) fold(ctx context.Context, heard []event.Event) error {
	entries, err := runtime.Entries(ctx, a.cursor)
	for _, e := range entries {
		if a.cursor = e.Seq; e.Type != event.Stimulus || !a.booted {
			a.history = append(a.history, e)
		}
	}
	a.history, a.booted = append(a.history, heard...), true
	return err
}

func (a *agent) think(ctx context.Context, tick *runtime.Tick) error {
	err := runtime.RunPhase(ctx, "sense", func(ctx context.Context) error {
		if tick.Number > 1 {
			return a.fold(ctx, nil)
		}
		return a.fold(ctx, tick.Stimuli)
	})
	if err != nil {
		return err
	}
	messages, err := runtime.Phase(ctx, "render", a.render)
	if err != nil {
		return err
	}
	calls, err := runtime.Phase(ctx, "invoke", func(ctx context.Context) ([]engine.Call, error) { return invoke(ctx, messages) })
	if err != nil {
		return err
	}
	return runtime.RunPhase(ctx, "act", func(ctx context.Context) error {
		if len(calls) == 0 {
			tick.Stop() // only now has the model seen every result
			return nil
		}
		return act(ctx, calls)
	})
}

// act keeps the calls' order, since a command may test the edit before it. Code only reads, so
// neighbouring pieces run at once. The results are entries, which the next tick folds in.
func act(ctx context.Context, calls []engine.Call) (err error) {
	for len(calls) > 0 && err == nil && ctx.Err() == nil {
		code := leadingCode(calls)
		if len(code) > 0 {
			_, err = capsule.Run(ctx, code...)
		} else {
			_, err = tool.Call(ctx, calls[0])
		}
		calls = calls[max(len(code), 1):]
	}
	return cmp.Or(err, ctx.Err())
}

// leadingCode returns the code of the well-formed calls of run that the calls begin with.
func leadingCode(calls []engine.Call) (code []string) {
	for _, call := range calls {
		var given struct{ Code *string }
		if call.Name != "run" || json.Unmarshal([]byte(call.Arguments), &given) != nil || given.Code == nil {
			break
		}
		code = append(code, *given.Code)
	}
	return code
}

func (a *agent) render(ctx context.Context) ([]engine.Message, error) {
	base, err := runtime.Base(ctx)
	if err != nil {
		return nil, err
	}
	known, err := runtime.System(ctx, "catalogue", func(ctx context.Context) ([]knowledge.Item, error) { return knowledge.List(ctx, "", 100) })
	if err != nil {
		return nil, err
	}
	shown := air.Context{Base: cmp.Or(base, defaultBase), Scope: capsule.Scope(), History: a.history}
	if len(known) > 0 {
		shown.State = map[string]any{"knowledge": known}
	}
	return air.RenderFor(ctx, shown)
}

// invoke streams the model's words into the conversation, and returns the calls that it makes.
func invoke(ctx context.Context, messages []engine.Message) (calls []engine.Call, err error) {
	tools, err := tool.List(ctx)
	if err != nil {
		return nil, err
	}
	of := rand.Text()[:8]
	for e, err := range engine.Stream(ctx, engine.Request{Messages: messages, Tools: tools}) {
		switch e.Type {
		case engine.TextDelta:
			err = runtime.Output(ctx, event.Output, map[string]any{"content": e.Content, "chunk": map[string]any{"of": of}})
		case engine.Text:
			err = runtime.Output(ctx, event.Output, map[string]any{"content": "", "chunk": map[string]any{"of": of, "final": true}})
		case engine.Done:
			calls = e.Response.Calls
		}
		if err != nil {
			return nil, err
		}
	}
	return calls, nil
}
