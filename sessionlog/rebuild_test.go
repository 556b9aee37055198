package sessionlog_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
	"github.com/brainflame/brainflame/internal/inside"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// The first release wrote these sessions, and its own code gave the views beside them. None
// of them must ever be made anew. The gated one is two runs of flock with --keep 5.
const (
	releasedSession = "testdata/format-1/sessions/flock.db"
	releasedViews   = "testdata/format-1-views.json"
	gatedSession    = "testdata/gated-1/flock.db"
	gatedViews      = "testdata/gated-1/views.json"
)

func storedViews(t *testing.T, path string) (v views) {
	Check(t, json.Unmarshal(read(t, path), &v))
	return v
}

// copyOf puts a session in a folder of its own.
func copyOf(t testing.TB, path string) string {
	copied := filepath.Join(t.TempDir(), "copy.db")
	Check(t, os.WriteFile(copied, read(t, path), 0o600))
	return copied
}

func execute(t testing.TB, path, statements string, args ...any) {
	t.Helper()
	db := openSQL(t, path)
	_, err := db.Exec(statements, args...)
	Check(t, errors.Join(err, db.Close()))
}

func numberIn(t testing.TB, path, query string) (n int64) {
	t.Helper()
	db := openSQL(t, path)
	Check(t, errors.Join(db.QueryRow(query).Scan(&n), db.Close()))
	return n
}

// A watchedReader counts the rebuilds that it has finished.
type watchedReader struct {
	*sessionlog.Reader
	rebuilds int
}

