// Package air turns what a brain knows into the messages for a model call.
package air

import (
	"context"

	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/internal/render"
)

// A Context is what a model is to be shown. Every part is optional.
type Context struct {
	// Base is the standing instructions, and Scope the declarations from capsule.Scope.
	Base  string `json:"base"`
	Scope string `json:"scope"`
	// State is any value with a JSON form.
	State any `json:"state"`
	// History is a session's entries, in order.
	History []event.Event `json:"history"`
	// Budget is about how many bytes of the history to show. Zero means 48,000, or for
	// [RenderFor] the user's choice.
	Budget int `json:"budget"`
}

// Render returns a system message, if there is anything for one, and then as much of
// the history as fits the budget, newest first, with the user's latest message always in.
//
// Whatever happened in the session, the conversation is one that servers accept: it
// begins with the user, and every call is followed by its result.
func Render(c Context) ([]engine.Message, error) {
	return RenderFor(context.Background(), c)
}

// RenderFor is [Render] for the brain that was given ctx. The budget is the user's, or less
// once the model has refused that much, and a warning says how much is left out.
func RenderFor(ctx context.Context, c Context) ([]engine.Message, error) {
	return render.Messages(ctx, render.Input{Base: c.Base, Scope: c.Scope, State: c.State, History: render.Events(c.History), Budget: c.Budget})
}
