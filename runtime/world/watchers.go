package world

import (
	"container/list"
	"context"
)

type watcher func(ctx context.Context, entity string, value any, present bool)

// A watcherList holds one component's watchers, oldest first. The world's mutex guards it.
type watcherList struct {
	all list.List
	// copied is nil after a change. It is never changed in place.
	copied []watcher
}

func (l *watcherList) add(w watcher) *list.Element {
	l.copied = nil
	return l.all.PushBack(w)
}

// remove does nothing the second time.
func (l *watcherList) remove(added *list.Element) {
	l.copied = nil
	l.all.Remove(added)
}

// snapshot returns the watchers as they are now, for use without the mutex. A nil list has none.
func (l *watcherList) snapshot() []watcher {
	if l == nil {
		return nil
	}
	if l.copied == nil {
		for element := l.all.Front(); element != nil; element = element.Next() {
			l.copied = append(l.copied, element.Value.(watcher))
		}
	}
	return l.copied
}

func notify(ctx context.Context, watchers []watcher, entity string, value any, present bool) {
	for _, tell := range watchers {
		tell(ctx, entity, value, present)
	}
}
