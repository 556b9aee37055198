package sessionlog_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const spoolHeader = 4096

// A corpse is the files of a session whose process died with events in its spool.
type corpse struct {
	db, wal, spool []byte
	// events are all that it had recorded.
	events []event.Event
}

// holdLock takes the session's write lock, as another program might.
func holdLock(t testing.TB, path string) (release func()) {
	lock, err := openSQL(t, path).Begin()
	Check(t, err)
	return func() { Check(t, lock.Rollback()) }
}

func newCorpse(t testing.TB) corpse {
	reached := make(chan struct{})
	rig := StartOn(t, create(t, sessionlog.SmallRing), ticking(0, func(ctx context.Context, tick *runtime.Tick) error {
		runtime.Logf(ctx, "tick %d", tick.Number)
		if tick.Number == 3 {
			close(reached)
			<-ctx.Done()
		}
		return nil
	}), plainOptions)
	rig.Await("load:complete", 1)
	release := holdLock(t, rig.Log.Path())
	Check(t, rig.Send(t.Context(), "go"))
	<-reached
	path := rig.Log.Path()
	c := corpse{db: read(t, path), wal: read(t, path+"-wal"), spool: read(t, path+"-spool")}
	release()
	record := rig.Stop()
	c.events = record.Events[:record.Find("log:info tick 3")[0].Seq+1]
	return c
}

// pending returns where in the spool's file the records that wait begin and end.
func (c corpse) pending() (from, to int) {
	return spoolHeader + int(binary.NativeEndian.Uint64(c.spool[16:])), spoolHeader + int(binary.NativeEndian.Uint64(c.spool[8:]))
}

// recovered opens the session with another spool in place of its own.
func (c corpse) recovered(t testing.TB, spool []byte) (Record, sessionlog.Info) {
	path := filepath.Join(t.TempDir(), "died.db")
	for suffix, content := range map[string][]byte{"": c.db, "-wal": c.wal, "-spool": spool} {
		Check(t, os.WriteFile(path+suffix, content, 0o600))
	}
	record := Read(t, path)
	info, err := sessionlog.Stat(path)
	Check(t, err)
	Equal(t, info.Trouble, "")
	return record, info
}

type gap struct {
	Events    int
	Reason    string
	Uncounted bool
}

func gapsIn(t testing.TB, record Record) (sum gap) {
	for _, e := range record.Find("log:gap") {
		var g gap
		Check(t, e.Decode(&g))
		sum = gap{sum.Events + g.Events, g.Reason, sum.Uncounted || g.Uncounted}
	}
	return sum
}

// checkAccounted wants each recorded event to be there as it was, or else counted in a gap.
func checkAccounted(t testing.TB, damage string, recorded []event.Event, got Record, info sessionlog.Info) (lost gap) {
	t.Helper()
	missing := len(recorded)
	for _, e := range got.Events {
		if e.Type != event.Gap {
			Equal(t, e, recorded[e.Seq])
			missing--
		}
	}
	lost = gapsIn(t, got)
	if lost.Events > missing || lost.Events < missing && !lost.Uncounted {
		t.Errorf("%s: %d events are missing, and the gaps say %+v", damage, missing, lost)
	}
	if (lost != gap{}) != (info.Loss != "") {
		t.Errorf("%s: the gaps say %+v, and the session says %q", damage, lost, info.Loss)
	}
	return lost
}

func TestNoChangeToAByteOfASpoolGoesUnsaid(t *testing.T) {
	t.Parallel()
	c := newCorpse(t)
	whole, info := c.recovered(t, c.spool)
	Equal(t, whole.Events, c.events)
	Equal(t, info.Loss, "")

	from, to := c.pending()
	random := rand.New(rand.NewPCG(1, 1))
	var places []int
	for i := range 40 {
		places = append(places, i, 296+i%16, from+i, to-1-i, from+random.IntN(to-from), from+random.IntN(to-from))
	}
	costs := map[int]int{}
	for _, at := range places {
		spool := slices.Clone(c.spool)
		spool[at] ^= byte(1 + random.IntN(255))
		got, info := c.recovered(t, spool)
		Equal(t, info.Status, sessionlog.Died)
		lost := checkAccounted(t, fmt.Sprint("byte ", at), c.events, got, info)
		if at >= from && lost.Uncounted {
			t.Errorf("byte %d: the loss could have been counted", at)
		}
		costs[lost.Events]++
	}
	// A label's definition takes the events that use it along.
	if costs[1] < len(places)/3 {
		t.Errorf("a changed event should cost only itself; changes by their cost: %v", costs)
	}
}

func TestASpoolThatIsRuinedIsSaidAndKept(t *testing.T) {
	c := newCorpse(t)
	from, to := c.pending()
	for damage, spool := range map[string][]byte{
		"emptied":       nil,
		"zeroed":        make([]byte, len(c.spool)),
		"overwritten":   bytes.Repeat([]byte{1}, len(c.spool)),
		"cut in half":   c.spool[:(from+to)/2],
		"header zeroed": append(make([]byte, spoolHeader), c.spool[spoolHeader:]...),
	} {
		got, info := c.recovered(t, spool)
		checkAccounted(t, damage, c.events, got, info)
		Holds(t, info.Loss, "damage")
		if !bytes.Equal(read(t, got.Path+"-spool-damaged"), spool) {
			t.Errorf("%s: the spool was not kept", damage)
		}

		log, err := sessionlog.Resume(t.TempDir(), got.Path, sessionlog.SmallRing)
		Check(t, err)
		rig := StartOn(t, log, ticking(1, quiet), plainOptions, "again")
		rig.Await("unload:complete", 1)
		Check(t, log.Close())
	}
}

