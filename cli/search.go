package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/sessionlog"
)

type foundSession = match.Found[sessionlog.Info]

// listedHits is how many of a session's hits are printed for a person.
const listedHits = 10

type hitJSON struct {
	Session string `json:"session"`
	Seq     int64  `json:"seq"`
	Wake    int    `json:"wake"`
	Type    string `json:"type"`
	Text    string `json:"text"`
}

func (t *tool) search() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "search TEXT", Short: "Find a text in all sessions, in any letter case", Args: takes, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(c *cobra.Command, args []string) error {
			text := args[0]
			if strings.TrimSpace(text) == "" {
				return usagef("search needs a TEXT that is not empty")
			}
			// It only reads, so it can be left behind in a write that nobody takes.
			var err error
			done := make(chan struct{})
			go func() {
				defer close(done)
				if asJSON {
					err = printHitsAsJSON(t.sessionsWith(c.Context(), text, 0))
				} else {
					err = t.printHits(t.sessionsWith(c.Context(), text, listedHits+1), text)
				}
			}()
			if !awaitOutput(done) {
				return context.Cause(c.Context())
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print every hit, as JSON")
	return command
}

// sessionsWith yields the sessions that hold a text, and names on stderr those that cannot be read.
// It ends with an error if the search could not begin, or was stopped.
func (t *tool) sessionsWith(ctx context.Context, text string, mostEach int) iter.Seq2[foundSession, error] {
	return func(yield func(foundSession, error) bool) {
		for found := range folders.SearchAll(ctx, t.dataDir(), text, mostEach) {
			if found.Session.Path == "" {
				yield(found, found.Err)
				return
			}
			if found.Err != nil {
				say("brainflame: skipped session %s: %v", found.Session.ID, found.Err)
			} else if !yield(found, nil) {
				return
			}
		}
		if ctx.Err() != nil {
			yield(foundSession{}, context.Cause(ctx))
		}
	}
}

// printHitsAsJSON prints one list, a hit a line. It leaves the list open after an error, so that no program takes it for whole.
func printHitsAsJSON(sessions iter.Seq2[foundSession, error]) error {
	separator, closing := "[\n  ", "[]\n"
	for found, err := range sessions {
		if err != nil {
			return err
		}
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		for _, hit := range found.Hits {
			out.WriteString(separator)
			if err := encoder.Encode(hitJSON{found.Session.ID, hit.Seq, hit.Wake, hit.Type, hit.Text}); err != nil {
				return err
			}
			out.Truncate(out.Len() - len("\n"))
			separator, closing = ",\n  ", "\n]\n"
		}
		if _, err := os.Stdout.Write(plain.JSON(out.Bytes())); err != nil {
			return err
		}
	}
	_, err := os.Stdout.WriteString(closing)
	return err
}

func (t *tool) printHits(sessions iter.Seq2[foundSession, error], text string) error {
	var example string
	count := 0
	for found, err := range sessions {
		if err == nil {
			err = printFound(found)
		}
		if err != nil {
			return err
		}
		if count == 0 {
			example = fmt.Sprintf("brainflame open %s --at %d", found.Session.ID, found.Hits[0].Seq)
		}
		count++
	}
	if count == 0 {
		say("No session in %s holds “%s”.", t.dataDir(), plain.Line(text))
		return nil
	}
	_, err := fmt.Printf("Found in %s. `brainflame open SESSION --at SEQ` opens a hit, such as:\n  %s\n", plain.Count(count, "session"), plain.Line(example))
	return err
}

func printFound(found foundSession) error {
	s := found.Session
	heading := strings.Join([]string{s.ID, s.Brain, s.Started.Format("2006-01-02 15:04")}, "  ")
	if _, err := fmt.Println(plain.Line(heading)); err != nil {
		return err
	}
	rows := [][]string{{"", "SEQ", "WAKE", "TYPE", "TEXT"}}
	for _, hit := range found.Hits[:min(len(found.Hits), listedHits)] {
		wake := ""
		if hit.Wake > 0 {
			wake = strconv.Itoa(hit.Wake)
		}
		rows = append(rows, []string{"", strconv.FormatInt(hit.Seq, 10), wake, strings.TrimPrefix(hit.Type, "cognet:"), hit.Text})
	}
	if err := printTable("lrrll", rows); err != nil {
		return err
	}
	ending := "\n"
	if len(found.Hits) > listedHits {
		ending = "  … and more, which --json prints\n\n"
	}
	_, err := os.Stdout.WriteString(ending)
	return err
}
