package world_test

import (
	"context"
	"fmt"

	"github.com/brainflame/brainflame/runtime/world"
)

func Example() {
	ctx := context.Background() // in a brain, the context that the loop was given
	hunger, asleep := world.Component[int]("hunger"), world.Component[bool]("asleep")
	var w world.World
	hunger.Set(ctx, &w, "cat", 3)
	hunger.Set(ctx, &w, "dog", 7)
	asleep.Set(ctx, &w, "cat", true)
	for _, pet := range w.Query(world.With(hunger), world.Without(asleep)) {
		level, _ := hunger.Get(&w, pet)
		fmt.Println(pet, level)
	}
	// Output: dog 7
}
