package brains

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/brainflame/brainflame/runtime"
)

var faulty = runtime.Brain{
	Name:        "faulty",
	Description: "Goes wrong on request. Try: fail, panic, hang, die or help",
	New: func(context.Context) (runtime.Program, error) {
		return runtime.Program{Loop: misbehave}, nil
	},
}

// deafFor is how long the deaf mishap ignores an abort.
const deafFor = 20 * time.Second

var mishaps = []struct {
	word, about, system string
	happen              func(context.Context) error
}{
	{"fail", "a system returns an error", "parse-price", parsePrice},
	{"caught", "a system fails, and its phase recovers", "parse-price", parsePrice},
	{"panic", "a system panics", "count-words", func(context.Context) error {
		var counts map[string]int
		counts["oops"]++ //nolint:staticcheck // the mishap
		return nil
	}},
	{"hang", "a system waits until you press Escape", "wait-for-ever", func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}},
	{"deaf", "a system ignores Escape for 20 seconds", "not-listening", func(ctx context.Context) error {
		<-ctx.Done()
		time.Sleep(deafFor)
		return ctx.Err()
	}},
	{"forge", "a system tries to write the kernel's record", "forge-record", func(ctx context.Context) error {
		return runtime.Emit(ctx, "kernel:run:complete", nil)
	}},
	{"die", "the process is killed inside a system", "doomed", func(context.Context) error {
		if err := syscall.Kill(os.Getpid(), syscall.SIGKILL); err != nil {
			return err
		}
		select {} // the signal is on its way
	}},
}

func misbehave(ctx context.Context, tick *runtime.Tick) error {
	tick.Stop()
	word := strings.ToLower(strings.TrimSpace(tick.Text()))
	menu := []string{"Pick a mishap:"}
	for _, mishap := range mishaps {
		if mishap.word != word {
			menu = append(menu, fmt.Sprintf("%-7s %s", mishap.word, mishap.about))
			continue
		}
		if err := runtime.RunPhase(ctx, "prepare", digest); err != nil {
			return err
		}
		return runtime.RunPhase(ctx, "attempt", func(ctx context.Context) error {
			err := runtime.RunSystem(ctx, mishap.system, func(ctx context.Context) error {
				_ = digest(ctx)
				return mishap.happen(ctx)
			})
			if word != "caught" {
				return err
			}
			return runtime.RunSystem(ctx, "fall-back", func(ctx context.Context) error {
				_ = digest(ctx)
				return runtime.Say(ctx, fmt.Sprintf("Caught it and carried on: %v", err))
			})
		})
	}
	return runtime.Say(ctx, strings.Join(menu, "\n"))
}

func parsePrice(context.Context) error {
	_, err := strconv.ParseFloat("twelve", 64)
	return fmt.Errorf("read the price of item 7: %w", err)
}

// digest is a little honest work, so that the mishap has a trace around it.
func digest(ctx context.Context) error {
	sum := sha256.Sum256(make([]byte, 4<<20))
	runtime.Logf(ctx, "digest of 4 MiB: %x", sum[:4])
	return nil
}
