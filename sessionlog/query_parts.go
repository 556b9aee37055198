package sessionlog

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A partSearch knows which parts of the model calls match a query. It reads each part once,
// however many calls have sent it.
type partSearch struct {
	last int64 // the latest id that it has read
	// lines has the texts that match, and groups the groups with such a text in them, at any depth.
	lines  map[int64][]line
	groups map[int64][]int64
}

// advance reads the parts that are new, up to about so many bytes, and reports whether that was all.
func (p *partSearch) advance(s *source, q *query, bytes int) (isDone bool, err error) {
	if err := s.learnLayout(); err != nil || !s.isCompact {
		return true, err
	}
	if p.lines == nil {
		p.lines = map[int64][]line{}
		p.groups = map[int64][]int64{}
	}
	const rowCost = 256 // as many bytes take as long
	err = s.db.query("SELECT id, text, members FROM parts WHERE id > ? ORDER BY id", func(r row) bool {
		p.last = r.int(0)
		p.addText(q, r.text(1))
		p.addGroup(r.text(2))
		bytes -= rowCost + len(r.text(1))
		return bytes > 0
	}, p.last)
	return bytes > 0, err
}

// addText takes a message, or the inside of a list of tools or of a schema.
func (p *partSearch) addText(q *query, text string) {
	if text == "" || !q.mayBeIn(text) {
		return
	}
	lines := q.appendFields(nil, gjson.Parse("["+text+"]"), false, 0)
	if len(lines) > 0 {
		p.lines[p.last] = lines
	}
}

// addGroup counts on a group coming after its members.
func (p *partSearch) addGroup(members string) {
	if members == "" || p.isEmpty() {
		return
	}
	matching := p.appendMatching(nil, members)
	if len(matching) > 0 {
		p.groups[p.last] = matching
	}
}

func (p *partSearch) isEmpty() bool { return len(p.lines) == 0 }

// appendMatching appends those ids of a JSON array that have a match in them.
func (p *partSearch) appendMatching(ids []int64, list string) []int64 {
	for number := range strings.SplitSeq(strings.Trim(list, "[]"), ",") {
		id, _ := strconv.ParseInt(number, 10, 64) // no part has the id 0
		if p.lines[id] != nil || p.groups[id] != nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// sentBetween returns, by seq, the matching parts and groups that each call lists.
func (p *partSearch) sentBetween(db *conn, low, high int64) (map[int64][]int64, error) {
	if p.isEmpty() {
		return nil, nil
	}
	sent := map[int64][]int64{}
	err := db.query("SELECT seq, parts FROM cuts WHERE seq BETWEEN ? AND ? AND parts NOT NULL", func(r row) bool {
		seq := r.int(0)
		sent[seq] = p.appendMatching(sent[seq], r.text(1))
		return true
	}, low, high)
	return sent, err
}
