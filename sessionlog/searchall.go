package sessionlog

import (
	"context"
	"iter"
	"math"
	"runtime"
	"strings"
	"sync"

	"github.com/brainflame/brainflame/runtime/event"
)

// A Found is what [SearchAll] has found in one session.
type Found struct {
	// Session may have only its ID and its Path if Err is set.
	Session Info
	// Hits are in the order of their seqs.
	Hits []Hit
	// Err says why the session could not be searched to its end, and names it.
	Err error
}

func (f Found) info() Info { return f.Session }

// SearchAll does as [Reader.Find] in every session of a data folder. It yields those that have a hit
// or cannot be read, newest first, as soon as it can. Each has its first mostEach hits, or all if that is 0.
//
// If the text is empty or the folder cannot be read, it yields one Found with only an Err. Once ctx is
// done it stops without a word. It is not for callers outside brainflame.
func SearchAll(ctx context.Context, dir, text string, mostEach int) iter.Seq[Found] {
	if mostEach <= 0 {
		mostEach = math.MaxInt
	}
	return func(yield func(Found) bool) {
		if strings.TrimSpace(text) == "" {
			yield(Found{Err: errNoText})
			return
		}
		sessions, err := listForSearch(ctx, dir)
		if err != nil {
			yield(Found{Err: err})
			return
		}
		q := newQuery(text)
		search := func(ctx context.Context, session Found) Found {
			if session.Err == nil {
				session.Hits, session.Err = searchSession(ctx, session.Session, q, mostEach)
			}
			return session
		}
		for found := range inParallel(ctx, sessions, search) {
			wasDeleted := found.Err != nil && !exists(found.Session.Path)
			if wasDeleted || found.Err == nil && len(found.Hits) == 0 {
				continue
			}
			if !yield(found) {
				return
			}
		}
	}
}

// listForSearch is [List], with the files that cannot be read at the end.
func listForSearch(ctx context.Context, dir string) ([]Found, error) {
	sessions, _, err := list(dir, func(path string) (Found, error) {
		if ctx.Err() != nil {
			return Found{}, ctx.Err()
		}
		info, err := Stat(path)
		if err != nil {
			info = Info{ID: idOf(path), Path: path}
		}
		return Found{Session: info, Err: err}, nil
	})
	return sessions, err
}

// inParallel yields what work makes of each session, in their order. It works only a little
// ahead of its caller, and no work goes on after it has returned.
func inParallel(ctx context.Context, sessions []Found, work func(context.Context, Found) Found) iter.Seq[Found] {
	return func(yield func(Found) bool) {
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		ahead := 2 * runtime.GOMAXPROCS(0)
		var results []chan Found
		for i := range sessions {
			for len(results) < min(i+ahead, len(sessions)) {
				session, result := sessions[len(results)], make(chan Found, 1)
				results = append(results, result)
				workers.Go(func() { result <- work(ctx, session) })
			}
			found := <-results[i]
			if ctx.Err() != nil || !yield(found) {
				return
			}
		}
	}
}

func searchSession(ctx context.Context, session Info, q *query, most int) (hits []Hit, err error) {
	reader, err := newReader(session)
	if err != nil {
		return nil, err
	}
	defer reader.Close() //nolint:errcheck // read only
	reader.finder = newFinder(&reader.source, q)
	// A live session is searched as far as it had got, or a busy one might never be done with.
	last, err := reader.source.Nearest(math.MaxInt64, true)
	err = explain(session.Path, err)
	for next := int64(0); err == nil && next != event.None && next <= last && len(hits) < most; {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		var more []Hit
		more, next, err = reader.Find(q.text, next, false, searchStride)
		hits = append(hits, more...)
	}
	return hits[:min(len(hits), most)], err
}
