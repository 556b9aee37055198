package sessionlog

import (
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/index"
)

// maxKnownBytes bounds the parts that a promptCache remembers: two of the largest requests.
const maxKnownBytes = 64 << 20

var errNoPart = errors.New("a model call has a message that is not in the file")

// A promptCache remembers the messages of model calls, so that a call costs only what the last did not have.
type promptCache struct {
	known map[int64]knownPart
	bytes int
	// gatedSeq is how far the gate had got. What that deletes leaves its id to another part.
	gatedSeq int64
}

type knownPart struct {
	text    string
	members []int64
}

// Prompt returns the JSON of each message of the call that starts at seq, and the rest of its payload.
func (r insideReader) Prompt(seq int64) (messages []string, rest string, err error) {
	return r.readPrompt(seq, r.prompts.allTexts)
}

// PromptRest is [insideReader.Prompt] without the messages, whose length it does not pay for.
func (r insideReader) PromptRest(seq int64) (rest string, err error) {
	_, rest, err = r.readPrompt(seq, func(*conn, []int64) ([]string, error) { return nil, nil })
	return rest, err
}

// A textsReader gives the texts of parts.
type textsReader func(db *conn, ids []int64) ([]string, error)

func (r *Reader) readPrompt(seq int64, messagesOf textsReader) (messages []string, rest string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err = r.source.db.atOneMoment(func() error {
		messages, rest, err = r.prompts.read(&r.source, seq, messagesOf)
		return err
	})
	return messages, rest, explain(r.path, err)
}

func (p *promptCache) read(s *source, seq int64, messagesOf textsReader) (messages []string, rest string, err error) {
	stored, err := readState(s.db)
	if err != nil {
		return nil, "", err
	}
	if p.known == nil || p.bytes > maxKnownBytes || p.gatedSeq != stored.gatedSeq {
		*p = promptCache{known: map[int64]knownPart{}, gatedSeq: stored.gatedSeq}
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
		isMessages := c.at == list.Index+len("[")
		textsOf := p.allTexts
		if isMessages {
			textsOf = messagesOf
		}
		texts, err := textsOf(s.db, c.parts)
		if err != nil {
			return nil, "", err
		}
		switch {
		case isMessages:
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
	if list == "" {
		return nil
	}
	gjson.Parse(list).ForEach(func(_, id gjson.Result) bool {
		ids = append(ids, id.Int())
		return true
	})
	return ids
}

// allTexts takes one query for each level of groups that it does not know.
func (p *promptCache) allTexts(db *conn, ids []int64) ([]string, error) {
	for level := ids; len(level) > 0; {
		var err error
		level, err = p.learn(db, level)
		if err != nil {
			p.known = nil // it has groups without their members
			return nil, err
		}
	}
	return p.appendTexts(nil, ids), nil
}

// firstTexts gives only as many as an excerpt has room for. It leaves groups without their
// members, so the same promptCache cannot give all of a call's messages.
func (p *promptCache) firstTexts(db *conn, ids []int64) (texts []string, err error) {
	size := 0
	var add func(ids []int64)
	add = func(ids []int64) {
		_, err = p.learn(db, ids)
		for _, id := range ids {
			part := p.known[id]
			switch {
			case err != nil || size > index.LargePayload:
				return
			case len(part.members) > 0:
				add(part.members)
			default:
				texts = append(texts, part.text)
				size += max(len(part.text), 1)
			}
		}
	}
	add(ids)
	return texts, err
}

// learn reads the parts that it does not know, and returns their members.
func (p *promptCache) learn(db *conn, ids []int64) (inside []int64, err error) {
	missing := slices.DeleteFunc(slices.Clone(ids), p.knows)
	slices.Sort(missing)
	missing = slices.Compact(missing)
	if len(missing) == 0 {
		return nil, nil
	}
	if len(p.known) < len(missing) { // growing by steps takes longer than the query
		larger := make(map[int64]knownPart, 2*len(missing))
		maps.Copy(larger, p.known)
		p.known = larger
	}
	err = db.query("SELECT parts.id, text, members FROM json_each(?) CROSS JOIN parts ON parts.id = value", func(r row) bool {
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
	return inside, err
}

func (p *promptCache) knows(id int64) bool {
	_, known := p.known[id]
	return known
}

func (p *promptCache) appendTexts(texts []string, ids []int64) []string {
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
