package tui

import "github.com/brainflame/brainflame/runtime/event"

// A region is a place that can have the focus, in the order of Tab.
type region uint8

const (
	inInput region = iota
	inView
	inTree
	inDetails
	inConversation
	inOutput
	inStrip
	inReader
	inApproval
	regions
)

// sideBySide is the width that the tree and the details need together.
const sideBySide = 64

// A window is what decides a session's layout, besides its scene and what its panes need.
type window struct {
	width, height int
	focus         region
	withTree      bool
	// withTotals means that the details are those of a total, which are short.
	withTotals bool
	// inputRows is what the input would like, or 0 if there is none.
	inputRows int
	// alone is the pane that has the whole screen, or inInput for none.
	alone region
}

// A box is a rectangle of the screen. A pane's title lies above its box.
type box struct {
	shown               bool
	x, y, width, height int
}

// A layout is where everything goes. A small window drops panes.
type layout struct {
	window
	needs    needs
	banner   []string
	withTabs bool
	boxes    [regions]box
	// bottom is the first row that no box has yet.
	bottom int
}

func arrange(s scene, w window, n needs) layout {
	l := layout{window: w, needs: n, withTabs: w.height >= 8 && w.alone <= inView}
	if w.height >= 6 {
		l.banner = s.banner(w.width)
	}
	l.bottom = len(l.banner)
	if w.alone != inReader { // which has a header of its own
		l.bottom++
	}
	if w.height >= 14 && w.alone == inInput && s.unit() == event.Tick {
		l.place(inStrip, 1)
	}
	if l.withTabs {
		l.bottom++
	}
	rows := w.height - l.bottom - 1
	asking := approvalRows(s.proposal, rows)
	if w.alone == inApproval && asking > 0 {
		asking = rows
	}
	rows -= asking
	typing := 0
	if w.height >= 4 && asking == 0 && !s.refusesLines() && (w.alone == inInput || w.alone == inConversation || w.alone == inOutput) {
		typing = min(w.inputRows, max(rows/3, 1))
	}
	rows = max(rows-typing, 0)

	switch w.alone {
	case inInput:
		l.placeAll(rows, s.continuous())
		if s.load.HasOutput {
			l.placeOutput()
		}
	case inTree, inDetails, inConversation, inOutput:
		l.placeTitled(w.alone, rows)
	case inReader:
		l.place(inReader, rows)
	default:
		l.place(inView, rows)
	}
	if typing > 0 {
		l.place(inInput, typing)
	}
	if asking > 0 {
		l.place(inApproval, asking)
	}
	return l
}

func (l *layout) place(r region, height int) {
	l.boxes[r] = box{shown: true, y: l.bottom, width: l.width, height: height}
	l.bottom += height
}

func (l *layout) placeTitled(r region, height int) {
	if height > 0 {
		l.bottom++
		l.place(r, height-1)
	}
}

func (l *layout) placeAll(rows int, continuous bool) {
	view, lower, talk := l.share(rows, continuous)
	l.place(inView, view)
	switch {
	case lower == 0:
	case l.withTree && l.width >= sideBySide:
		l.placeTitled(inTree, lower)
		l.split(inTree, inDetails)
	case l.withTree && l.focus != inDetails:
		l.placeTitled(inTree, lower)
	default:
		l.placeTitled(inDetails, lower)
	}
	l.placeTitled(inConversation, talk)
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

// split gives one pane what lies to the right of a dividing line in another.
func (l *layout) split(left, right region) {
	at := min(l.width*9/20, 72)
	whole := &l.boxes[left]
	l.boxes[right] = box{shown: true, x: at + 1, y: whole.y, width: whole.width - at - 1, height: whole.height}
	whole.width = at
}

// placeOutput puts it beside the conversation. On a narrow screen it takes that pane's place, until that has the focus.
func (l *layout) placeOutput() {
	switch {
	case !l.boxes[inConversation].shown:
	case l.width >= sideBySide:
		l.split(inConversation, inOutput)
	case l.focus != inConversation:
		l.boxes[inOutput] = l.boxes[inConversation]
		l.boxes[inConversation] = box{}
	}
}

// share divides rows among the view, the tree and details, and the conversation. The first two
// take no more than they need. The last two include their titles.
func (l *layout) share(rows int, continuous bool) (view, lower, talk int) {
	const leastLower, mostLower = 4, 22
	if rows < 8 {
		return rows, 0, 0
	}
	rest := rows - l.leastTalk(rows, continuous)
	view = min(l.mostView(rest), l.needs.view)
	lower = rest - view
	switch {
	case lower < leastLower && l.needs.silent:
		return rest, 0, rows - rest
	case lower < leastLower:
		lower = 0
	case l.needs.silent:
	case l.focus == inDetails || continuous && l.withTree:
		lower = min(lower, l.needs.lower+1)
	case l.withTree:
		lower = min(lower, l.needs.lower+1, (rows-view+1)/2, mostLower)
	default:
		lower = min(lower, l.ownDetailsRows(rest))
	}
	return view, lower, rows - view - lower
}

func (l *layout) ownDetailsRows(rest int) int {
	most := 14
	if l.withTotals {
		most = 7
	}
	return min(max(rest/3, 5), most)
}

func (l *layout) leastTalk(rows int, continuous bool) int {
	usual := min(max(rows*3/11, 3), 14)
	switch {
	case l.needs.silent:
		return 1
	case l.focus == inConversation || l.focus == inOutput:
		return rows * 3 / 5
	case continuous || !l.withTree:
		return min(usual, 3+rows/16)
	default:
		return usual
	}
}

func (l *layout) mostView(rest int) int {
	switch {
	case rest < 11:
		return rest
	case l.focus == inDetails:
		return min(rest/2, 7)
	case l.withTree:
		return min(max(rest*2/5, 7), 18)
	default:
		return rest - l.ownDetailsRows(rest)
	}
}

// reachable reports whether Tab stops at a region. That does not depend on what the focus has pushed aside.
func (l *layout) reachable(s scene, r region) bool {
	if l.alone == inReader {
		return l.boxes[r].shown
	}
	usual := l.window
	usual.alone = inInput
	usual.focus = inView
	boxes := arrange(s, usual, l.needs).boxes
	// On a narrow screen the details take the tree's place, and the conversation the output's.
	return boxes[r].shown || r == inDetails && boxes[inTree].shown || r == inConversation && boxes[inOutput].shown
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
