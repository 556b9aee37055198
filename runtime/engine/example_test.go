package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/capsule"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/knowledge"
	"github.com/brainflame/brainflame/sessionlog"
)

// ask calls the model, runs the code that it asks for, and keeps the answer.
func ask(ctx context.Context, tick *runtime.Tick) error {
	tick.Stop()
	for e, err := range engine.Stream(ctx, engine.Request{Messages: []engine.Message{{Role: "user", Content: tick.Text()}}}) {
		if err != nil {
			return err
		}
		if fmt.Println(e.Type); e.Type != engine.TypeScript {
			continue
		}
		results, err := capsule.Run(ctx, e.Content)
		if err != nil {
			return err
		}
		if err := knowledge.Write(ctx, "answer.md", string(results[0].Value)); err != nil {
			return err
		}
	}
	fmt.Println(knowledge.Read(ctx, "answer.md"))
	return nil
}

func ExampleStream() {
	server := model.Serve(model.Runs("6 * 7")) // in place of Ollama, say
	defer server.Close()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	session, err := sessionlog.Create(dir, "asker", sessionlog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	feed := make(chan string, 1)
	feed <- "What is six times seven?"
	close(feed)
	brain := runtime.Brain{Name: "asker", New: func(context.Context) (runtime.Program, error) { return runtime.Program{Loop: ask}, nil }}
	options := runtime.Options{Feed: feed, Unattended: true, Model: "any", BaseURL: server.URL + "/v1"}
	fmt.Println(runtime.NewHost(brain, session, options).Run(context.Background()))
	// Output:
	// engine:typescript
	// engine:done
	// 42 <nil>
	// <nil>
}
