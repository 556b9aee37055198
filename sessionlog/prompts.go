package sessionlog

import (
	"errors"
	"slices"

	"github.com/tidwall/gjson"
)

// maxKnownBytes bounds the parts that Prompts remembers: two of the largest requests.
const maxKnownBytes = 64 << 20

var errNoPart = errors.New("a model call has a message that is not in the file")

// Prompts reads what model calls were sent. It remembers their messages, so that a call costs only
// what the last did not have. It is for one goroutine, and not for callers outside brainflame.
type Prompts struct {
	known map[int64]knownPart
	bytes int
	// gatedSeq is how far the gate had got. What that deletes leaves its id to another part.
	gatedSeq int64
}

type knownPart struct {
	text    string
	members []int64
}

// Read returns the JSON of each message of the call that starts at seq, and the rest of its payload.
func (p *Prompts) Read(r *Reader, seq int64) (messages []string, rest string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err = r.source.db.atOneMoment(func() error {
		messages, rest, err = p.read(&r.source, seq)
		return err
	})
	return messages, rest, explain(r.path, err)
}

func (p *Prompts) read(s *source, seq int64) (messages []string, rest string, err error) {
	stored, err := readState(s.db)
	if err != nil {
		return nil, "", err
	}
	if p.known == nil || p.bytes > maxKnownBytes || p.gatedSeq != stored.gatedSeq {
		*p = Prompts{known: map[int64]knownPart{}, gatedSeq: stored.gatedSeq}
	}
	rest, cuts, err := readCuts(s, seq)
	if err != nil {
		return nil, "", err
	}
	list := gjson.Get(rest, "messages")
	for _, message := range list.Array() {
		messages = append(messages, message.Raw)
	}
	for _, c := range slices.Backward(cuts) {
		if err := p.learn(s.db, c.parts); err != nil {
			return nil, "", err
		}
		texts := p.appendTexts(nil, c.parts)
		switch {
		case c.at == list.Index+len("["):
			messages = texts
		case len(texts) == 1 && c.at <= len(rest):
			rest = rest[:c.at] + texts[0] + rest[c.at:]
		}
	}
	return messages, rest, nil
}

type storedCut struct {
	at    int
	parts []int64
}

// readCuts returns the payload in an event's row, and what has been cut out of it.
func readCuts(s *source, seq int64) (payload string, cuts []storedCut, err error) {
	err = s.db.query("SELECT extra FROM log WHERE seq = ?", func(r row) bool {
		payload = r.text(0)
		return false
	}, seq)
	err = errors.Join(err, s.learnLayout())
	if err != nil || !s.isCompact {
		return payload, nil, err
	}
	err = s.db.query("SELECT at, parts FROM cuts WHERE seq = ? AND at >= 0 ORDER BY at", func(r row) bool {
		cuts = append(cuts, storedCut{int(r.int(0)), idsIn(r.text(1))})
		return true
	}, seq)
	return payload, cuts, err
}

func idsIn(list string) (ids []int64) {
	for _, id := range gjson.Parse(list).Array() {
		ids = append(ids, id.Int())
	}
	return ids
}

// learn reads the parts that it does not know, with one query for each level of groups.
func (p *Prompts) learn(db *conn, ids []int64) error {
	missing := slices.DeleteFunc(slices.Clone(ids), p.knows)
	if len(missing) == 0 {
		return nil
	}
	var inside []int64
	err := db.query("SELECT id, text, members FROM parts WHERE id IN (SELECT value FROM json_each(?))", func(r row) bool {
		id := r.int(0)
		members := slices.DeleteFunc(idsIn(r.text(2)), func(member int64) bool { return member >= id }) // as in the view: no circles
		p.known[id] = knownPart{r.text(1), members}
		p.bytes += len(r.text(1))
		inside = append(inside, members...)
		return true
	}, idList(missing))
	if err == nil && len(slices.DeleteFunc(missing, p.knows)) > 0 {
		err = errNoPart
	}
	if err == nil {
		err = p.learn(db, inside)
	}
	if err != nil {
		p.known = nil // it has groups without their members
	}
	return err
}

func (p *Prompts) knows(id int64) bool {
	_, known := p.known[id]
	return known
}

func (p *Prompts) appendTexts(texts []string, ids []int64) []string {
	for _, id := range ids {
		part := p.known[id]
		switch {
		case len(texts) > maxMessages:
			return texts
		case len(part.members) > 0:
			texts = p.appendTexts(texts, part.members)
		default:
			texts = append(texts, part.text)
		}
	}
	return texts
}
