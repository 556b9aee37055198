package sessionlog

import "slices"

// A call would cost a few bytes for each message if it listed them all. So the list is split into
// groups, which are parts too, and the list of groups likewise. Where a group ends depends only on
// the last few ids, so lists that overlap have the same groups, wherever each begins and ends.
//
// Runs of consecutive ids were rejected. They break at each message that was said before, at each
// that a sliding window rewrites, and wherever two conversations take turns.

const (
	minGroup = 2
	maxGroup = 16
	// groupBits makes a group end after one id in 2^groupBits.
	groupBits = 2
)

// shorten returns a list that means the same as ids. Its length grows with the logarithm of theirs.
func shorten(ids []int64, putGroup func(members []int64) (int64, error)) ([]int64, error) {
	ends := groupEnds(ids)
	if len(ends) < 2 {
		return ids, nil
	}
	// What lies before the first end and after the last is likely to differ in the next call.
	head := ids[:ends[0]]
	tail := ids[ends[len(ends)-1]:]
	groups := make([]int64, len(ends)-1)
	for i := range groups {
		id, err := putGroup(ids[ends[i]:ends[i+1]])
		if err != nil {
			return nil, err
		}
		groups[i] = id
	}
	middle, err := shorten(groups, putGroup)
	return slices.Concat(head, middle, tail), err
}

// groupEnds returns the place after each group.
func groupEnds(ids []int64) []int {
	const scatter = 0x9e3779b97f4a7c15
	var ends []int
	var lastFour uint64 // 16 bits of each
	start := 0
	for i, id := range ids {
		lastFour = lastFour<<16 | uint64(id)*scatter>>48
		size := i + 1 - start
		isEnd := lastFour*scatter>>(64-groupBits) == 0
		if isEnd && size >= minGroup || size == maxGroup {
			start = i + 1
			ends = append(ends, start)
		}
	}
	return ends
}
