package cli_test

import (
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

type listedSession struct {
	ID, Label string
	Failures  int
}

func (u *user) listed(flags ...string) (sessions []listedSession) {
	u.t.Helper()
	u.decode(&sessions, append([]string{"sessions", "--json"}, flags...)...)
	return sessions
}

func TestPruneSparesALabelledSession(t *testing.T) {
	u := newUser(t)
	Store(t, u.data(), Support{Turns: 1}.Events)
	kept := idOf(Store(t, u.data(), Support{Turns: 1}.Events))
	u.out("label", kept, "wrong refund")
	Holds(t, u.out("sessions"), "LABEL", "wrong refund")
	Holds(t, u.out("search", "WRONG"), "label  wrong refund")
	Holds(t, u.out("__complete", "label", ""), kept+"\tmade wrong refund")

	_, stderr := u.run(0, "prune", "--max-size", "1B")
	Holds(t, stderr, "deleted 1 session", "spared 1 labelled session")
	Equal(t, u.listed(), []listedSession{{ID: kept, Label: "wrong refund"}})

	_, stderr = u.run(1, "label", kept, "two\nlines")
	Holds(t, stderr, "one line")
	u.out("label", kept, "")
	u.out("prune", "--max-size", "1B")
	Equal(t, u.listed(), []listedSession{})
}

func TestALiveSessionCanBeLabelledFromOutside(t *testing.T) {
	u := newUser(t)
	p, stdin := u.converse("run", "planner")
	u.await("load:complete", 1)
	u.out("label", "last", "live one")
	_, err := stdin.Write([]byte("8 cities\n"))
	Check(t, err)
	Check(t, stdin.Close())
	Equal(t, p.status(), 0)
	u.out("run", "--resume", "last", "-m", "8 cities")
	Equal(t, u.listed()[0].Label, "live one")
	Equal(t, len(u.last().Find("run:complete")), 2)
}

func TestALabelIsTextInAReport(t *testing.T) {
	u := newUser(t)
	Store(t, u.data(), Support{Turns: 1}.Events)
	u.out("label", "last", "<b>@all</b>")
	Holds(t, u.out("export", "last", "--format", "markdown"), "Labelled `<b>@all</b>`")
	Holds(t, u.out("export", "last", "--format", "html"), "&lt;b&gt;@all&lt;/b&gt;")
}
