package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	. "github.com/brainflame/brainflame/internal/testkit"
)

// BenchmarkReport exports an agent's session, each of whose prompts holds the whole conversation.
// The baseline is `events`, which is the other way to get those prompts out.
func BenchmarkReport(b *testing.B) {
	for _, turns := range []int{100, 1000} {
		u := newUser(b)
		path := Store(b, u.data(), Support{Turns: turns}.Events)
		for _, way := range []struct {
			name string
			args []string
		}{
			{"events", []string{"events", path}},
			{"markdown", []string{"export", path, "--format", "markdown"}},
			{"html", []string{"export", path, "--format", "html"}},
		} {
			b.Run(fmt.Sprintf("%s/turns=%d", way.name, turns), func(b *testing.B) {
				timeCommand(b, u, way.args...)
				b.ReportMetric(megabytesPrinted(b, u, way.args...), "MB-written")
			})
		}
		b.Run(fmt.Sprintf("chromium/turns=%d", turns), func(b *testing.B) {
			browser := newBrowser(b)
			page := filepath.Join(u.dir, "page.html")
			u.run(0, "export", path, "--format", "html", "-o", page)
			for b.Loop() {
				browser.do(chromedp.Navigate("file://" + page))
				browser.settle()
			}
		})
	}
}

func megabytesPrinted(b *testing.B, u *user, args ...string) float64 {
	file, err := os.Create(filepath.Join(u.dir, "printed"))
	Check(b, err)
	defer file.Close()
	command := u.command(args...)
	command.Stdout = file
	Check(b, command.Run())
	stat, err := file.Stat()
	Check(b, err)
	return float64(stat.Size()) / 1e6
}
