package cli_test

import (
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

func TestSessionsListsOnlyThoseWithAFailedSpan(t *testing.T) {
	u := newUser(t)
	u.out("run", "faulty", "-m", "hang", "--interrupt-after", "20ms")
	Equal(t, u.listed("--failed"), []listedSession{})
	_, stderr := u.run(0, "sessions", "--failed")
	Holds(t, stderr, "No session", "has a failed span")

	u.out("run", "faulty", "-m", "caught", "-m", "caught")
	all := u.listed()
	Equal(t, []int{all[0].Failures, all[1].Failures}, []int{2, 0})
	Equal(t, u.listed("--failed"), all[:1])
	table := u.out("sessions", "--failed")
	Holds(t, table, "FAILURES", all[0].ID)
	Equal(t, strings.Contains(table, all[1].ID), false)
}
