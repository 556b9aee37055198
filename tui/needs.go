package tui

import "math"

// allRows is what a pane needs that has not been read yet, or that can fill any room.
const allRows = math.MaxInt32

// needs are the rows that the panes have something for. So that the screen does not jump about,
// they only grow for as long as it shows the same view of the same wake, or follows.
type needs struct {
	view, lower int
	// silent means that the conversation is empty, and has no output beside it.
	silent bool

	shape shape
	root  int64
}

// A shape is what has to stay the same for earlier needs to count.
type shape struct {
	view          string
	weight        weight
	width, height int
	alone         region
}

// A sized answer of a reading may have less to show than it was given room for.
type sized interface{ rowsNeeded() int }

// readPanes goes from the top down, so that each pane is offered what those above have left.
func (s source) readPanes(q query) (l layout, deliveries []func()) {
	read := func(r region) int {
		place := l.boxes[r]
		switch {
		case !place.shown:
			return 0
		case q.readings[r] == nil:
			return allRows
		}
		deliver, rows := q.readings[r](s, place.width, place.height)
		deliveries = append(deliveries, deliver)
		return rows
	}

	now := needs{view: allRows, lower: allRows, silent: s.isSilent() && !s.load.HasOutput}
	now.shape = shape{q.view, s.weight, q.window.width, q.window.height, q.window.alone}
	if len(s.lineage) > 0 {
		now.root = s.lineage[0].Seq
	}
	before := q.needs
	if before.shape != now.shape || before.root != now.root && !s.following {
		before = needs{}
	}
	// What is being read in the conversation must not be pushed down as the wake goes on.
	isHeld := q.scrolledBack && s.following && before != needs{}
	settle := func(had, needed int) int {
		if isHeld && had > 0 {
			return had
		}
		return max(had, needed)
	}

	l = arrange(s.scene, q.window, now)
	now.view = settle(before.view, read(inView))
	l = arrange(s.scene, q.window, now)
	now.lower = settle(before.lower, max(read(inTree), read(inDetails)))
	l = arrange(s.scene, q.window, now)
	for r := inDetails + 1; r < regions; r++ {
		read(r)
	}
	return l, deliveries
}
