package export

import "math"

// occupied is the time since which a track has been free, if it is not.
const occupied = math.MaxInt64

// vacancies finds the first track that has been free since a given time, without a look at each.
//
// It is a binary tree in a slice. Node 1 is the root, and node n has the children 2n and 2n+1.
// The second half are the leaves, a track each. A node holds the earliest time of those under it.
type vacancies []int64

// set notes since when a track has been free.
func (v *vacancies) set(track int, since int64) {
	for track >= len(*v)/2 {
		*v = v.doubled()
	}
	tree := *v
	node := len(tree)/2 + track
	tree[node] = since
	for node /= 2; node > 0; node /= 2 {
		tree[node] = min(tree[2*node], tree[2*node+1])
	}
}

func (v vacancies) doubled() vacancies {
	leaves := max(len(v), 1)
	tree := make(vacancies, 2*leaves)
	for node := range tree {
		tree[node] = occupied
	}
	copy(tree[leaves:], v[len(v)/2:])
	for node := leaves - 1; node > 0; node-- {
		tree[node] = min(tree[2*node], tree[2*node+1])
	}
	return tree
}

// first returns the lowest track that has been free since ns or earlier.
func (v vacancies) first(ns int64) (track int, found bool) {
	ns = min(ns, occupied-1)
	if len(v) == 0 || v[1] > ns {
		return 0, false
	}
	node := 1
	for node < len(v)/2 {
		node *= 2
		if v[node] > ns {
			node++
		}
	}
	return node - len(v)/2, true
}
