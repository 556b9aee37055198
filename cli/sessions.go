package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/sessionlog"
)

// folders has the functions of sessionlog that are for brainflame alone.
var folders = inside.Of(sessionlog.Options{})

type pricedSession = struct {
	sessionlog.Info
	usage.Totals
}

type sessionJSON struct {
	ID          string            `json:"id"`
	Brain       string            `json:"brain"`
	Path        string            `json:"path"`
	Status      sessionlog.Status `json:"status"`
	StartedAt   string            `json:"startedAt"`
	Bytes       int64             `json:"bytes"`
	Events      int64             `json:"events"`
	Wakes       int64             `json:"wakes"`
	Failed      int64             `json:"failed"`
	Interrupted int64             `json:"interrupted"`
	Usage       *usage.Usage      `json:"usage"`
	Label       string            `json:"label"`
	Failures    *int64            `json:"failures"`
	ForkedFrom  *payload.Lineage  `json:"forkedFrom"`
	RerunOf     *string           `json:"rerunOf"`
}

// sayUnreadable says on stderr why any file is left out of a list.
func sayUnreadable(reasons []error) {
	for _, err := range reasons {
		say("brainflame: %v", err)
	}
}

func (t *tool) sessions() *cobra.Command {
	var asJSON, onlyFailed bool
	command := &cobra.Command{Use: "sessions", Short: "List the sessions, newest first", Args: takes, RunE: func(*cobra.Command, []string) error {
		prices, err := t.prices()
		if err != nil {
			return err
		}
		sessions, unreadable, err := folders.ListPriced(t.dataDir(), prices)
		sayUnreadable(unreadable)
		if err != nil {
			return err
		}
		for _, s := range sessions {
			if s.UsageErr != nil {
				say("brainflame: the usage of session %s is unknown, as are its failures: %v", s.ID, s.UsageErr)
			}
		}
		if onlyFailed {
			sessions = slices.DeleteFunc(sessions, func(s pricedSession) bool { return s.Failures == 0 && s.Failed == 0 })
		}
		list := []sessionJSON{}
		for _, s := range sessions {
			list = append(list, sessionJSON{
				s.ID, s.Brain, s.Path, s.Status, s.Started.UTC().Format("2006-01-02T15:04:05.000Z"), s.Bytes, s.Events, s.Wakes, s.Failed, s.Interrupted, s.Usage, s.Label, failuresOf(s),
				unlessZero(inside.Of(s).ForkedFrom), unlessZero(inside.Of(s).RerunOf),
			})
		}
		if asJSON {
			return printJSON(list)
		}
		if len(sessions) == 0 && onlyFailed {
			say("No session in %s has a failed span.", t.dataDir())
			return nil
		}
		if len(sessions) == 0 {
			say("There are no sessions to list in %s. `brainflame --help` says how to record one.", t.dataDir())
			return nil
		}
		return printSessions(sessions)
	}}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.SuggestFor = []string{"ls", "list"}
	command.Flags().BoolVar(&onlyFailed, "failed", false, "list only those with a failed span anywhere, even if its wake completed")
	return command
}

// unlessZero makes JSON's null of a zero value.
func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// failuresOf is nil if they are not known.
func failuresOf(s pricedSession) *int64 {
	if s.UsageErr != nil {
		return nil
	}
	return &s.Failures
}

func failuresCell(s pricedSession) []string {
	if s.UsageErr != nil {
		return []string{"?"}
	}
	return []string{plain.Number(s.Failures)}
}

func printSessions(sessions []pricedSession) error {
	align := "lllrlrrrrl"
	rows := [][]string{{"ID", "BRAIN", "STARTED", "LENGTH", "STATUS", "WAKES", "FAILED", "INTERRUPTED", "SIZE", "FIRST MESSAGE"}}
	for _, s := range sessions {
		rows = append(rows, []string{
			s.ID, s.Brain, s.Started.Format("2006-01-02 15:04"), plain.Duration(s.Length), string(s.Status),
			plain.Number(s.Wakes), plain.Number(s.Failed), plain.Number(s.Interrupted), plain.Size(s.Bytes), fmt.Sprintf("%.40s", s.FirstMessage),
		})
	}
	addColumns := func(alignment string, headings []string, cellsOf func(pricedSession) []string) {
		beforeMessage := len(align) - 1
		align = align[:beforeMessage] + alignment + align[beforeMessage:]
		rows[0] = slices.Insert(rows[0], beforeMessage, headings...)
		for i, s := range sessions {
			rows[i+1] = slices.Insert(rows[i+1], beforeMessage, cellsOf(s)...)
		}
	}
	if slices.ContainsFunc(sessions, func(s pricedSession) bool { return s.Failures > 0 }) {
		addColumns("r", []string{"FAILURES"}, failuresCell)
	}
	if slices.ContainsFunc(sessions, func(s pricedSession) bool { return s.Usage != nil && s.Usage.Calls > 0 }) {
		addColumns("rr", []string{"TOKENS", "COST"}, func(s pricedSession) []string { return tokensAndCost(s.Usage) })
	}
	if slices.ContainsFunc(sessions, func(s pricedSession) bool { return inside.Of(s).Origin() != "" }) {
		addColumns("l", []string{"ORIGIN"}, func(s pricedSession) []string { return []string{inside.Of(s).Origin()} })
	}
	if slices.ContainsFunc(sessions, func(s pricedSession) bool { return s.Label != "" }) {
		addColumns("l", []string{"LABEL"}, func(s pricedSession) []string { return []string{fmt.Sprintf("%.40s", s.Label)} })
	}
	return printTable(align, rows)
}

