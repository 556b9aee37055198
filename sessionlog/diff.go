package sessionlog

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/runtime/event"
)

// Diff compares the session files at two paths: see [flame.Diff]. Each must have a tick or a wake.
func Diff(before, after string) ([]flame.Change, error) {
	return folders{}.DiffWith(index.Reading{}, before, after)
}

// DiffWith is [Diff] with a way of reading.
func (folders) DiffWith(reading index.Reading, before, after string) ([]flame.Change, error) {
	a, err := comparableTotals(reading, before)
	if err != nil {
		return nil, err
	}
	b, err := comparableTotals(reading, after)
	if err != nil {
		return nil, err
	}
	return flame.Diff(a, b), nil
}

func comparableTotals(reading index.Reading, path string) ([]*flame.Total, error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // read only
	inside.Of(r).Configure(reading)
	totals, err := r.totals()
	if errors.Is(err, index.ErrDamaged) {
		totals, err = r.totals()
	}
	isUnit := func(t *flame.Total) bool { return (t.Kind == event.Tick || t.Kind == event.Wake) && t.Count > 0 }
	if err == nil && !slices.ContainsFunc(totals, isUnit) {
		return nil, fmt.Errorf("session %s has no ticks or wakes to compare", idOf(path))
	}
	return totals, err
}

func (r *Reader) totals() ([]*flame.Total, error) {
	trace, err := r.Trace()
	if err != nil {
		return nil, err
	}
	totals, _ := trace.Totals(flame.AllWakes)
	return totals, trace.Err()
}