func TestALiveLogGoesOnAfterABadRecord(t *testing.T) {
	t.Parallel()
	said := make(chan struct{})
	rig := Start(t, Brain(func(ctx context.Context, tick *runtime.Tick) error {
		tick.Stop()
		err := runtime.Emit(ctx, "cognet:victim", map[string]string{"value": tick.Text()})
		said <- struct{}{}
		return err
	}), plainOptions)
	rig.Await("load:complete", 1)
	release := holdLock(t, rig.Log.Path())
	Check(t, rig.Send(t.Context(), "first"))
	<-said
	spool, err := os.OpenFile(rig.Log.Path()+"-spool", os.O_WRONLY, 0)
	Check(t, err)
	defer spool.Close()
	_, err = spool.WriteAt([]byte("?"), int64(bytes.Index(read(t, spool.Name()), []byte("cognet:victim"))))
	Check(t, err)
	release()

	rig.Await("log:gap", 1)
	rig.Host.Log("a later commit", false)
	rig.Await("log:info", 1)
	Check(t, rig.Send(t.Context(), "second"))
	<-said
	rig.Await("run:complete", 2)
	info, err := rig.Reader.Info()
	Check(t, err)
	Holds(t, info.Loss, "cost it 1 event")
	Holds(t, rig.Log.Close(), "not whole", "cost it 1 event")
	Equal(t, Read(t, rig.Log.Path()).Lines("victim", "log:gap"), []string{"log:gap", "victim second"})
}

// testdata/spool-1 is a session that was killed with events in a spool of format 1, and what
// that release recovered from it. The spool's unused rest is cut off. It must never be made anew.
func oldCorpse(t testing.TB) corpse {
	c := corpse{db: read(t, "testdata/spool-1/died.db"), spool: make([]byte, spoolHeader+256<<10)}
	copy(c.spool, read(t, "testdata/spool-1/died.db-spool"))
	for line := range strings.Lines(string(read(t, "testdata/spool-1/events.jsonl"))) {
		var e event.Event
		Check(t, e.UnmarshalJSON([]byte(line)))
		c.events = append(c.events, e)
	}
	return c
}

func envelopes(events []event.Event) (lines []string) {
	for _, e := range events {
		line, _ := e.MarshalJSON()
		lines = append(lines, string(line))
	}
	return lines
}

func TestASpoolOfFormat1IsRecovered(t *testing.T) {
	c := oldCorpse(t)
	whole, info := c.recovered(t, c.spool)
	Equal(t, envelopes(whole.Events), envelopes(c.events))
	Equal(t, info.Status, sessionlog.Died)
	Equal(t, info.Loss, "")

	from, _ := c.pending()
	payload := bytes.Index(c.spool, []byte(`{"content":"Pick`))
	for at, want := range map[int]gap{
		from + 3: {0, "damaged", true},  // a length
		payload:  {1, "damaged", false}, // with no checksum, what still parses cannot be told
	} {
		spool := slices.Clone(c.spool)
		spool[at] = 0xff
		got, info := c.recovered(t, spool)
		Equal(t, checkAccounted(t, fmt.Sprint("byte ", at), whole.Events, got, info), want)
	}
}

func TestASessionThatWasClosedUnderALockIsClosedAndWhole(t *testing.T) {
	t.Parallel()
	rig := startEcho(t)
	release := holdLock(t, rig.Log.Path())
	rig.Host.Log("the last word", false)
	Check(t, rig.Log.Close())
	release()
	info, err := sessionlog.Stat(rig.Log.Path())
	Check(t, err)
	Equal(t, info.Status, sessionlog.Closed)
	Equal(t, Read(t, rig.Log.Path()).Lines("log"), []string{"log:info the last word"})
}

func TestASpanWhoseNameWasDamagedIsRecordedTheNextTime(t *testing.T) {
	t.Parallel()
	ran := make(chan struct{})
	rig := Start(t, Once(func(ctx context.Context) error {
		defer func() { ran <- struct{}{} }()
		return runtime.RunSystem(ctx, "victim", nothing)
	}), plainOptions)
	rig.Await("load:complete", 1)
	release := holdLock(t, rig.Log.Path())
	Check(t, rig.Send(t.Context(), "first"))
	<-ran
	spool, err := os.OpenFile(rig.Log.Path()+"-spool", os.O_WRONLY, 0)
	Check(t, err)
	defer spool.Close()
	_, err = spool.WriteAt([]byte("?"), int64(bytes.Index(read(t, spool.Name()), []byte("victim"))))
	Check(t, err)
	release()

	rig.Await("run:complete", 1)
	Eventually(t, "the log at rest", rig.Log.IsIdle)
	Check(t, rig.Send(t.Context(), "second"))
	<-ran
	rig.Await("run:complete", 2)
	Holds(t, rig.Log.Close(), "cost it 1 event")
	Equal(t, Read(t, rig.Log.Path()).Lines("system:start", "log:gap"), []string{"log:gap", "system:start victim"})
}
