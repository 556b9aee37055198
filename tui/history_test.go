package tui

import (
	"fmt"
	"math"
	"testing"

	"github.com/brainflame/brainflame/internal/testkit"
)

func TestEnterListsAComponentsHistory(t *testing.T) {
	d := driveEvents(t, testkit.Bouncing(12, 5), 120, 30)
	testkit.Holds(t, d.words(":t8\r5j"), `vel tick 8 collide {"x":8,"y":-4}`)
	testkit.Holds(t, d.words("\r"), "8 writes to tick 8",
		"vel.x ▁▂▃▄!▅▆▇ 1 to 8", "vel.y ▂▃▄▄▅▆▇▁ -4 to 3", `wake 1, tick 5 collide {"x":"NaN","y":1}`)
	testkit.Holds(t, d.words("\b"), "after tick 8")
	testkit.Holds(t, d.words("\r:t7\r"), "after tick 7")
	testkit.Holds(t, d.words("\rjj"), "written in wake 1, tick 5, phase physics, system collide")
	testkit.Holds(t, d.words("\r"), "collide · system · wake 1 · tick 5")
}

func TestALongHistoryHasItsLatestWritesAndLosesNoSpike(t *testing.T) {
	d := driveEvents(t, testkit.Bouncing(maxHistory+50, 7777), 120, 30)
	testkit.Holds(t, d.words("5j\r"), "last 10,000 writes", "!", "51 to 10050")
}

func TestEachNumberInAValueIsFound(t *testing.T) {
	got := numbersIn([]byte(`{"value":{"at":[1,{"z":-2.5}],"name":"7","far":"-Infinity"}}`))
	testkit.Equal(t, fmt.Sprint(got), "[{.at[0] 1} {.at[1].z -2.5} {.far -Inf}]")
	testkit.Equal(t, fmt.Sprint(numbersIn([]byte(`{"value":3}`))), "[{ 3}]")
	testkit.Equal(t, shortNumber(math.Copysign(0, -1)), "0")
}
