package tui

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/brainflame/brainflame/flame"
)

// A session is the screen for one log: live here, live elsewhere, or past.
//
// An input changes its state or a pane's. The state makes a query, the query's snapshot is
// drawn, and only then is the next input taken, so that each acts on what the one before showed.
type session struct {
	// scene is that of the latest snapshot, with the user's choices since.
	scene
	backstage
	// runsHere means that this process runs the brain. unload is then for a task to call, once this screen is closed.
	runsHere bool
	unload   func() error

	views        []view
	tab          int
	details      *details
	approval     *approval
	conversation *conversation
	output       *output
	reader       *reader
	// panes has all but the view, by their regions.
	panes   map[region]pane
	message composer
	search  search
	goTo    goTo

	width, height int
	focus         region
	// focusBefore is where the focus goes back to after an approval.
	focusBefore region
	// focusUnderReader is where it goes back to when the reader closes.
	focusUnderReader region
	borrowed         borrowedFocus
	// goal is where the screen opens, until it has.
	goal *goal
	// hasPassedDifference means that a rerun's difference has been gone to, or that another goal was asked for.
	hasPassedDifference bool
	// enlarged gives the pane that has the focus the whole screen.
	enlarged bool
	notice   notice
	layout   layout
	// body is the frame above the input and the footer, as the latest snapshot has it.
	body []string
}

func newSession(first scene, runsHere bool) *session {
	s := &session{
		scene:        first,
		runsHere:     runsHere,
		views:        newViews(),
		details:      new(details),
		approval:     new(approval),
		conversation: newConversation(),
		output:       newOutput(),
		reader:       new(reader),
		goTo:         goTo{field: newField()},
		message:      composer{field: newField()},
		search:       search{field: newField()},
		focus:        inView,
	}
	s.choice = choice{selected: nothing, following: true, wholeSession: true}
	s.panes = map[region]pane{
		inStrip: new(strip), inTree: new(tree), inDetails: s.details,
		inConversation: s.conversation, inOutput: s.output, inReader: s.reader, inApproval: s.approval,
	}
	if runsHere && !first.brain.Continuous {
		s.focus = inInput
	}
	return s
}

// takesMessages stays true when another process's brain goes, so that what was being typed does not.
func (s *session) takesMessages() bool { return (s.runsHere || s.wasLive) && !s.refusesLines() }

func (s *session) view() view {
	weighs, isWeigher := s.views[s.tab].(weigher)
	if isWeigher && s.weight != byTime {
		return weighs.weighed()
	}
	return s.views[s.tab]
}

// asks reports whether the footer is taking what is typed.
func (s *session) asks() bool { return s.search.typing || s.goTo.typing }

func (s *session) pane(r region) pane {
	if r == inView {
		return s.view()
	}
	return s.panes[r]
}

func (s *session) enter() intent {
	s.approval.appear(s.approval.seq) // another screen may have hidden it
	if s.goal == nil {
		return s.act(nil)
	}
	at := *s.goal
	s.goal = nil
	s.hasPassedDifference = true
	return s.act(lookup(func(s source) intent { return s.arrivalAt(at) }))
}

func (s *session) resize(width, height int) {
	s.width = width
	s.height = height
	s.message.resize(width)
	s.update()
}

func (s *session) notify(text notice) { s.notice = text }

// ready is true at once for the keys whose meaning no snapshot can change.
func (s *session) ready(msg tea.Msg) bool {
	pressed, isKey := msg.(tea.KeyMsg)
	switch {
	case !s.behind():
		return true
	case !isKey:
		return false
	case isEscape(pressed):
		return s.escape().urgent
	default:
		return s.typedInto(pressed) != nil || s.focus == inInput && !s.asks() && pressed.Type == tea.KeyEnter
	}
}

func (s *session) input(msg tea.Msg) intent {
	pressed, isKey := msg.(tea.KeyMsg)
	if !isKey {
		return s.act(s.mouse(msg.(tea.MouseMsg)))
	}
	s.notice = ""
	typing := s.typedInto(pressed)
	if s.focus != inApproval || !s.approval.isListening() {
		s.approval.overhear(pressed)
	}
	if typing == &s.message && s.borrowed.isOut && s.focus == inView {
		s.focus = inInput
		s.update()
	}
	if typing != nil {
		rows := s.message.rows()
		typing.update(pressed)
		if s.message.rows() != rows {
			s.update()
		}
		return nil
	}
	return s.act(s.key(pressed))
}

