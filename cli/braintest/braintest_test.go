package braintest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/brainflame/brainflame/cli/braintest"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/engine"
)

var asker = Once(func(ctx context.Context) error {
	base, err := runtime.Base(ctx)
	if err != nil {
		return err
	}
	for e, err := range engine.Stream(ctx, engine.Request{Messages: []engine.Message{{Role: "system", Content: base}, {Role: "user", Content: "Hi"}}}) {
		if err != nil {
			return err
		}
		if e.Type == engine.Text {
			return runtime.Say(ctx, e.Content)
		}
	}
	return nil
})

// A spy is a test whose failures are kept, and fail nothing.
type spy struct {
	testing.TB
	failures string
}

func (s *spy) Errorf(format string, args ...any) { s.failures += fmt.Sprintf(format, args...) }

func TestASavedSessionPassesUntilThePromptChanges(t *testing.T) {
	dir := Files(t, map[string]string{"base.md": "Be kind.", "rude.md": "Be rude."})
	server := model.Serve(model.Says("Hello there", 0))
	kind := runtime.Options{Base: filepath.Join(dir, "base.md")}
	recording := kind
	recording.Model, recording.BaseURL = "m", server.URL+"/v1"
	record := Run(t, asker, recording)
	server.Close()
	path := filepath.Join(dir, "case.jsonl")
	Check(t, os.WriteFile(path, []byte(record.JSONLines()), 0o600))

	braintest.Rerun(t, path, asker, kind)

	watched := &spy{TB: t}
	braintest.Rerun(watched, path, asker, runtime.Options{Base: filepath.Join(dir, "rude.md")})
	Holds(t, watched.failures, "case.jsonl: wake 1 › tick 1 › engine", "its system message has changed", "- Be kind.\n+ Be rude.")
}
