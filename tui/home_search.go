package tui

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brainflame/brainflame/internal/match"
	"github.com/brainflame/brainflame/sessionlog"
)

type foundSession = match.Found[sessionlog.Info]

const (
	// searchDelay is how long a text has to stay as it is before files are opened for it.
	searchDelay = 150 * time.Millisecond
	// resultsEvery is the least time between two frames that only bring more results.
	resultsEvery = 40 * time.Millisecond
)

// A folderSearch is the home screen's search for one text, in the rows and inside every session.
type folderSearch struct {
	text   string
	sought match.Text
	// hits are the first of each session, by its path.
	hits map[string]match.Hit
	// skipped says why sessions could not be searched.
	skipped []string
	// cancel is set while it runs.
	cancel context.CancelFunc
}

func newFolderSearch(text string) *folderSearch {
	return &folderSearch{text: text, sought: match.New(text), hits: map[string]match.Hit{}}
}

func (f *folderSearch) running() bool { return f.cancel != nil }

// stop keeps what has been found.
func (f *folderSearch) stop() {
	if f.running() {
		f.cancel()
		f.cancel = nil
	}
}

// start looks inside the sessions from the newest, and calls onNews whenever it has taken some results in.
func (f *folderSearch) start(onNews func()) intent {
	f.stop()
	if f.text == "" {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	f.cancel = cancel
	text := f.text
	unlessStopped := func(change func()) result {
		return func() intent {
			if ctx.Err() == nil {
				change()
				onNews()
			}
			return nil
		}
	}
	return task(func(out outside) result {
		defer context.AfterFunc(out.ctx, cancel)()
		searchFolder(ctx, out, text, func(batch []foundSession) {
			out.reply(unlessStopped(func() { f.take(batch) }))
		})
		return unlessStopped(f.stop)
	})
}

// searchFolder passes results on in batches, and returns once it has let go of every file.
func searchFolder(ctx context.Context, out outside, text string, deliver func([]foundSession)) {
	const labelAndOneHit = 2
	if !waitFor(ctx, searchDelay) {
		return
	}
	results := make(chan foundSession, 1024)
	out.running.Go(func() {
		defer close(results)
		for found := range folders.SearchAll(ctx, out.launcher.DataDir(), text, labelAndOneHit) {
			results <- found
		}
	})
	for found := range results {
		batch := []foundSession{found}
		for range len(results) {
			batch = append(batch, <-results)
		}
		deliver(batch)
		waitFor(ctx, resultsEvery)
	}
}

// waitFor reports false if ctx ends first.
func waitFor(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (f *folderSearch) take(batch []foundSession) {
	for _, found := range batch {
		if found.Err != nil {
			f.skip(found)
			continue
		}
		// A label may change, so that is matched in the row.
		at := slices.IndexFunc(found.Hits, func(hit match.Hit) bool { return hit.Type != "label" })
		if at >= 0 {
			f.hits[found.Session.Path] = found.Hits[at]
		}
	}
}

func (f *folderSearch) skip(found foundSession) {
	path := found.Session.Path
	if path == "" {
		return // the list says what is wrong with the folder
	}
	reason := "Skipped " + found.Session.ID + ": " + strings.ReplaceAll(found.Err.Error(), path, filepath.Base(path))
	if !slices.Contains(f.skipped, reason) {
		f.skipped = append(f.skipped, reason)
	}
}

// A sessionMatch is why a session is among the results.
type sessionMatch struct {
	match.Hit
	// isInside tells an event from a cell of the row. For a cell, Type is its heading.
	isInside bool
}

// matchIn prefers what names the session, since whoever types that wants no event in particular.
func (f *folderSearch) matchIn(s listedSession) (sessionMatch, bool) {
	for _, cell := range []match.Hit{
		{Type: "label", Text: s.Label},
		{Type: "id", Text: s.ID},
		{Type: "brain", Text: s.Brain},
		{Type: "status", Text: string(s.Status)},
	} {
		if f.sought.In(cell.Text) {
			return sessionMatch{Hit: cell}, true
		}
	}
	hit, isInside := f.hits[s.Path]
	if isInside {
		return sessionMatch{Hit: hit, isInside: true}, true
	}
	return sessionMatch{Hit: match.Hit{Type: "first message", Text: s.FirstMessage}}, f.sought.In(s.FirstMessage)
}

func (f *folderSearch) among(sessions []listedSession) (found []listedSession) {
	if f.text == "" {
		return sessions
	}
	for _, s := range sessions {
		_, matches := f.matchIn(s)
		if matches {
			found = append(found, s)
		}
	}
	return found
}
