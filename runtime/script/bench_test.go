package script_test

import (
	"context"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/script"
	"github.com/brainflame/brainflame/sessionlog"
)

func BenchmarkPhase(b *testing.B) {
	b.Run("go", func(b *testing.B) {
		Bursts(b, 20_000, Once(func(ctx context.Context) error {
			for range 20_000 {
				_ = runtime.RunPhase(ctx, "p", func(context.Context) error { return nil })
			}
			return nil
		}))
	})
	b.Run("typescript", func(b *testing.B) {
		Bursts(b, 20_000, body(b, `for (let i = 0; i < 20_000; i++) await phase("p", async () => {})`))
	})
}

// BenchmarkLoad takes a brain from nothing to loaded and unloaded again. For TypeScript that includes compiling.
func BenchmarkLoad(b *testing.B) {
	for name, find := range map[string]func() (runtime.Brain, error){
		"go":         func() (runtime.Brain, error) { return Once(nil), nil },
		"typescript": func() (runtime.Brain, error) { return script.Compile("../../brains/zero-ts") },
	} {
		b.Run(name, func(b *testing.B) {
			log, err := sessionlog.Create(b.TempDir(), name, sessionlog.Options{})
			Check(b, err)
			defer log.Close()
			none := make(chan string)
			close(none)
			for b.Loop() {
				brain, err := find()
				Check(b, err)
				Check(b, runtime.NewHost(brain, log, runtime.Options{Feed: none, Unattended: true}).Run(b.Context()))
			}
		})
	}
}
