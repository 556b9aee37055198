package script

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestTimersFireByDueTimeAndThenAsTheyWereSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	now := time.Now()
	var queue timerQueue
	var want []*timer
	for _, id := range random.Perm(500) {
		added := &timer{id: int64(id), due: now.Add(time.Duration(random.IntN(20)))}
		queue.add(added)
		want = append(want, added)
	}
	for range 300 {
		id := random.Int64N(600) // some twice, and some that were never set
		queue.remove(id)
		want = slices.DeleteFunc(want, func(other *timer) bool { return other.id == id })
	}
	slices.SortStableFunc(want, func(a, b *timer) int { return cmp.Compare(a.due.Sub(now), b.due.Sub(now)) })
	for i, expected := range want {
		if queue.next() != expected {
			t.Fatalf("timer %d did not fire in place %d", expected.id, i)
		}
		queue.remove(expected.id)
	}
	if queue.next() != nil {
		t.Errorf("timer %d was cleared, and would still fire", queue.next().id)
	}
}
