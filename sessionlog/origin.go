package sessionlog

import (
	"time"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A fork or a rerun says in an event where it came from, and may inherit earlier such events. The
// latest is repeated in a table, so that listing need not search for it. The table is made with the
// first, in a file of any format: a release that does not know it passes it by.

// An origin is a session's latest event of lineage.
type origin struct {
	payload.Lineage
	isRerun bool
	// seq counts the events that the session has inherited.
	seq, ms, ns int64
	listening
}

func isLineage(l *event.Label) bool { return l.Type == payload.ForkType || l.Type == payload.RerunType }

func writeOrigin(db *conn, e *event.Event) error {
	err := db.script(`CREATE TABLE IF NOT EXISTS session_origin (
			seq INTEGER NOT NULL, ms INTEGER NOT NULL, ns INTEGER NOT NULL, type TEXT NOT NULL, session TEXT NOT NULL, wake INTEGER NOT NULL
		);
		DELETE FROM session_origin`)
	if err != nil {
		return err
	}
	from := payload.LineageOf(*e)
	return db.exec("INSERT INTO session_origin VALUES (?, ?, ?, ?, ?, ?)", e.Seq, e.Ms, e.Ns, e.Type, from.Session, int64(from.Wake))
}

func readOrigin(db *conn) (o origin, err error) {
	tables, err := db.countTables("session_origin")
	if err != nil {
		return o, err
	}
	if tables == 0 {
		o.listening, err = readListening(db)
		return o, err
	}
	err = db.query("SELECT seq, ms, ns, type, session, wake FROM session_origin", func(r row) bool {
		o = origin{seq: r.int(0), ms: r.int(1), ns: r.int(2), isRerun: r.text(3) == payload.RerunType}
		o.Lineage = payload.Lineage{Session: r.text(4), Wake: int(r.int(5))}
		return false
	})
	return o, err
}

func (o origin) addTo(info *Info) {
	from := payload.Provenance{Addresses: o.addresses, Waiting: o.waiting}
	from.IsForeign = info.Status == Imported || o.addresses != ""
	if o.isRerun {
		from.RerunOf = o.Session
	} else {
		from.ForkedFrom = o.Lineage
	}
	info.infoPart = inside.Hide(from)
	if o.seq > 0 {
		info.Started = time.UnixMilli(o.ms)
		info.Length -= time.Duration(o.ns)
	}
}
