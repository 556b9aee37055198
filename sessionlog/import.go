package sessionlog

import (
	"errors"
	"fmt"
	"iter"

	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/runtime/event"
)

// Import makes a session of the given events, and returns its path. Their Seq must
// rise and their Ns must not fall. If anything fails, no session is left behind.
func Import(dir, brain string, events iter.Seq2[event.Event, error]) (string, error) {
	d, err := newDraft(dir, brain, Imported, 0, index.SmallBlock)
	if err != nil {
		return "", err
	}
	defer d.close()
	if err := d.fill(events); err != nil {
		return "", err
	}
	return d.path, d.publish()
}

// Continue makes a session of the given events as [Import] does, and returns it live, for a
// brain to be loaded on as after [Resume].
func (folders) Continue(dir, brain string, history iter.Seq2[event.Event, error], options Options) (*Writer, error) {
	d, err := newDraft(dir, brain, Live, 0, options.blockEvents())
	if err != nil {
		return nil, err
	}
	defer d.close()
	if err := d.fill(history); err != nil {
		return nil, err
	}
	return d.goLive(dir, options)
}

// fill gives an empty draft its events, and the time of its start.
func (d *draft) fill(events iter.Seq2[event.Event, error]) error {
	a := appender{source: source{db: d.db}}
	ids, lastID := map[event.Label]int64{}, int64(0)
	add := func(e *event.Event) error {
		if e.Seq <= a.state.lastSeq || e.Ns < a.state.lastNs || e.Ref >= e.Seq || e.Ref < event.None {
			return fmt.Errorf("event %d is out of order", e.Seq)
		}
		if a.state.events == 0 {
			a.startedMs = e.Ms - e.Ns/1e6
		}
		id, known := ids[e.Label]
		if !known {
			if lastID++; len(ids) >= maxLabels {
				clear(ids)
			}
			id, ids[e.Label] = lastID, lastID
			if err := a.define(id, e.Label); err != nil {
				return err
			}
		}
		return a.add(&record{
			seq: e.Seq, ns: e.Ns, label: id, back: backTo(e.Seq, e.Ref), wake: int64(e.Wake), tick: int64(e.Tick),
			duration: int64(e.Duration), skew: e.Ms - a.startedMs - e.Ns/1e6, extra: e.Extra,
		})
	}
	return a.transactOnce(func() error {
		for e, err := range events {
			if err == nil {
				err = add(&e)
			}
			if err != nil {
				return err
			}
		}
		if a.state.events == 0 {
			return errors.New("it holds no events")
		}
		return d.db.exec("UPDATE session SET started_ms = ?", a.startedMs)
	})
}
