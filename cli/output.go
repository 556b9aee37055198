package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/brainflame/brainflame/internal/plain"
)

func printJSON(value any) error {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := os.Stdout.Write(plain.JSON([]byte(out.String())))
	return err
}

// printTable aligns each column by its letter in align: l for left, r for right.
func printTable(align string, rows [][]string) error {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i := range row {
			row[i] = plain.Line(row[i])
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			if padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)); align[i] == 'r' {
				row[i] = padding + cell
			} else {
				row[i] = cell + padding
			}
		}
		out.WriteString(strings.TrimRight(strings.Join(row, "  "), " ") + "\n")
	}
	_, err := os.Stdout.WriteString(out.String())
	return err
}

func milliseconds(d time.Duration) float64 { return float64(d) / 1e6 }

// A progress shows how far long work has come, if stderr is a terminal.
type progress struct {
	what  string
	next  time.Time
	shown bool
}

func newProgress(what string) *progress {
	if !isTerminal(os.Stderr) {
		return &progress{}
	}
	return &progress{what: what, next: time.Now().Add(500 * time.Millisecond)}
}

// report gives a share of the work, or with no known whole, a count of bytes.
func (p *progress) report(done, whole int64) {
	if p.what == "" || time.Now().Before(p.next) {
		return
	}
	figure := plain.Size(done)
	if whole > 0 {
		figure = fmt.Sprintf("%d%%", min(100*done/whole, 100))
	}
	p.next, p.shown = time.Now().Add(100*time.Millisecond), true
	_, _ = fmt.Fprint(os.Stderr, "\r"+ansi.EraseLineRight+p.what+" "+figure)
}

func (p *progress) end() {
	if p.shown {
		_, _ = fmt.Fprint(os.Stderr, "\r"+ansi.EraseLineRight)
	}
}