func watch(t testing.TB, path string) *watchedReader {
	reader, err := sessionlog.Open(path)
	Check(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	w := &watchedReader{Reader: reader}
	inside.Of(reader).Configure(index.Reading{Progress: func(done, all int64) {
		if done == all {
			w.rebuilds++
		}
	}})
	return w
}

func (w *watchedReader) trace(t testing.TB) *flame.Trace {
	t.Helper()
	trace, err := w.Trace()
	Check(t, err)
	return trace
}

// A visit is what someone who opens a session finds.
type visit struct {
	views
	rebuilds int
	loss     string
}

func visitTo(t testing.TB, path string) visit {
	t.Helper()
	reader := watch(t, path)
	v := viewsOf(t, reader.trace(t))
	info, err := reader.Info()
	Check(t, errors.Join(err, reader.Close()))
	return visit{views: v, rebuilds: reader.rebuilds, loss: info.Loss}
}

// checkMended checks that a visit has left one file, whose index the next visit can use.
func checkMended(t *testing.T, path string, want views) {
	t.Helper()
	Equal(t, namesIn(t, filepath.Dir(path)), []string{filepath.Base(path)})
	again := visitTo(t, path)
	Equal(t, again.views, want)
	if again.rebuilds > 0 {
		t.Error("the index was not left in the file")
	}
	Equal(t, numberIn(t, path, "PRAGMA user_version"), 2)
}

func checkUntouched(t *testing.T, path string, before []byte) {
	t.Helper()
	Equal(t, namesIn(t, filepath.Dir(path)), []string{filepath.Base(path)})
	if !bytes.Equal(read(t, path), before) {
		t.Error("the file has changed")
	}
}

// changeANumber damages a rollup, and leaves it well formed.
func changeANumber(t *testing.T, path string, random *rand.Rand) {
	db := openSQL(t, path)
	var key int64
	var data []byte
	const anyRollup = "SELECT key, data FROM rollups LIMIT 1 OFFSET ? % (SELECT count(*) FROM rollups)"
	Check(t, errors.Join(db.QueryRow(anyRollup, random.Int32()).Scan(&key, &data), db.Close()))
	execute(t, path, "UPDATE rollups SET data = ? WHERE key = ?", WithANumberChanged(random, data), key)
}

var damages = map[string]string{
	"deleted":     "DELETE FROM rollups",
	"one deleted": "DELETE FROM rollups WHERE key = (SELECT max(key) FROM rollups)",
	"dropped":     "DROP TABLE rollups",
	"garbled":     "UPDATE rollups SET data = zeroblob(length(data))",
	"misplaced":   fmt.Sprintf("UPDATE rollups SET key = key + 1000 WHERE key >> 58 = %d", index.Totals),
	"nameless":    fmt.Sprintf("UPDATE rollups SET key = key + 100000 WHERE key >> 58 = %d", index.Paths),
}

func TestAReleasedSessionOpensTheSameWhateverBecameOfItsRollups(t *testing.T) {
	t.Parallel()
	want := storedViews(t, releasedViews)
	check := func(name string, damage func(*testing.T, string)) {
		t.Run(name, func(t *testing.T) {
			path := copyOf(t, releasedSession)
			damage(t, path)
			Equal(t, visitTo(t, path).views, want)
			checkMended(t, path, want)
		})
	}
	check("whole", func(*testing.T, string) {})
	for name, statement := range damages {
		check(name, func(t *testing.T, path string) { execute(t, path, statement) })
	}
	for seed := range uint64(5) {
		check("a number changed", func(t *testing.T, path string) { changeANumber(t, path, rand.New(rand.NewPCG(seed, 0))) })
	}
}

// A kill seldom lands between two statements, so a trigger stops the upgrade at its last one.
func TestAnUpgradeThatStopsShortChangesNothing(t *testing.T) {
	t.Parallel()
	const schema = "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name"
	want := storedViews(t, releasedViews)
	path := copyOf(t, releasedSession)
	execute(t, path, "CREATE TRIGGER stop BEFORE UPDATE ON session BEGIN SELECT RAISE(FAIL, 'stopped'); END")
	before := column(t, path, schema)

	Equal(t, visitTo(t, path).views, want)
	Equal(t, numberIn(t, path, "PRAGMA user_version"), 1)
	Equal(t, column(t, path, schema), before)

	execute(t, path, "DROP TRIGGER stop")
	Equal(t, visitTo(t, path).views, want)
	checkMended(t, path, want)
}

func TestADamagedIndexGivesTheSameAnswers(t *testing.T) {
	t.Parallel()
	whole := Store(t, t.TempDir(), Random(3, 70_000)) // which has a node of sixteen blocks
	want := visitTo(t, whole)
	Equal(t, want.rebuilds, 0)
	check := func(name, statement string) {
		t.Run(name, func(t *testing.T) {
			path := copyOf(t, whole)
			execute(t, path, statement)
			got := visitTo(t, path)
			Equal(t, got.views, want.views)
			Equal(t, got.rebuilds, 1)
			checkMended(t, path, want.views)
		})
	}
	for name, statement := range damages {
		check(name, statement)
	}
	check("well formed and wrong", fmt.Sprintf("UPDATE rollups SET data = (SELECT data FROM rollups WHERE key = %d) WHERE key = %d",
		index.Totals.Key(0, 0), index.Totals.Key(1, 0)))
	check("older", "UPDATE session SET index_version = index_version - 1")
	check("newer", "UPDATE session SET index_version = index_version + 1")
	t.Run("numbers changed", func(t *testing.T) {
		path := copyOf(t, whole)
		random := rand.New(rand.NewPCG(1, 2))
		for range 12 {
			changeANumber(t, path, random)
			Equal(t, visitTo(t, path).views, want.views)
		}
	})
	t.Run("a page overwritten", func(t *testing.T) {
		path := copyOf(t, whole)
		page := numberIn(t, path, "SELECT rootpage - 1 FROM sqlite_schema WHERE name = 'rollups'")
		data := read(t, path)
		clear(data[page*4096:][:4096])
		Check(t, os.WriteFile(path, data, 0o600))
		Equal(t, visitTo(t, path).views, want.views)
	})
}

func TestATraceMendsDamageThatComesWhileItIsOpen(t *testing.T) {
	t.Parallel()
	whole := Store(t, t.TempDir(), Random(4, 20_000))
	want := visitTo(t, whole).views
	for name, statement := range damages {
		if name == "one deleted" || name == "nameless" {
			continue // the trace has no more need of those
		}
		t.Run(name, func(t *testing.T) {
			path := copyOf(t, whole)
			reader := watch(t, path)
			trace := reader.trace(t)
			execute(t, path, statement)
			Equal(t, viewsOf(t, trace), want)
			Equal(t, reader.rebuilds, 1)
		})
	}
}

func TestATraceWhoseBlocksHaveMovedFailsAndANewOneWorks(t *testing.T) {
	t.Parallel()
	path := Store(t, t.TempDir(), Ticks{Count: 1000, PerWake: 1000}.Events)
	reader, trace := Open(t, path)
	execute(t, path, "DELETE FROM log WHERE seq BETWEEN 3 AND 22;"+damages["garbled"]) // the first tick
	trace.Totals(flame.AllWakes)
	if !errors.Is(trace.Err(), index.ErrDamaged) {
		t.Errorf("the old trace's error is %v", trace.Err())
	}
	trace, err := reader.Trace()
	Check(t, err)
	Equal(t, trace.Of(event.Tick).Count, 999)
}

func TestASessionThatCannotBeWrittenIsIndexedElsewhere(t *testing.T) {
	t.Parallel()
	for name, protect := range map[string]func(*testing.T, string){
		"a read-only file": func(t *testing.T, path string) { Check(t, os.Chmod(path, 0o444)) },
		"a read-only folder": func(t *testing.T, path string) {
			Check(t, os.Chmod(filepath.Dir(path), 0o555))
			t.Cleanup(func() { _ = os.Chmod(filepath.Dir(path), 0o755) })
		},
		"another program's lock": func(t *testing.T, path string) { t.Cleanup(holdLock(t, path)) },
	} {
		t.Run(name, func(t *testing.T) {
			path := copyOf(t, releasedSession)
			execute(t, path, damages["deleted"])
			before := read(t, path)
			protect(t, path)
			Equal(t, visitTo(t, path).views, storedViews(t, releasedViews))
			checkUntouched(t, path, before)
		})
	}
}

func TestListingAndStreamingRebuildNothing(t *testing.T) {
	path := copyOf(t, releasedSession)
	_, err := sessionlog.Stat(path)
	Check(t, err)
	Read(t, path)
	checkUntouched(t, path, read(t, releasedSession))
}

func TestADeadReleasedSessionIsRecoveredAndThenIndexed(t *testing.T) {
	c := oldCorpse(t)
	want := visitTo(t, Store(t, t.TempDir(), func(yield func(event.Event, error) bool) {
		for _, e := range c.events {
			yield(e, nil)
		}
	}))
	path := copyOf(t, "testdata/spool-1/died.db")
	execute(t, path, damages["dropped"])
	Check(t, os.WriteFile(path+"-spool", c.spool, 0o600))
	Equal(t, visitTo(t, path).views, want.views)
	checkMended(t, path, want.views)
}

func TestARebuildReportsItsProgressWhileTheReaderStillAnswers(t *testing.T) {
	t.Parallel()
	path := Store(t, t.TempDir(), Ticks{Count: 2000, PerWake: 100}.Events)
	execute(t, path, damages["deleted"])
	reader, err := sessionlog.Open(path)
	Check(t, err)
	defer reader.Close()
	var percents []int64
	inside.Of(reader).Configure(index.Reading{Progress: func(done, all int64) {
		percents = append(percents, 100*done/all)
		_, err := reader.Info()
		Check(t, err)
	}})
	_, err = reader.Trace()
	Check(t, err)
	if !slices.IsSorted(percents) || percents[0] > 20 || slices.Index(percents, 100) != len(percents)-1 {
		t.Errorf("the progress went %v", percents)
	}
}

func TestARebuildCanBeCancelledAtAnyPoint(t *testing.T) {
	t.Parallel()
	damaged := Store(t, t.TempDir(), Ticks{Count: 2500, PerWake: 100}.Events)
	want := visitTo(t, damaged).views
	execute(t, damaged, damages["deleted"])
	for cancelAt := 1; ; cancelAt++ {
		path := copyOf(t, damaged)
		reader, err := sessionlog.Open(path)
		Check(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		var isInstalling bool
		inside.Of(reader).Configure(index.Reading{Context: ctx, Progress: func(done, all int64) {
			calls++
			if calls == cancelAt && done < all {
				isInstalling = len(namesIn(t, filepath.Dir(path))) > 1
				cancel()
			}
		}})
		_, err = reader.Trace()
		wasCancelled := ctx.Err() != nil
		cancel()
		Check(t, reader.Close())
		if !wasCancelled {
			Check(t, err)
			checkMended(t, path, want)
			return
		}
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled at call %d, the error is %v", cancelAt, err)
		}
		Equal(t, namesIn(t, filepath.Dir(path)), []string{"copy.db"})
		Equal(t, numberIn(t, path, "SELECT count(*) FROM rollups"), 0)
		if !isInstalling { // which counts a change in SQLite's header
			checkUntouched(t, path, read(t, damaged))
		}
	}
}

func TestClosingAReaderStopsItsRebuild(t *testing.T) {
	path := copyOf(t, releasedSession)
	reader, err := sessionlog.Open(path)
	Check(t, err)
	closed := make(chan error, 1)
	inside.Of(reader).Configure(index.Reading{Progress: func(int64, int64) {
		go func() { closed <- reader.Close() }()
		Eventually(t, "the close", reader.IsClosing)
	}})
	_, err = reader.Trace()
	Holds(t, err, "closed")
	Check(t, <-closed)
	checkUntouched(t, path, read(t, releasedSession))
}

func TestAnIndexIsNotInstalledUnderAWriterThatCameMeanwhile(t *testing.T) {
	t.Parallel()
	path := copyOf(t, releasedSession)
	reader, err := sessionlog.Open(path)
	Check(t, err)
	defer reader.Close()
	var log *sessionlog.Writer
	inside.Of(reader).Configure(index.Reading{Progress: func(int64, int64) {
		// The write-ahead log appears once the rebuild has decided to install.
		if log == nil && slices.Contains(namesIn(t, filepath.Dir(path)), "copy.db-wal") {
			log, err = sessionlog.Resume(t.TempDir(), path, sessionlog.Options{})
			Check(t, err)
			StartOn(t, log, ticking(500, quiet), plainOptions).Converse("go")
		}
	}})
	trace, err := reader.Trace()
	Check(t, err)
	Check(t, log.Close())
	trace.Refresh()
	got := viewsOf(t, trace)
	after := visitTo(t, path)
	Equal(t, got, after.views)
	Equal(t, after.rebuilds, 0)
	Equal(t, numberIn(t, path, "SELECT blocks FROM session"), (trace.LastSeq()+1)/4096)
}

// The baseline is to read the same events and do nothing with them.
func BenchmarkRebuild(b *testing.B) {
	const ticks, events = 25_000, 500_000
	path := Store(b, b.TempDir(), Ticks{Count: ticks, PerWake: ticks}.Events)
	measure := func(name string, prepare func(), use func(*sessionlog.Reader) error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				prepare()
				b.StartTimer()
				reader, err := sessionlog.Open(path)
				Check(b, err)
				Check(b, errors.Join(use(reader), reader.Close()))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*events), "ns/event")
		})
	}
	measure("rebuild", func() { execute(b, path, damages["deleted"]) }, func(reader *sessionlog.Reader) error {
		_, err := reader.Trace()
		return err
	})
	measure("stream", func() {}, func(reader *sessionlog.Reader) error {
		for _, err := range reader.Events(event.None) {
			if err != nil {
				return err
			}
		}
		return nil
	})
}
