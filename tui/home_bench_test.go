package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/sessionlog"
)

// BenchmarkHome is on 3,000 agent sessions of 20 turns, at 200×60.
func BenchmarkHome(b *testing.B) {
	dir := b.TempDir()
	content, err := os.ReadFile(testkit.Store(b, dir, testkit.Support{Turns: 20, Broken: 4}.Events))
	testkit.Check(b, err)
	for i := 1; i < 3000; i++ {
		testkit.Check(b, os.WriteFile(filepath.Join(dir, "sessions", fmt.Sprint(i, ".db")), content, 0o600))
	}
	b.Run("baseline-list", func(b *testing.B) {
		for b.Loop() {
			_, _, err := sessionlog.List(dir)
			testkit.Check(b, err)
		}
	})
	for name, text := range map[string]string{"first-row": "3,000 sessions", "first-cost": "$0."} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				timeHomeUntil(b, dir, text)
			}
		})
	}
	d := startDriver(b, Config{Launcher: twoBrains{dir}}, termenv.TrueColor, 200, 60)
	b.Run("baseline-key", func(b *testing.B) {
		d.press("\t")
		for b.Loop() {
			d.Update(keyOf('j'))
			d.View()
		}
	})
	b.Run("key-while-searching", func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			d.press("\x1b/")
			d.typeAhead("has shipped\r")
			for d.busy() {
				results := <-d.results
				began := time.Now()
				d.Update(results)
				d.View()
				d.Update(keyOf('j'))
				d.View()
				times = append(times, time.Since(began))
			}
		}
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, "ms/median-key")
		b.ReportMetric(times[len(times)-1].Seconds()*1000, "ms/slowest-key")
	})
}

// timeHomeUntil starts the UI, and times it until its frame holds a text.
func timeHomeUntil(b *testing.B, dir, text string) {
	d := driver{results: make(chan tea.Msg, 16)} // room for what comes after the text
	d.app, d.stop = newApp(Config{Launcher: twoBrains{dir}}, themeFor(termenv.TrueColor), func(msg tea.Msg) { d.results <- msg })
	d.Init()
	d.Update(tea.WindowSizeMsg{Width: 200, Height: 60})
	d.await(text)
	b.StopTimer()
	d.stop()
	b.StartTimer()
}
