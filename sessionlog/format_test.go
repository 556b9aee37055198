package sessionlog_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/brainflame/brainflame/flame"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/sessionlog"
)

// testdata/format-1 is a data folder that brainflame wrote in format version 1: a session
// of flock, long enough to have a rollup, and planner's store. It must never be made anew.
func TestFormat1StillOpensAndResumes(t *testing.T) {
	dir := t.TempDir()
	Check(t, os.CopyFS(dir, os.DirFS("testdata/format-1")))
	path := filepath.Join(dir, "sessions", "flock.db")

	reader, trace := Open(t, path)
	totals, _ := trace.Totals(flame.AllWakes)
	summary := map[string]string{}
	for _, total := range totals {
		summary[total.Name] = fmt.Sprint(total.Count, total.Time, total.Percentile(50))
	}
	Equal(t, summary["fly"], "87 6.591707ms 39.936µs")
	Equal(t, len(trace.World(trace.LastSeq())) > 36, true)
	Check(t, trace.Err())
	Check(t, reader.Close())

	brain := Once(func(ctx context.Context) error {
		var best map[string][]int
		_, err := runtime.StoreGet(ctx, "best", &best)
		runtime.Logf(ctx, "%v", best)
		return err
	})
	brain.Name = "planner"
	log, err := sessionlog.Resume(dir, path, sessionlog.Options{})
	Check(t, err)
	record := StartOn(t, log, brain, runtime.Options{}, "go").Wait()
	Holds(t, record.Lines("log"), "map[8:[0 5 6 1 3 2 7 4]]")
	last, err := record.Events[4816].MarshalJSON()
	Check(t, err)
	Equal(t, string(last), `{"type":"cognet:unload:complete","time":{"seq":4816,"ms":1798234427278,"ns":713884250},`+
		`"context":{"span":4815},"data":{"durationMs":0.00638,"name":"flock"}}`)
}
