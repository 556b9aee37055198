package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/sessionlog"
)

type pathJSON struct {
	Path []string `json:"path"`
	Kind string   `json:"kind"`
	Name string   `json:"name"`
}

func pathOf(t *flame.Total) pathJSON { return pathJSON{t.Path(), t.Kind.String(), t.Name} }

func (p pathJSON) indented() string { return strings.Repeat("  ", len(p.Path)-1) + p.Name }

type totalJSON struct {
	pathJSON
	Count       int64   `json:"count"`
	Failed      int64   `json:"failed"`
	Interrupted int64   `json:"interrupted"`
	Unfinished  int64   `json:"unfinished"`
	TotalMs     float64 `json:"totalMs"`
	SelfMs      float64 `json:"selfMs"`
	P50Ms       float64 `json:"p50Ms"`
	P99Ms       float64 `json:"p99Ms"`
	MaxMs       float64 `json:"maxMs"`
}

func (t *tool) stats() *cobra.Command {
	var asJSON bool
	command := t.onSession("stats SESSION", "Print where a session's time went, by path, and what its model calls used", func(ctx context.Context, reader *sessionlog.Reader, _ sessionlog.Info) error {
		prices, err := t.prices()
		if err != nil {
			return err
		}
		var totals []*flame.Total
		var counts flame.Counts
		var used usage.ByModel
		err = withTrace(ctx, reader, func(trace *flame.Trace) error {
			totals, _ = trace.Totals(flame.AllWakes)
			counts = trace.Counts()
			used = inside.Of(trace).Usage(flame.AllWakes)
			return nil
		})
		if err != nil {
			return err
		}
		paths := []totalJSON{}
		rows := [][]string{{"PATH", "COUNT", "TOTAL", "SELF", "P50", "P99", "MAX", "FAILED", "INTERRUPTED", "UNFINISHED"}}
		for _, total := range totals {
			p50, p99 := total.Percentile(50), total.Percentile(99)
			paths = append(paths, totalJSON{
				pathOf(total), total.Count, total.Failed, total.Interrupted, total.Unfinished,
				milliseconds(total.Time), milliseconds(total.Self), milliseconds(p50), milliseconds(p99), milliseconds(total.Max),
			})
			rows = append(rows, []string{
				pathOf(total).indented(), plain.Number(total.Count), plain.Duration(total.Time), plain.Duration(total.Self),
				plain.Duration(p50), plain.Duration(p99), plain.Duration(total.Max),
				plain.Number(total.Failed), plain.Number(total.Interrupted), plain.Number(total.Unfinished),
			})
			if total.Overflow() {
				say("brainflame: paths past the first 10,000 are totalled as (other): keep span names stable")
			}
		}
		if asJSON {
			return printJSON(struct {
				Events int64       `json:"events"`
				Shed   int64       `json:"shed"`
				Usage  usage.Usage `json:"usage"`
				Paths  []totalJSON `json:"paths"`
			}{counts.Events, counts.Shed, prices.Apply(used), paths})
		}
		if err := printTable("lrrrrrrrrr", rows); err != nil {
			return err
		}
		if err := printUsageByModel(used, prices); err != nil {
			return err
		}
		_, err = fmt.Printf("\n%s, %s shed\n", plain.Count(counts.Events, "event"), plain.Number(counts.Shed))
		return err
	})
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

type changeJSON struct {
	pathJSON
	BeforeMs float64 `json:"beforeMs"`
	AfterMs  float64 `json:"afterMs"`
	// ChangePercent is null for a path that is new.
	ChangePercent *float64 `json:"changePercent"`
	FailedBefore  int64    `json:"failedBefore"`
	FailedAfter   int64    `json:"failedAfter"`
	Regressed     bool     `json:"regressed"`
}

// regressed passes over a path that is new or takes under a hundredth of the tick: a
// microsecond that doubles is noise, and what matters shows in its parent.
func regressed(c, tick flame.Change, limit float64) bool {
	slower := c.Before > 0 && c.Percent() > limit && c.After*100 >= tick.After
	return slower || c.FailedBefore == 0 && c.FailedAfter > 0
}

func (t *tool) diff() *cobra.Command {
	var asJSON bool
	var failOver string
	command := &cobra.Command{
		Use: "diff SESSION SESSION", Short: "Compare two sessions' times, failures and usage",
		Args: takes, ValidArgsFunction: t.completeSession,
		RunE: func(c *cobra.Command, args []string) error {
			var limit float64
			if n, _ := fmt.Sscanf(strings.TrimSuffix(failOver, "%"), "%g%s", &limit, new(string)); failOver != "" && (n != 1 || !(limit >= 0)) {
				return usagef("--fail-over takes a percentage such as 10, not %q", failOver)
			}
			before, beforeErr := sessionlog.Find(t.dataDir(), args[0])
			after, err := sessionlog.Find(t.dataDir(), args[1])
			if err = cmp.Or(beforeErr, err); err != nil {
				return err
			}
			prices, err := t.prices()
			if err != nil {
				return err
			}
			var meter rebuildMeter
			changes, err := folders.DiffWith(meter.reading(c.Context()), before, after)
			meter.end()
			if err != nil {
				return err
			}
			used, err := compareUsage(before, after, prices)
			if err != nil {
				return err
			}
			var paths []changeJSON
			var worse []string
			rows := [][]string{{"PATH, PER " + strings.ToUpper(changes[0].Kind.String()), "BEFORE", "AFTER", "CHANGE", "FAILURES", ""}}
			for _, c := range changes {
				row := changeJSON{pathOf(c.Total), milliseconds(c.Before), milliseconds(c.After), nil, c.FailedBefore, c.FailedAfter, false}
				if percent := c.Percent(); !math.IsInf(percent, 0) {
					row.ChangePercent = &percent
				}
				if row.Regressed = failOver != "" && regressed(c, changes[0], limit); row.Regressed {
					worse = append(worse, c.Name)
				}
				paths, rows = append(paths, row), append(rows, []string{
					row.indented(), plain.Duration(c.Before), plain.Duration(c.After), plain.Growth(c.Percent()),
					fmt.Sprintf("%d → %d", c.FailedBefore, c.FailedAfter), map[bool]string{true: "regressed"}[row.Regressed],
				})
			}
			if asJSON {
				err = printJSON(map[string]any{"paths": paths, "usage": used})
			} else {
				err = cmp.Or(printTable("lrrrrl", rows), used.print())
			}
			if len(worse) > 0 {
				return fmt.Errorf("%s got over %g%% slower, or began to fail: %s", plain.Count(len(worse), "path"), limit, strings.Join(worse[:min(len(worse), 8)], ", "))
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().StringVar(&failOver, "fail-over", "", "exit with 1 if a path got over `PERCENT` slower, or began to fail")
	return command
}
