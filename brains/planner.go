package brains

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/brainflame/brainflame/runtime"
)

const (
	defaultCities        = 400
	minCities, maxCities = 4, 5000
	// The planner thinks for so long per city: ten seconds by default.
	thinkPerCity = 25 * time.Millisecond
	candidates   = 3
)

var planner = runtime.Brain{
	Name:        "planner",
	Description: "Shortens a route, round by round. Try: 200 cities",
	New: func(context.Context) (runtime.Program, error) {
		p := &routePlanner{best: map[int][]int{}}
		return runtime.Program{
			Loop:    p.round,
			Plugins: []runtime.Plugin{{Boot: p.recall, Shutdown: p.remember}},
		}, nil
	},
}

type routePlanner struct {
	best map[int][]int // the shortest route found, by number of cities

	// The rest belongs to the current wake.
	atlas    atlas
	current  []int
	began    time.Time
	reported float64
}

func (p *routePlanner) recall(ctx context.Context) error {
	_, err := runtime.StoreGet(ctx, "best", &p.best)
	runtime.Logf(ctx, "routes recalled: %d", len(p.best))
	return err
}

func (p *routePlanner) remember(ctx context.Context) error {
	return runtime.StoreSet(ctx, "best", p.best)
}

var firstNumber = regexp.MustCompile(`\d[\d,]*`)

func (p *routePlanner) round(ctx context.Context, tick *runtime.Tick) error {
	if tick.Number == 1 {
		n := defaultCities
		if digits := firstNumber.FindString(tick.Text()); digits != "" {
			n, _ = strconv.Atoi(strings.ReplaceAll(digits, ",", "")) // too large a number comes back as the largest
		}
		if n < minCities || n > maxCities {
			tick.Stop()
			return runtime.Say(ctx, fmt.Sprintf("I plan for %d to %s cities.", minCities, humanize.Comma(maxCities)))
		}
		if err := runtime.RunPhase(ctx, "sense", func(ctx context.Context) error { return p.survey(ctx, n) }); err != nil {
			return err
		}
	}

	n := len(p.current)
	progress := float64(time.Since(p.began)) / float64(min(time.Duration(n)*thinkPerCity, time.Minute))
	err := runtime.RunPhase(ctx, "think", func(ctx context.Context) error { return p.think(ctx, progress) })
	if err == nil {
		err = runtime.RunPhase(ctx, "polish", p.polish)
	}
	if ctx.Err() != nil {
		// An aborted wake may still speak. Returning the error is what marks the tick interrupted.
		return cmp.Or(runtime.Say(ctx, "Stopped. I am keeping my best route: "+kilometres(p.atlas.length(p.best[n]))+"."), err)
	}
	if err != nil {
		return err
	}
	return runtime.RunPhase(ctx, "act", func(ctx context.Context) error {
		length := p.atlas.length(p.best[n])
		runtime.Logf(ctx, "best route %s", kilometres(length))
		if progress >= 1 {
			tick.Stop()
			return runtime.Say(ctx, fmt.Sprintf("Done: %s through %d cities, after %d rounds.", kilometres(length), n, tick.Number))
		}
		if length > 0.995*p.reported {
			return nil
		}
		p.reported = length
		return runtime.Say(ctx, kilometres(length)+" so far")
	})
}

func (p *routePlanner) survey(ctx context.Context, n int) error {
	p.atlas, p.began = newAtlas(n), time.Now()
	from := "my best route so far"
	if len(p.best[n]) != n {
		p.best[n], from = firstRoute(n), "a route in no order"
	}
	p.current, p.reported = p.best[n], p.atlas.length(p.best[n])
	return runtime.Say(ctx, fmt.Sprintf("%d cities. Starting from %s: %s.", n, from, kilometres(p.reported)))
}

// think lets several candidates wander from the current route at once, and goes on from the shortest.
func (p *routePlanner) think(ctx context.Context, progress float64) error {
	routes := make([][]int, candidates)
	group, ctx := errgroup.WithContext(ctx)
	for i := range routes {
		group.Go(func() (err error) {
			routes[i], err = runtime.System(ctx, "score-candidates", func(ctx context.Context) ([]int, error) {
				return p.atlas.anneal(ctx, p.current, progress, i+2)
			})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	p.current = slices.MinFunc(routes, func(a, b []int) int { return cmp.Compare(p.atlas.length(a), p.atlas.length(b)) })
	return nil
}

// polish tidies a copy of the current route, and keeps it if it is the best yet.
func (p *routePlanner) polish(ctx context.Context) error {
	route := slices.Clone(p.current)
	err := runtime.RunSystem(ctx, "uncross", func(ctx context.Context) error { return p.atlas.uncross(ctx, route) })
	if err == nil {
		err = runtime.RunSystem(ctx, "relocate", func(ctx context.Context) error { return p.atlas.relocate(ctx, route) })
	}
	if p.atlas.length(route) < p.atlas.length(p.best[len(route)]) {
		p.best[len(route)] = route // even half polished, it is a route
	}
	return err
}

func kilometres(length float64) string { return humanize.Comma(int64(length)) + " km" }
