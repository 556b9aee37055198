package sessionlog_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// later moves a session by so many days.
func later(days int, events iter.Seq2[event.Event, error]) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for e, err := range events {
			e.Ms += int64(days) * 86_400_000
			if !yield(e, err) {
				return
			}
		}
	}
}

func TestSearchAllGoesFromTheNewestAndPastDamage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var want []string
	for day := range 30 {
		path := Store(t, dir, later(-day, Support{Turns: 1 + day%3}.Events))
		switch {
		case day == 10:
			execute(t, path, "DROP TABLE parts; CREATE TABLE parts (id)")
			want = append(want, path+" failed")
		case day%3 > 0:
			want = append(want, path+" [2 stimulus:text Where is order A-7002? 2 action:tool read {\"path\":\"orders/A-7002.md\"}]")
		}
	}
	foreign := filepath.Join(dir, "sessions", "foreign.db")
	Check(t, os.WriteFile(foreign, []byte("no session"), 0o600))

	var got []string
	for found := range folders.SearchAll(t.Context(), dir, "a-7002", 2) {
		if found.Err != nil {
			Holds(t, found.Err, found.Session.Path)
			got = append(got, found.Session.Path+" failed")
		} else {
			got = append(got, fmt.Sprint(found.Session.Path, " ", describeHits(found.Hits)))
		}
	}
	Equal(t, got, append(want, foreign+" failed"))
}

func TestSearchAllYieldsBeforeItHasOpenedOlderFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var paths []string
	for day := range 8 + 2*goruntime.GOMAXPROCS(0) {
		path := Store(t, dir, later(-day, Support{Turns: 1}.Events))
		info, err := sessionlog.Stat(path)
		Check(t, errors.Join(err, os.Chtimes(path, info.Started, info.Started)))
		paths = append(paths, path)
	}
	// The order holds though an old session has been written to since.
	Check(t, os.Chtimes(paths[2], time.Now(), time.Now()))
	oldest := len(paths) - 1
	var got []string
	for found := range folders.SearchAll(t.Context(), dir, "A-7001", 1) {
		Check(t, errors.Join(found.Err, os.RemoveAll(paths[oldest])))
		got = append(got, found.Session.Path)
	}
	Equal(t, got, paths[:oldest])
}

func TestSearchAllKeepsItsOrderThoughTheFilesAreOlderThanTheirSessions(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var paths, got []string
	for day := range 3 {
		paths = append(paths, Store(t, dir, later(-day, Support{Turns: 1}.Events)))
		written := time.Unix(int64(1000*day), 0)
		Check(t, os.Chtimes(paths[day], written, written))
	}
	for found := range folders.SearchAll(t.Context(), dir, "A-7001", 1) {
		got = append(got, found.Session.Path)
	}
	Equal(t, got, paths)
}

func TestSearchAllGoesThroughLongAndLiveSessions(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	Store(t, dir, later(-1000, Ticks{Count: 3000, PerWake: 3000, Failed: 2900}.Events))
	log, err := sessionlog.Create(dir, "live", sessionlog.Options{})
	Check(t, err)
	StartOn(t, log, Once(func(context.Context) error { return nil }), plainOptions).Converse("a needle")
	var got []string
	for found := range folders.SearchAll(t.Context(), dir, "needle", 0) {
		Check(t, found.Err)
		got = append(got, fmt.Sprint(found.Session.Status, describeHits(found.Hits)))
	}
	Equal(t, got, []string{"live[1 stimulus:text a needle]", "imported[1 system:failed the needle]"})
}

