package runtime_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

var shouter = runtime.Brain{
	Name: "shouter",
	New: func(context.Context) (runtime.Program, error) {
		return runtime.Program{Loop: func(ctx context.Context, tick *runtime.Tick) error {
			tick.Stop()
			loud, err := runtime.Phase(ctx, "think", func(context.Context) (string, error) {
				return strings.ToUpper(tick.Text()), nil
			})
			if err != nil {
				return err
			}
			return runtime.Say(ctx, loud)
		}}, nil
	},
}

// A program embeds a brain, gives it one message, and reads the record back.
func Example() {
	dir, err := os.MkdirTemp("", "example") // sessionlog.DefaultDir() is where the brainflame command looks
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	session, err := sessionlog.Create(dir, shouter.Name, sessionlog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	feed := make(chan string, 1)
	feed <- "hello"
	close(feed)
	failure := runtime.NewHost(shouter, session, runtime.Options{Feed: feed, Unattended: true}).Run(context.Background())
	fmt.Println(failure, session.Close())

	reader, err := sessionlog.Open(session.Path())
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()
	for e, err := range reader.Events(event.None) {
		if err == nil && e.Wake == 1 {
			fmt.Println(strings.TrimSpace(e.Type + " " + e.Phase + e.Text()))
		}
	}
	// Output:
	// <nil> <nil>
	// kernel:run:start
	// cognet:tick:start
	// cognet:phase:start think
	// cognet:phase:complete think
	// cognet:output:text HELLO
	// cognet:tick:complete
	// kernel:run:complete
}
