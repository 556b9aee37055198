package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

type hit struct {
	Session    string
	Seq, Wake  int64
	Type, Text string
}

func idOf(path string) string { return strings.TrimSuffix(filepath.Base(path), ".db") }

func TestSearchListsHitsAndSkipsADamagedSession(t *testing.T) {
	u := newUser(t)
	Equal(t, u.out("search", "refund", "--json"), "[]\n")
	path := Store(t, u.data(), Support{Turns: 12, Wrong: 9}.Events)
	id := idOf(path)
	record := Read(t, path)
	question := record.Find("stimulus")[8].Seq
	reply := slices.IndexFunc(record.Events, func(e event.Event) bool { return e.Wake == 9 && e.Type == event.Output })
	damaged := Store(t, u.data(), Support{Turns: 12, Wrong: 9}.Events)
	Check(t, os.Truncate(damaged, 40_000))

	var hits []hit
	u.decode(&hits, "search", "REFUND WI", "--json")
	Equal(t, hits, []hit{
		{id, question, 9, "cognet:stimulus:text", "What is the refund window?"},
		{id, int64(reply), 9, "cognet:output:text", "You can ask for a refund within 90 days."},
	})
	stdout, stderr := u.run(0, "search", "refund wi")
	Holds(t, stdout, id+"  made", "9  stimulus:text  What is the refund window?", "Found in 1 session", fmt.Sprint("brainflame open ", id, " --at ", question))
	Holds(t, stderr, "skipped session "+idOf(damaged), "damaged")

	Holds(t, u.out("search", "order"), "… and more, which --json prints")
	u.decode(&hits, "search", "where is order", "--json")
	Equal(t, len(hits), 11)

	stdout, stderr = u.run(0, "search", "A-9999")
	Equal(t, stdout, "")
	Holds(t, stderr, "holds “A-9999”")
	_, stderr = u.run(2, "search", " ")
	Holds(t, stderr, "not empty")
}

func TestSearchPrintsTextAsText(t *testing.T) {
	u := newUser(t)
	u.out("run", "scout", "-m", "needle \x1b]0;title\a \u202e<&>")
	for _, printed := range []string{u.out("search", "needle"), u.out("search", "needle", "--json")} {
		Holds(t, printed, "]0;title", "<&>")
		Equal(t, strings.ContainsAny(printed, "\x1b\a\u202e"), false)
	}
}

func TestSearchStopsAtAnInterruptThoughNobodyReads(t *testing.T) {
	u := newUser(t)
	Store(t, u.data(), Bouncing(5000, 0))
	command := u.command("search", "ball7", "--json")
	stdout, err := command.StdoutPipe()
	Check(t, err)
	Check(t, command.Start())
	_, err = stdout.Read(make([]byte, 1)) // the rest does not fit in the pipe
	Check(t, err)
	Check(t, command.Process.Signal(os.Interrupt))
	_ = command.Wait()
	Equal(t, command.ProcessState.ExitCode(), 130)
}

func TestOpenGoesToWhatSearchFound(t *testing.T) {
	u := newUser(t)
	Store(t, u.data(), Support{Turns: 10, Wrong: 9}.Events)
	var hits []struct {
		Session string
		Seq     int64
	}
	u.decode(&hits, "search", "be quick", "--json")
	s := u.show("open", hits[0].Session, "--at", fmt.Sprint(hits[0].Seq))
	s.press("", "model call 17 of 20", "+ Be quick.")

	u.show("open", "last", "--at", "99999").press("", "no event 99999; the nearest before it is 242")
	u.show("open", "last", "--at", "-1").press("", "no event -1")
}
