package script

import (
	"container/list"

	"github.com/dop251/goja"
)

type rejection struct {
	promise *goja.Promise
	frame   *frame
}

// A rejectionQueue holds the rejected promises that have no handler yet, oldest first.
// The zero value is empty.
type rejectionQueue struct {
	inOrder   list.List // of rejection
	byPromise map[*goja.Promise]*list.Element
}

func (q *rejectionQueue) add(r rejection) {
	if q.byPromise == nil {
		q.byPromise = map[*goja.Promise]*list.Element{}
	}
	q.byPromise[r.promise] = q.inOrder.PushBack(r)
}

// remove does nothing for a promise that has been taken.
func (q *rejectionQueue) remove(promise *goja.Promise) {
	element := q.byPromise[promise]
	if element == nil {
		return
	}
	delete(q.byPromise, promise)
	q.inOrder.Remove(element)
}

// take removes the oldest, and reports whether there was one.
func (q *rejectionQueue) take() (rejection, bool) {
	oldest := q.inOrder.Front()
	if oldest == nil {
		return rejection{}, false
	}
	r := oldest.Value.(rejection)
	q.remove(r.promise)
	return r, true
}

func (m *machine) trackRejection(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionReject {
		m.rejected.add(rejection{promise, m.current})
	} else {
		m.rejected.remove(promise)
	}
}

// reportRejections logs those that the job has left unhandled.
func (m *machine) reportRejections() error {
	for {
		r, found := m.rejected.take()
		if !found {
			return nil
		}
		m.current = r.frame
		level := "error"
		if r.frame.ctx.Err() != nil {
			level = "warning" // most likely the abort, passing through
		}
		_, err := m.export("report", m.vm.ToValue("Unhandled rejection"), r.promise.Result(), m.vm.ToValue(level))
		if err != nil {
			return err
		}
	}
}