func (t *tool) interrupt() *cobra.Command {
	return t.onSession("interrupt SESSION", "Abort the running wake of a session in another process, as Escape does",
		func(ctx context.Context, reader *sessionlog.Reader, info sessionlog.Info) error {
			if info.Status != sessionlog.Live {
				return fmt.Errorf("session %s is not live, so there is nothing to interrupt", info.ID)
			}
			if inside.Of(info).Addresses != "" {
				return fmt.Errorf("session %s only listens, and cannot stop a remote program", info.ID)
			}
			var status flame.Status
			err := withTrace(ctx, reader, func(trace *flame.Trace) error {
				status = trace.Status()
				return nil
			})
			if err != nil {
				return err
			}
			if !status.Awake {
				say("no wake is running in session %s", info.ID)
				return nil
			}
			if err := reader.Interrupt(status.Wake.Wake); err != nil {
				return err
			}
			say("asked wake %d of session %s to stop", status.Wake.Wake, info.ID)
			return nil
		})
}

func (t *tool) remove() *cobra.Command {
	return &cobra.Command{
		Use: "rm SESSION…", Short: "Delete sessions", Args: takes, ValidArgsFunction: t.completeSession,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			// All are found first, so that a mistake in one deletes none.
			paths := make([]string, len(args))
			for i, arg := range args {
				if paths[i], err = sessionlog.Find(t.dataDir(), arg); err != nil {
					return err
				}
			}
			slices.Sort(paths)
			for _, path := range slices.Compact(paths) {
				err = errors.Join(err, sessionlog.Remove(t.dataDir(), path))
			}
			return err
		},
	}
}

var wholeDays = regexp.MustCompile(`^(\d{1,5})d$`)

func parseAge(text string) (time.Duration, error) {
	if days := wholeDays.FindStringSubmatch(text); days != nil {
		n, err := strconv.Atoi(days[1])
		return time.Duration(n) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

func (t *tool) prune() *cobra.Command {
	var age, size string
	command := &cobra.Command{Use: "prune", Short: "Delete old sessions, but never a live or a labelled one", Args: takes, RunE: func(*cobra.Command, []string) error {
		oldest, ageErr := parseAge(age)
		limit, sizeErr := humanize.ParseBytes(size)
		switch {
		case age == "" && size == "":
			return usagef("prune needs --older-than or --max-size")
		case age != "" && (ageErr != nil || oldest < 0):
			return usagef("--older-than takes a duration such as 12h or 30d, not %q", age)
		case size != "" && sizeErr != nil:
			return usagef("--max-size takes a size such as 500MB, not %q", size)
		}
		sessions, unreadable, err := sessionlog.List(t.dataDir())
		sayUnreadable(unreadable)
		var total, freed, removed, spared int64
		for _, s := range sessions {
			total += s.Bytes
		}
		idle := func(s sessionlog.Info) time.Duration { return time.Since(s.Started.Add(s.Length)) }
		slices.SortStableFunc(sessions, func(a, b sessionlog.Info) int { return b.Started.Add(b.Length).Compare(a.Started.Add(a.Length)) })
		for _, s := range slices.Backward(sessions) {
			due := age != "" && idle(s) > oldest || size != "" && uint64(total-freed) > limit
			if !due || s.Status == sessionlog.Live {
				continue
			}
			if s.Label != "" {
				spared++
				continue
			}
			if failure := sessionlog.Remove(t.dataDir(), s.Path); failure == nil {
				removed, freed = removed+1, freed+s.Bytes
			} else if !errors.Is(failure, sessionlog.ErrLive) {
				err = errors.Join(err, failure)
			}
		}
		say("deleted %s, %s; %s left", plain.Count(removed, "session"), plain.Size(freed), plain.Size(total-freed))
		if spared > 0 {
			say("spared %s; `brainflame label SESSION \"\"` lets one go", plain.Count(spared, "labelled session"))
		}
		return err
	}}
	command.Flags().StringVar(&age, "older-than", "", "delete those whose last event is older than `DURATION`, such as 12h or 30d")
	command.Flags().StringVar(&size, "max-size", "", "delete the oldest until the rest fit in `SIZE`, such as 500MB")
	return command
}
