package world_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/world"
)

func TestAQueryGivesWhatAskingEachEntityWould(t *testing.T) {
	ctx := t.Context()
	random := rand.New(rand.NewPCG(1, 2))
	components := []world.Component[int]{"a", "b", "c"}
	var w world.World
	var oldestFirst []string
	has := func(name string, c world.Component[int]) bool {
		_, ok := c.Get(&w, name)
		return ok
	}
	for step := 0; step < 2000 && !t.Failed(); step++ {
		name := fmt.Sprint("entity-", random.IntN(8))
		component := components[random.IntN(len(components))]
		switch random.IntN(4) {
		case 0:
			w.Remove(ctx, name)
			oldestFirst = slices.DeleteFunc(oldestFirst, func(other string) bool { return other == name })
		case 1:
			component.Remove(ctx, &w, name)
		default:
			component.Set(ctx, &w, name, step)
			if !slices.Contains(oldestFirst, name) {
				oldestFirst = append(oldestFirst, name)
			}
		}
		var want []string
		for _, name := range oldestFirst {
			if has(name, components[0]) && has(name, components[1]) && !has(name, components[2]) {
				want = append(want, name)
			}
		}
		Equal(t, w.Query(world.With(components[0]), world.With(components[1]), world.Without(components[2])), want)
		Equal(t, w.Query(), oldestFirst)
	}
}

func TestAWriteTellsThoseWhoWatchedWhenItWasMade(t *testing.T) {
	hunger := world.Component[int]("hunger")
	var w world.World
	var told []string
	watch := func(name string, then func()) func() {
		return hunger.Watch(&w, func(_ context.Context, _ string, value int, _ bool) {
			told = append(told, fmt.Sprint(name, value))
			then()
		})
	}
	var stopSecond func()
	stopFirst := watch("first", func() { stopSecond() })
	stopSecond = watch("second", func() {})
	watch("third", func() {})
	hunger.Set(t.Context(), &w, "cat", 1)
	hunger.Set(t.Context(), &w, "cat", 2)
	stopFirst()
	hunger.Set(t.Context(), &w, "cat", 3)
	watch("fourth", func() {})
	hunger.Set(t.Context(), &w, "cat", 4)
	Equal(t, told, []string{"first1", "second1", "third1", "first2", "third2", "third3", "third4", "fourth4"})
}
