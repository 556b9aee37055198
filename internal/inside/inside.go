// Package inside lets a public type have a part that only this module can reach.
//
// The UI and the commands need more of a trace or a reader than other programs do, and an exported
// name must work in every later release. So such a type embeds a [Part] under an unexported name,
// and [Of] gives what that holds, with its own type and methods:
//
//	inside.Of(trace).Usage(wake)
//
// Moving those packages here, behind public twins, was rejected: each released method would
// stand twice. Variables that they set on starting would lose their types.
package inside

// A Part holds a value for [Of]. Its zero value holds T's.
type Part[T any] struct{ value T }

// Hide returns a part that holds value.
func Hide[T any](value T) Part[T] { return Part[T]{value} }

func (p Part[T]) get() T { return p.value }

func (p *Part[T]) address() *T { return &p.value }

// Of returns the part of a value that embeds one.
func Of[T any](whole interface{ get() T }) T { return whole.get() }

// Edit is [Of] for changing the part.
func Edit[T any](whole interface{ address() *T }) *T { return whole.address() }