func TestSearchAllStopsWhenItIsTold(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for range 20 {
		Store(t, dir, Support{Turns: 1}.Events)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	sessions := 0
	for found := range folders.SearchAll(ctx, dir, "A-7001", 0) {
		Equal(t, len(found.Hits), 4)
		sessions++
		cancel()
	}
	Equal(t, sessions, 1)
	Equal(t, len(slices.Collect(folders.SearchAll(ctx, dir, "A-7001", 0))), 0)
	for range folders.SearchAll(t.Context(), dir, "A-7001", 0) {
		break
	}
}

func TestSearchAllSaysWhyItCannotBegin(t *testing.T) {
	dir := Files(t, map[string]string{"sessions": "a file"})
	for text, why := range map[string]string{"": "the text is empty", "x": "cannot read the data folder"} {
		found := slices.Collect(folders.SearchAll(t.Context(), dir, text, 0))
		Equal(t, len(found), 1)
		Holds(t, found[0].Err, why)
	}
}

// manySessions makes a data folder with 1,000 copies of a session.
func manySessions(b *testing.B, events iter.Seq2[event.Event, error]) (dir string) {
	dir = b.TempDir()
	content := read(b, Store(b, dir, events))
	for i := 1; i < 1000; i++ {
		Check(b, os.WriteFile(filepath.Join(dir, "sessions", fmt.Sprint(i, ".db")), content, 0o600))
	}
	return dir
}

// wordy streams a further message of 90 words after each reply.
func wordy(events iter.Seq2[event.Event, error]) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		moved := map[int64]int64{event.None: event.None}
		seq := int64(0)
		for e, err := range events {
			moved[e.Seq] = seq
			e.Ref = moved[e.Ref]
			batch := []event.Event{e}
			if strings.Contains(string(e.Extra), `"final":true`) {
				e.Extra = fmt.Appendf(nil, `{"content":"word ","chunk":{"of":"w%d"}}`, e.Seq)
				batch = append(batch, slices.Repeat([]event.Event{e}, 90)...)
			}
			for _, e := range batch {
				e.Seq = seq
				seq++
				if !yield(e, err) {
					return
				}
			}
		}
	}
}

func BenchmarkSearchAll(b *testing.B) {
	agent := Support{Turns: 20, Wrong: 9}.Events
	for name, events := range map[string]iter.Seq2[event.Event, error]{"support": agent, "wordy": wordy(agent)} {
		b.Run(name, func(b *testing.B) {
			dir := manySessions(b, events)
			Store(b, dir, Support{Turns: 21}.Events)
			b.Run("baseline-list", func(b *testing.B) {
				loopWithCPUTime(b, func() {
					_, _, err := sessionlog.List(dir)
					Check(b, err)
				})
			})
			b.Run("baseline-like", func(b *testing.B) {
				loopWithCPUTime(b, func() { likeInAll(b, dir) })
			})
			for _, c := range []struct {
				name, text string
				sessions   int
			}{{"absent", "A-9999", 0}, {"in-one", "A-7021", 1}, {"in-all", "A-7013", 1001}, {"in-every-turn", "has shipped", 1001}} {
				b.Run(c.name, func(b *testing.B) {
					loopWithCPUTime(b, func() {
						Equal(b, len(slices.Collect(folders.SearchAll(b.Context(), dir, c.text, 3))), c.sessions)
					})
				})
			}
		})
	}
}

// loopWithCPUTime also reports the time on all cores together, which other programs disturb less.
func loopWithCPUTime(b *testing.B, work func()) {
	cpuTime := func() time.Duration {
		var used syscall.Rusage
		Check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
		return time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	before := cpuTime()
	for b.Loop() {
		work()
	}
	b.ReportMetric((cpuTime()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
}

// likeInAll is the search that a user could write in SQL, on every core.
func likeInAll(b *testing.B, dir string) {
	paths, err := filepath.Glob(filepath.Join(dir, "sessions", "*.db"))
	Check(b, err)
	var group errgroup.Group
	group.SetLimit(goruntime.GOMAXPROCS(0))
	for _, path := range paths {
		group.Go(func() error {
			db, err := sql.Open("sqlite3", "file:"+path+"?mode=ro")
			if err != nil {
				return err
			}
			var count int
			return errors.Join(db.QueryRow("SELECT count(*) FROM events WHERE data LIKE '%A-9999%'").Scan(&count), db.Close())
		})
	}
	Check(b, group.Wait())
}