func (s *session) query() query {
	traits := s.view().traits()
	q := query{choice: s.choice, window: window{width: s.width, height: s.height, focus: s.focus, withTree: traits.withTree}}
	q.window.withTotals = traits.totals
	q.view = traits.name
	q.needs = s.layout.needs
	q.scrolledBack = s.conversation.isScrolledBack()
	q.window.alone = s.alone()
	if s.runsHere || s.wasLive {
		q.window.inputRows = s.message.rows()
	}
	for r := inView; r < regions; r++ {
		q.readings[r] = s.pane(r).reading()
	}
	if traits.ownDetails {
		q.readings[inDetails] = nil
	}
	return q
}

// alone returns the pane that has the whole screen, or inInput for none.
func (s *session) alone() region {
	switch {
	case s.reader.isOpen:
		return inReader
	case !s.enlarged || s.focus == inStrip:
		return inInput
	case s.focus == inInput && s.load.HasOutput:
		return inOutput
	case s.focus == inInput:
		return inConversation
	default:
		return s.focus
	}
}

// show takes in a snapshot.
func (s *session) show(snap snapshot) {
	s.scene = snap.scene
	s.layout = snap.layout
	s.message.sent = snap.sent
	if snap.err != nil {
		s.notice = notice(snap.err.Error())
	}
	for _, deliver := range snap.deliveries {
		deliver()
	}
	fetches, isFetcher := s.view().(fetcher)
	if isFetcher {
		s.carryOut(fetches.fetch(s.scene))
	}
	s.followProgram()
	s.followProposal()
	s.followHold()
	s.body = s.drawBody()
}

// followProposal gives a new approval the focus, unless the user is reading the trace, and takes it back afterwards.
func (s *session) followProposal() {
	var seq int64
	if s.layout.boxes[inApproval].shown {
		seq = s.proposal.seq
	}
	if seq == s.approval.seq {
		return
	}
	s.approval.appear(seq)
	switch {
	case s.focus == inApproval && seq == 0:
		s.focus = s.focusBefore
		if s.reader.isOpen {
			s.focus = inReader
		}
	case s.focus != inApproval && seq != 0:
		s.focusBefore = s.focus
		if s.focus == inInput || s.following {
			s.focus = inApproval
		}
	}
}

// act carries out an intent and has the screen brought up to date. It returns what is for the app.
func (s *session) act(asked intent) intent {
	forApp := s.carryOut(asked)
	s.update()
	return forApp
}

func (s *session) carryOut(asked intent) (forApp intent) {
	switch asked := asked.(type) {
	case pick:
		s.following = false
		s.selected = or(asked.span, s.selected)
	case jumpTo:
		s.jump(asked.span)
	case readCall:
		s.openReader(asked)
	case arrival:
		s.arrive(asked)
	case showSpan:
		s.closeReader()
		if s.view().traits().totals {
			s.tab = 0
		}
		s.jump(asked.span)
	case openSpan:
		s.tab = 0
		s.jump(asked.span)
	case notice:
		s.notice = asked
	case several:
		for _, one := range asked {
			s.carryOut(one)
		}
	case result:
		return s.carryOut(asked())
	case lookup:
		s.look(asked)
	case logSearch:
		if asked != nil {
			s.searchLog(asked)
		}
	case order:
		s.steer(asked.command)
	default:
		return asked
	}
	return nil
}

func (s *session) jump(span flame.Span) {
	if exists(span) {
		s.carryOut(pick{span})
	}
	for _, v := range s.views {
		tell(v, revealer.reveal)
	}
}

func (s *session) follow() {
	s.following = true
	for _, v := range s.views {
		tell(v, follower.follow)
	}
	for _, p := range s.panes {
		tell(p, follower.follow)
	}
}

// tell calls a method of an interface, if the pane has that.
func tell[T any](p pane, method func(T)) {
	listener, listens := p.(T)
	if listens {
		method(listener)
	}
}
