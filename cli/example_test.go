package cli_test

import (
	"context"

	"github.com/brainflame/brainflame/brains"
	"github.com/brainflame/brainflame/cli"
	"github.com/brainflame/brainflame/runtime"
)

// A program's main gives its own brain the whole tool, here beside the built-in ones.
func ExampleMain() {
	echo := runtime.Brain{Name: "echo", New: func(context.Context) (runtime.Program, error) {
		return runtime.Program{Loop: func(ctx context.Context, tick *runtime.Tick) error {
			tick.Stop()
			return runtime.Say(ctx, tick.Text())
		}}, nil
	}}
	cli.Main(append(brains.All(), echo)...)
}
