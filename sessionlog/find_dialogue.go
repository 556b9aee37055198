package sessionlog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A dialogue searches the events that repeat one another, or that come in pieces: the entries,
// the effects and the failures. It reads them once, from the session's start, and keeps those that
// match, so that its hits are the same whichever way and in whatever steps they are asked for.
//
// Looking back from each match instead was rejected: a prompt's line may have stood anywhere before.
type dialogue struct {
	source *source
	query  *query
	labels labelList
	parts  partSearch
	// others, if set, is given the events that are not the dialogue's, as it passes them.
	others func(*event.Event)

	// It has read up to the seq reached, on its way to goal, with the gate at gatedSeq.
	reached, goal, gatedSeq int64

	sightings []*sighting
	// hits are worked out from the sightings, unless isSettled.
	hits      []unshownHit
	isSettled bool

	messages payload.Joiner[message]
	// thoughts has the thinking of each model call that has not ended.
	thoughts map[int64]*message
	// sentParts and sentLines are the matching ones that prompts have had.
	sentParts map[int64]bool
	sentLines map[string]bool
	// lastWholeOutput is the seq of the latest output that is no piece of a message.
	lastWholeOutput int64
}

func newDialogue(s *source, q *query) *dialogue {
	return &dialogue{
		source: s, query: q, reached: event.None, goal: event.None, gatedSeq: event.None,
		thoughts: map[int64]*message{}, sentParts: map[int64]bool{}, sentLines: map[string]bool{},
	}
}

func isDialogue(l *event.Label) bool {
	kind, outcome := l.Span()
	switch kind {
	case event.Engine, event.Tool, event.Capsule, event.Approval, event.Fetch:
		return true
	case event.NoSpan:
		return l.IsEntry() || l.Type == event.EngineReasoning || l.Type == event.Read
	default:
		return outcome == event.Failed
	}
}

// prepare reads on by at most limit events, and reports whether the hits among seqs are known.
func (d *dialogue) prepare(stored state, seqs stretch, limit int64) (isKnown bool, err error) {
	// A goal stays until it is reached, or a busy session would keep it out of reach.
	hasArrived := d.reached == d.goal
	if hasArrived && stored.gatedSeq != d.gatedSeq {
		*d = *newDialogue(d.source, d.query) // what the gate deletes leaves its id to another part
		d.gatedSeq = stored.gatedSeq
	}
	if err := d.labels.update(d.source, isDialogue); err != nil {
		return false, err
	}
	if hasArrived && d.goal == stored.lastSeq {
		return true, nil
	}
	if stored.lastSeq-d.reached > limit {
		isNeeded, err := d.hasEventsIn(seqs)
		if err != nil || !isNeeded {
			return true, err
		}
	}
	if hasArrived {
		d.goal = stored.lastSeq
	}
	err = d.advance(stored, limit)
	return d.reached == d.goal && seqs.last <= d.goal, err
}

func (d *dialogue) hasEventsIn(seqs stretch) (bool, error) {
	rest, err := d.source.rest(selection{where: "seq BETWEEN ?1 AND ?2 AND " + hasLabel, after: "LIMIT 1"})
	if err != nil {
		return false, err
	}
	found := false
	err = d.source.eachWith("NULL", rest, func(*event.Event) bool {
		found = true
		return false
	}, seqs.first, seqs.last, d.labels.json())
	return found, err
}

// advance reads new parts or, once it has them all, up to limit events.
func (d *dialogue) advance(stored state, limit int64) error {
	hasAllParts, err := d.parts.advance(d.source, d.query, searchBytes)
	if err != nil || !hasAllParts {
		return err
	}
	first, err := d.source.nearestIn(stored, d.reached+1, false)
	if err != nil {
		return err
	}
	d.isSettled = false
	if first == event.None || first > d.goal {
		d.reached = d.goal
		return nil
	}
	seqs := stretch{first, first + min(limit-1, d.goal-first)}
	sent, err := d.parts.sentBetween(d.source.db, seqs.first, seqs.last)
	if err != nil {
		return err
	}
	chunks, err := readChunks(d.source, seqs)
	if err != nil {
		return err
	}
	scan := eventScan{source: d.source}
	if d.others == nil {
		scan.where, scan.args = hasLabel, []any{d.labels.json()}
	}
	seqs, err = scan.each(seqs, func(e *event.Event) error {
		if d.others != nil && !isDialogue(&e.Label) {
			d.others(e)
			return nil
		}
		chunks.takeUpTo(e.Seq, d.addEntry)
		return d.add(e, sent[e.Seq])
	})
	chunks.takeUpTo(seqs.last, d.addEntry)
	d.reached = seqs.last
	return err
}

// add takes the next event, with the matching parts that it lists.
func (d *dialogue) add(e *event.Event, parts []int64) (err error) {
	kind, _ := e.Span()
	switch {
	case e.IsEntry():
		d.addEntry(e, payload.EntryOf(*e))
	case e.Type == event.EngineReasoning:
		d.addThought(e)
	case kind == event.Engine && e.IsEnd():
		return d.addReply(e)
	case kind == event.Engine:
		d.addPrompt(e, parts)
	case kind == event.NoSpan, kind == event.Fetch && !e.IsEnd():
		d.see(e, original, d.query.appendEvent(nil, e))
	default:
		d.see(e, duplicate, d.query.appendEvent(nil, e))
	}
	return nil
}

