package brains

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// An atlas is the planner's cities, on a square of mapSize kilometres. A route is
// an order of their indices, and returns to where it began.
type atlas []struct{ x, y float64 }

const mapSize = 1000

// newAtlas gives the same cities for the same n, so that a stored route stays good.
func newAtlas(n int) atlas {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	cities := make(atlas, n)
	for i := range cities {
		cities[i].x, cities[i].y = mapSize*random.Float64(), mapSize*random.Float64()
	}
	return cities
}

func firstRoute(n int) []int {
	route := make([]int, n)
	for i := range route {
		route[i] = i
	}
	return route
}

func (a atlas) distance(i, j int) float64 {
	dx, dy := a[i].x-a[j].x, a[i].y-a[j].y
	return math.Sqrt(dx*dx + dy*dy)
}

func (a atlas) length(route []int) (sum float64) {
	for i, city := range route {
		sum += a.distance(city, route[(i+1)%len(route)])
	}
	return sum
}

// gain is how much shorter the route gets if route[i+1..j] is reversed.
func (a atlas) gain(route []int, i, j int) float64 {
	p, q, r, s := route[i], route[i+1], route[j], route[(j+1)%len(route)]
	return a.distance(p, q) + a.distance(r, s) - a.distance(p, r) - a.distance(q, s)
}

// anneal tries random reversals on a copy of the route. It accepts some that make
// it longer, and fewer as progress goes from 0 to 1.
func (a atlas) anneal(ctx context.Context, from []int, progress float64, effort int) ([]int, error) {
	route, n := slices.Clone(from), len(from)
	heat := mapSize / math.Sqrt(float64(n)) * math.Pow(0.02, min(progress, 1))
	random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	for try := range effort * min(n, 400) * 10_000 {
		if try%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		i, j := random.IntN(n), random.IntN(n)
		if i, j = min(i, j), max(i, j); j-i < 2 {
			continue
		}
		if gain := a.gain(route, i, j); gain > 0 || gain > -10*heat && random.Float64() < math.Exp(gain/heat) {
			slices.Reverse(route[i+1 : j+1])
		}
	}
	return route, nil
}

// worthwhile is the least gain that is not rounding error.
const worthwhile = 1e-6

// uncross makes every reversal that helps, until none does.
func (a atlas) uncross(ctx context.Context, route []int) error {
	for improved := true; improved; {
		improved = false
		for i := range len(route) - 2 {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			for j := i + 2; j < len(route); j++ {
				if a.gain(route, i, j) > worthwhile {
					slices.Reverse(route[i+1 : j+1])
					improved = true
				}
			}
		}
	}
	return nil
}

// relocate moves single cities to wherever they are less of a detour, until none is.
func (a atlas) relocate(ctx context.Context, route []int) error {
	n := len(route)
	detour := func(from, city, to int) float64 {
		return a.distance(from, city) + a.distance(city, to) - a.distance(from, to)
	}
	for improved := true; improved; {
		improved = false
		for i := range n {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			city := route[i]
			now := detour(route[(i+n-1)%n], city, route[(i+1)%n])
			for j := range n {
				if next := route[(j+1)%n]; j != i && next != city && detour(route[j], city, next) < now-worthwhile {
					rest := slices.Delete(route, i, i+1)
					copy(route, slices.Insert(rest, slices.Index(rest, next), city))
					improved = true
					break
				}
			}
		}
	}
	return nil
}
