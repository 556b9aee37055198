package export

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheFirstVacancyIsTheOneThatASearchFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var tree vacancies
	var freeSince []int64
	for range 3000 {
		ns := random.Int64N(100)
		want := slices.IndexFunc(freeSince, func(since int64) bool { return since <= ns })
		got, found := tree.first(ns)
		if !found {
			got = -1
		}
		if got != want {
			t.Fatalf("the first track free since %d is %d, not %d, among %v", ns, want, got, freeSince)
		}
		track := random.IntN(len(freeSince) + 1)
		if track == len(freeSince) {
			freeSince = append(freeSince, 0)
		}
		freeSince[track] = random.Int64N(100)
		if random.IntN(2) == 0 {
			freeSince[track] = occupied
		}
		tree.set(track, freeSince[track])
	}
}
