package sessionlog

import (
	"fmt"
	"slices"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/runtime/event"
)

// Diff compares the session files at two paths: see [flame.Diff]. Each must have a tick.
func Diff(before, after string) ([]flame.Change, error) {
	a, err := tickedTotals(before)
	if err != nil {
		return nil, err
	}
	b, err := tickedTotals(after)
	if err != nil {
		return nil, err
	}
	return flame.Diff(a, b), nil
}

func tickedTotals(path string) ([]*flame.Total, error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // read only
	trace, err := r.Trace()
	if err != nil {
		return nil, err
	}
	totals, _ := trace.Totals(flame.AllWakes)
	if trace.Err() == nil && !slices.ContainsFunc(totals, func(t *flame.Total) bool { return t.Kind == event.Tick && t.Count > 0 }) {
		return nil, fmt.Errorf("session %s has no ticks to compare", idOf(path))
	}
	return totals, trace.Err()
}