// see keeps an event if it has matching lines, or its type matches.
func (d *dialogue) see(e *event.Event, as role, lines []line) {
	if len(lines) == 0 && strings.Contains(d.query.text, ":") {
		as, lines = original, d.query.appendName(nil, &e.Label)
	}
	if len(lines) > 0 {
		d.sightings = append(d.sightings, newSighting(e, as, lines))
	}
}

// A message is one that comes in pieces.
type message struct {
	sighting *sighting
	text     strings.Builder
	// searched is how long the text was when it was last searched.
	searched int
	// isKept is set once the sighting is among the dialogue's.
	isKept bool
}

func (d *dialogue) addEntry(e *event.Event, entry payload.Entry) {
	if entry.Chunk == nil && e.Type == event.Output {
		d.lastWholeOutput = e.Seq
		lines := d.query.appendReply(nil, entry.Text)
		if len(lines) == 0 {
			lines = d.query.appendEvent(nil, e)
		}
		d.see(e, original, lines)
		return
	}
	if entry.Chunk == nil {
		d.see(e, original, d.query.appendEvent(nil, e))
		return
	}
	m, begins := d.messages.Add(entry.Chunk)
	if begins {
		m.sighting = newSighting(e, original, nil)
	}
	m.text.WriteString(entry.Text)
	if entry.Chunk.Final {
		d.search(m)
	}
}

func (d *dialogue) addThought(e *event.Event) {
	m := d.thoughts[e.Ref]
	if m == nil {
		m = &message{sighting: newSighting(e, original, nil)}
		d.thoughts[e.Ref] = m
	}
	m.text.WriteString(payload.EntryOf(*e).Text)
}

// search looks at as much of a message as has come.
func (d *dialogue) search(m *message) {
	if m.searched == m.text.Len() {
		return
	}
	m.searched = m.text.Len()
	s := m.sighting
	if s.Type == event.Output {
		s.lines = d.query.appendReply(nil, m.text.String())
	} else {
		s.lines = d.query.appendText(nil, m.text.String())
	}
	if len(s.lines) == 0 {
		s.lines = d.query.appendName(nil, &event.Label{Type: s.Type})
	}
	if len(s.lines) > 0 && !m.isKept {
		m.isKept = true
		d.sightings = append(d.sightings, s)
	}
}

// addPrompt keeps only the lines that no earlier prompt had.
func (d *dialogue) addPrompt(start *event.Event, parts []int64) {
	lines := d.query.appendEvent(d.appendUnsent(nil, parts), start)
	lines = slices.DeleteFunc(lines, func(l line) bool { return d.sentLines[l.key] })
	for _, l := range lines {
		d.sentLines[l.key] = true
	}
	d.see(start, prompted, lines)
}

func (d *dialogue) appendUnsent(lines []line, parts []int64) []line {
	for _, id := range parts {
		if !d.sentParts[id] {
			d.sentParts[id] = true
			lines = d.appendUnsent(append(lines, d.parts.lines[id]...), d.parts.groups[id])
		}
	}
	return lines
}

// addReply takes a model call's end.
func (d *dialogue) addReply(end *event.Event) (err error) {
	if thought := d.thoughts[end.Ref]; thought != nil {
		d.search(thought)
		delete(d.thoughts, end.Ref)
	}
	// The row may lack words that were output during the call. If those are pieces of a message and
	// the row has nothing that is wanted, any match is in that message.
	text := gjson.GetBytes(end.Extra, "text").Str
	isInRow := func(word match.Text) bool { return word.In(text) }
	if d.lastWholeOutput > end.Ref || len(d.query.words) == 0 || slices.ContainsFunc(d.query.words, isInRow) {
		end.Extra, err = d.source.writtenPayload(end)
		text = gjson.GetBytes(end.Extra, "text").Str
	}
	d.see(end, duplicate, d.query.appendEvent(d.query.appendReply(nil, text), end))
	return err
}

// hitsIn returns the first hits among seqs that prepare has called known.
func (d *dialogue) hitsIn(seqs stretch, most int) ([]match.Hit, error) {
	if d.reached != d.goal {
		return nil, nil // it has no events there
	}
	if !d.isSettled {
		d.settle()
	}
	first, _ := slices.BinarySearchFunc(d.hits, seqs.first, func(h unshownHit, seq int64) int { return cmp.Compare(h.Seq, seq) })
	var hits []match.Hit
	for _, unshown := range d.hits[first:] {
		hit := unshown.Hit
		if hit.Seq > seqs.last || len(hits) == most {
			break
		}
		hit.Text = d.query.show(unshown.line)
		if hit.Wake == 0 && strings.HasPrefix(hit.Type, "cognet:stimulus:") {
			wake, err := d.source.db.number(0, "SELECT wake FROM log WHERE seq > ? AND wake > 0 ORDER BY seq LIMIT 1", hit.Seq)
			if err != nil {
				return nil, err
			}
			hit.Wake = int(wake)
		}
		hits = append(hits, hit)
	}
	return hits, nil
}

func (d *dialogue) settle() {
	for m := range d.messages.Unfinished() {
		d.search(m)
	}
	for _, m := range d.thoughts {
		d.search(m)
	}
	d.hits = withoutRepeats(d.sightings)
	d.isSettled = true
}
