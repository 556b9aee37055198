package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

// BenchmarkRerun reruns a chat whose replies have 90 streamed words. The baseline is the run that
// recorded it, against a server on loopback that never waits.
func BenchmarkRerun(b *testing.B) {
	for _, language := range []string{"Go", "TypeScript"} {
		for _, turns := range []int{100, 1000} {
			b.Run(fmt.Sprintf("%s/turns=%d", language, turns), func(b *testing.B) {
				u := newUser(b)
				brain := "zero"
				if language == "TypeScript" {
					brain = "./shop"
					u.out("init", "--agent", brain)
				}
				server := u.serve(model.Says(strings.Repeat("word ", 90), 0))
				var messages strings.Builder
				for turn := range turns {
					fmt.Fprintf(&messages, "This is message %04d, which has about fifty bytes.\n", turn)
				}
				began := time.Now()
				Equal(b, u.start(messages.String(), "run", brain).status(), 0)
				recording := time.Since(began)
				server.Close()
				recorded := u.origins()[0].ID
				for b.Loop() {
					u.out("rerun", recorded)
				}
				b.ReportMetric(recording.Seconds(), "baseline-s")
			})
		}
	}
}
