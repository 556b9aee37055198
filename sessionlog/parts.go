package sessionlog

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"
)

// maxKnownParts bounds the digests in memory. A full table is emptied, and filled again from the file.
const maxKnownParts = 1 << 15

// A partStore keeps each distinct part of the model calls once.
type partStore struct {
	known map[partDigest]int64
	// removable has, by id, the seq of the latest use of each part that the gate may yet
	// delete: those that this writer has added, and no call that stays has. It is nil without a gate.
	removable map[int64]int64
}

// A part has members or a text. Each is a string, or nil for NULL.
type part struct{ members, text any }

type partDigest struct {
	sum     [sha256.Size]byte
	isGroup bool
}

// forget is for when parts may have gone from the file, whose ids SQLite gives out again.
func (p *partStore) forget() { p.known = nil }

// putList stores texts for the call at a seq, and returns the few ids that stand for them all.
func (p *partStore) putList(db *conn, texts []string, seq int64) ([]int64, error) {
	ids := make([]int64, len(texts))
	for i, text := range texts {
		id, err := p.put(db, part{text: text}, partDigest{sum: sha256.Sum256([]byte(text))}, seq)
		if err != nil {
			return nil, err
		}
		ids[i] = id
	}
	return shorten(ids, func(group []int64) (int64, error) {
		members := idList(group)
		return p.put(db, part{members: members}, partDigest{sum: sha256.Sum256([]byte(members)), isGroup: true}, seq)
	})
}

func (p *partStore) put(db *conn, content part, digest partDigest, seq int64) (id int64, err error) {
	id, isKnown := p.known[digest]
	if !isKnown {
		id, err = p.findOrAdd(db, content, digest)
		if err != nil {
			return 0, err
		}
		if p.known == nil || len(p.known) >= maxKnownParts {
			p.known = map[partDigest]int64{}
		}
		p.known[digest] = id
	}
	if p.isRemovable(id) {
		p.removable[id] = seq
	}
	return id, nil
}

func (p *partStore) findOrAdd(db *conn, content part, digest partDigest) (int64, error) {
	hash := int64(int32(binary.BigEndian.Uint32(digest.sum[:])))
	id, err := db.number(0, "SELECT id FROM parts WHERE hash = ? AND members IS ? AND text IS ?", hash, content.members, content.text)
	if err != nil || id != 0 {
		return id, err
	}
	id, err = db.insert("INSERT INTO parts (hash, members, text) VALUES (?, ?, ?)", hash, content.members, content.text)
	if err == nil && p.removable != nil {
		p.removable[id] = 0
	}
	return id, err
}

func (p *partStore) isRemovable(id int64) bool {
	_, ok := p.removable[id]
	return ok
}

// thin deletes the parts that only the doomed calls have, and returns them. Every
// call up to decided is either spared or doomed, and the doomed ones are still there.
func (p *partStore) thin(db *conn, spared, doomed []stretch, decided int64) ([]int64, error) {
	if len(p.removable) == 0 {
		return nil, nil
	}
	if err := eachPartOf(db, spared, func(id int64) { delete(p.removable, id) }); err != nil {
		return nil, err
	}
	var unused []int64
	err := eachPartOf(db, doomed, func(id int64) {
		if p.isRemovable(id) && p.removable[id] <= decided {
			unused = append(unused, id)
		}
	})
	if err != nil || len(unused) == 0 {
		return nil, err
	}
	p.forget()
	return unused, db.exec("DELETE FROM parts WHERE id IN (SELECT value FROM json_each(?))", idList(unused))
}

// noteDeleted takes what thin has returned, once that is committed.
func (p *partStore) noteDeleted(ids []int64) {
	for _, id := range ids {
		delete(p.removable, id)
	}
}

// eachPartOf visits the parts of the calls among some events, down to the members of their groups.
func eachPartOf(db *conn, events []stretch, visit func(id int64)) error {
	const query = `WITH RECURSIVE used (part) AS (
		SELECT value FROM cuts CROSS JOIN json_each(cuts.parts) WHERE seq BETWEEN ? AND ?
		UNION SELECT value FROM used CROSS JOIN parts ON parts.id = part CROSS JOIN json_each(members)
	) SELECT part FROM used`
	for _, seqs := range events {
		err := db.query(query, func(r row) bool {
			visit(r.int(0))
			return true
		}, seqs.first, seqs.last)
		if err != nil {
			return err
		}
	}
	return nil
}

// idList writes a JSON array.
func idList(ids []int64) string {
	list := []byte{'['}
	for i, id := range ids {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendInt(list, id, 10)
	}
	return string(append(list, ']'))
}
