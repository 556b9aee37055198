package tui

// A region is a place that can have the focus, in the order of Tab.
type region uint8

const (
	inInput region = iota
	inView
	inTree
	inDetails
	inConversation
	inStrip
	inApproval
	regions
)

// sideBySide is the width that the tree and the details need together.
const sideBySide = 64

// A window is what decides a session's layout, besides its scene.
type window struct {
	width, height int
	focus         region
	withTree      bool
	// inputRows is what the input would like, or 0 if there is none.
	inputRows int
}

// A box is a rectangle of the screen. A pane's title lies above its box.
type box struct {
	shown               bool
	x, y, width, height int
}

// A layout is where everything goes. A small window drops panes.
type layout struct {
	window
	banner   []string
	withTabs bool
	boxes    [regions]box
}

func arrange(s scene, w window) layout {
	l := layout{window: w, withTabs: w.height >= 8}
	if w.height >= 6 {
		l.banner = s.banner(w.width)
	}
	y := 1 + len(l.banner)
	place := func(r region, height int) {
		l.boxes[r] = box{shown: true, y: y, width: w.width, height: height}
		y += height
	}
	placeTitled := func(r region, height int) {
		y++
		place(r, height-1)
	}

	if w.height >= 14 {
		place(inStrip, 1)
	}
	if l.withTabs {
		y++
	}
	rows := w.height - y - 1
	asking := approvalRows(s.proposal, rows)
	rows -= asking
	typing := 0
	if w.height >= 4 && asking == 0 {
		typing = min(w.inputRows, max(rows/3, 1))
	}
	rows -= typing
	view, lower, talk := w.share(max(rows, 0), s.continuous())
	place(inView, view)
	switch {
	case lower == 0:
	case w.withTree && w.width >= sideBySide:
		placeTitled(inTree, lower)
		l.splitTree(min(w.width*9/20, 72))
	case w.withTree && w.focus != inDetails:
		placeTitled(inTree, lower)
	default:
		placeTitled(inDetails, lower)
	}
	if talk > 0 {
		placeTitled(inConversation, talk)
	}
	if typing > 0 {
		place(inInput, typing)
	}
	if asking > 0 {
		place(inApproval, asking)
	}
	return l
}

// approvalRows is what a proposal takes of so many rows: all that it needs, up to three quarters.
// Without room for a line of it, it takes none.
func approvalRows(p proposal, rows int) int {
	const least = approvalFrame + 1
	if !p.exists() || rows < least {
		return 0
	}
	return max(min(len(p.lines)+approvalFrame, rows*3/4), least)
}

// splitTree gives the details what lies to the right of a dividing line.
func (l *layout) splitTree(at int) {
	tree := &l.boxes[inTree]
	l.boxes[inDetails] = box{shown: true, x: at + 1, y: tree.y, width: tree.width - at - 1, height: tree.height}
	tree.width = at
}

// share divides rows among the view, the tree and details, and the conversation.
// The last two include their titles, and are dropped before they get too small to use.
func (w window) share(rows int, continuous bool) (view, lower, talk int) {
	usualTalk := min(max(rows*3/11, 3), 14)
	switch {
	case rows < 8:
	case w.focus == inConversation:
		talk = rows * 3 / 5
	case continuous || !w.withTree:
		talk = min(usualTalk, 3+rows/16)
	default:
		talk = usualTalk
	}
	rest := rows - talk
	switch {
	case rest < 11:
		view = rest
	case w.focus == inDetails:
		view = min(rest/2, 7)
	case w.withTree:
		view = min(max(rest*2/5, 7), 12)
	default:
		view = rest - min(max(rest/3, 5), 14)
	}
	return view, rest - view, talk
}

// regionAt returns the region at a cell, and the cell's place in it. Outside all it returns regions.
func (l *layout) regionAt(x, y int) (r region, insideX, insideY int) {
	for r, b := range l.boxes {
		if x >= b.x && x < b.x+b.width && y >= b.y && y < b.y+b.height {
			return region(r), x - b.x, y - b.y
		}
	}
	return regions, 0, 0
}
