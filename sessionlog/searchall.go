package sessionlog

import (
	"cmp"
	"context"
	"iter"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/runtime/event"
)

type foundSession = match.Found[Info]

// SearchAll does as [insideReader.Find] in every session of a data folder. It yields those that have a hit
// or cannot be read, newest first, as soon as it can. Each has its first mostEach hits, or all if that is 0.
//
// If the text is empty or the folder cannot be read, it yields one foundSession with only an Err. Once ctx is
// done it stops without a word.
func (folders) SearchAll(ctx context.Context, dir, text string, mostEach int) iter.Seq[foundSession] {
	if mostEach <= 0 {
		mostEach = math.MaxInt
	}
	return func(yield func(foundSession) bool) {
		if strings.TrimSpace(text) == "" {
			yield(foundSession{Err: errNoText})
			return
		}
		files, err := filesByAge(dir)
		if err != nil {
			yield(foundSession{Err: err})
			return
		}
		q := newQuery(text)
		search := func(ctx context.Context, path string) foundSession { return searchFile(ctx, path, q, mostEach) }
		var queue foundQueue
		for i, found := range inParallel(ctx, files, search) {
			queue.add(found, files[i])
			for ready := range queue.takeNewerThan(files[i+1:]) {
				if ctx.Err() != nil || !yield(ready) {
					return
				}
			}
		}
	}
}

// Opening a session costs about as much as searching it, so none is opened just to learn when it
// started. A session has started by the time that its file was last written. The files are searched
// in the order of those times, and a result waits until none that is left can hold a newer session.

// A datedFile holds a session that started no later than latestStart, if the clock is to be trusted.
type datedFile struct {
	path        string
	latestStart time.Time
}

// filesByAge returns the sessions of a data folder, the latest written first.
func filesByAge(dir string) ([]datedFile, error) {
	const coarsestClock = 3 * time.Second // FAT's, and a little
	paths, err := sessionFiles(dir)
	files := make([]datedFile, len(paths))
	for i, path := range paths {
		files[i].path = path
		if stat, err := os.Stat(path); err == nil {
			files[i].latestStart = stat.ModTime().Add(coarsestClock)
		}
	}
	slices.SortFunc(files, func(a, b datedFile) int { return b.latestStart.Compare(a.latestStart) })
	return files, err
}

// A foundQueue holds results back until it is their turn.
type foundQueue struct {
	waiting []foundSession // the newest last
	// distrustsFiles is set once a session has proved newer than its file.
	distrustsFiles bool
}

// add drops a session that has nothing to tell, or has been deleted meanwhile.
func (q *foundQueue) add(found foundSession, file datedFile) {
	if found.Session.Started.After(file.latestStart) {
		q.distrustsFiles = true
	}
	if found.Err == nil && len(found.Hits) == 0 || found.Err != nil && !exists(file.path) {
		return
	}
	at, _ := slices.BinarySearchFunc(q.waiting, found, func(a, b foundSession) int { return newestFirst(b.Session, a.Session) })
	q.waiting = slices.Insert(q.waiting, at, found)
}

// takeNewerThan yields the results that come before any from the files that are left.
func (q *foundQueue) takeNewerThan(left []datedFile) iter.Seq[foundSession] {
	return func(yield func(foundSession) bool) {
		for len(q.waiting) > 0 {
			last := len(q.waiting) - 1
			newest := q.waiting[last]
			if len(left) > 0 && (q.distrustsFiles || !newest.Session.Started.After(left[0].latestStart)) {
				return
			}
			q.waiting = slices.Delete(q.waiting, last, last+1)
			if !yield(newest) {
				return
			}
		}
	}
}

// inParallel yields what work makes of each file, in their order. It works only a little
// ahead of its caller, and no work goes on after it has returned.
func inParallel(ctx context.Context, files []datedFile, work func(ctx context.Context, path string) foundSession) iter.Seq2[int, foundSession] {
	return func(yield func(int, foundSession) bool) {
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		ahead := 2 * runtime.GOMAXPROCS(0)
		var results []chan foundSession
		for i := range files {
			for len(results) < min(i+ahead, len(files)) {
				path, result := files[len(results)].path, make(chan foundSession, 1)
				results = append(results, result)
				workers.Go(func() { result <- work(ctx, path) })
			}
			found := <-results[i]
			if ctx.Err() != nil || !yield(i, found) {
				return
			}
		}
	}
}

// searchFile searches a short session on the connection that describes it. That one may take no
// locks, so a long session, which might be resumed meanwhile, gets a reader.
func searchFile(ctx context.Context, path string, q *query, most int) (found foundSession) {
	var isShort bool
	info, err := statWith(path, func(db *conn) {
		stored, err := readState(db)
		isShort = err == nil && stored.lastSeq < searchStride
		if isShort {
			found.Hits, found.Err = hitsInOnePass(ctx, &source{db: db}, q, most)
		}
	})
	if err != nil {
		return foundSession{Session: Info{ID: idOf(path), Path: path}, Err: err}
	}
	found.Session = info
	if !isShort {
		reader, err := Open(path)
		if err != nil {
			return foundSession{Session: info, Err: err}
		}
		defer reader.Close() //nolint:errcheck // read only
		found.Hits, found.Err = firstHits(ctx, &reader.source, q, most)
	}
	found.Err = explain(info.Path, found.Err)
	for _, l := range q.appendText(nil, info.Label) {
		found.Hits = slices.Insert(found.Hits, 0, match.Hit{Type: "label", Text: l.shown})
	}
	found.Hits = found.Hits[:min(len(found.Hits), most)]
	return found
}

// hitsInOnePass gives what firstHits does. It reads every event, which for a few is quicker than having SQLite pick them.
func hitsInOnePass(ctx context.Context, s *source, q *query, most int) (hits []match.Hit, err error) {
	err = s.db.atOneMoment(func() error {
		stored, err := readState(s.db)
		if err != nil {
			return err
		}
		d := newDialogue(s, q)
		d.goal = stored.lastSeq
		d.others = func(e *event.Event) {
			if len(hits) < most {
				hits = q.appendTelemetry(hits, e)
			}
		}
		err = d.labels.update(s, isDialogue)
		for err == nil && d.reached != d.goal {
			err = cmp.Or(ctx.Err(), d.advance(stored, searchStride))
		}
		if err != nil {
			return err
		}
		spoken, err := d.hitsIn(stretch{0, d.goal}, most)
		hits = append(hits, spoken...)
		return err
	})
	slices.SortFunc(hits, bySeq)
	return hits, err
}

// firstHits goes as far as the session had got when it began, or a busy one might never be done with.
func firstHits(ctx context.Context, s *source, q *query, most int) (hits []match.Hit, err error) {
	f := newFinder(s, q)
	f.most = most
	stored, err := readState(s.db)
	for next := int64(0); err == nil && next != event.None && next <= stored.lastSeq && len(hits) < most; {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		var more []match.Hit
		err = s.db.atOneMoment(func() error {
			more, next, err = f.find(next, false, searchStride)
			return err
		})
		hits = append(hits, more...)
	}
	return hits, err
}
