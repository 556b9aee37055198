package cli_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
)

var update = flag.Bool("update", false, "record the session that init --agent writes again")

// recordShop makes a session of the agent of init, whose server has gone when it returns.
func (u *user) recordShop(messages ...string) {
	u.run(0, "init", "--agent", "shop")
	server := u.serve(
		model.Uses("find_order", `{"order":"1042"}`), model.Uses("refund", refund),
		model.Says("I am sorry about the kettle. You will get your 39 back.", 0), model.Says("Goodbye.", 0))
	args := []string{"run", "./shop", "--allow", "refund"}
	for _, text := range messages {
		args = append(args, "-m", text)
	}
	u.out(args...)
	server.Close()
	u.env = nil
}

func (u *user) testShop() (output string, err error) {
	command := exec.Command(filepath.Join(u.dir, "shop", "test.sh"))
	tools := u.t.TempDir()
	Check(u.t, os.Symlink(binary, filepath.Join(tools, "brainflame")))
	command.Env = append(u.command().Env, "PATH="+tools+":"+os.Getenv("PATH"))
	printed, err := command.CombinedOutput()
	return string(printed), err
}

func TestRecordTheSessionOfInit(t *testing.T) {
	if !*update {
		t.Skip("only with -update")
	}
	u := newUser(t)
	u.recordShop("My kettle leaks. Please refund order 1042.")
	events := strings.ReplaceAll(u.out("events", "last"), u.dir, "")
	Holds(t, events, `"refunded":39`)
	Check(t, os.WriteFile("agent/tests/refund.jsonl", []byte(events), 0o644))
}

func TestTheTestOfInitPassesUntilThePromptChanges(t *testing.T) {
	u := newUser(t)
	Holds(t, u.out("init", "--agent", "shop"), "./shop/test.sh")
	output, err := u.testShop()
	if err != nil {
		t.Fatalf("%v: after a change of cli/agent, run this package's tests with -update\n%s", err, output)
	}
	Holds(t, output, "No difference in 1 wake")

	u.write("shop/base.md", strings.Replace(string(bytesOf(t, "agent/base.md")), "brief and kind", "rude", 1))
	output, err = u.testShop()
	if err == nil {
		t.Errorf("the test has passed with another prompt:\n%s", output)
	}
	Holds(t, output, "wake 1", "think", "- You answer the customers of a small shop. Be brief and kind.", "+ You answer the customers of a small shop. Be rude.")
}

func TestARerunOpensOnItsDifference(t *testing.T) {
	u := newUser(t)
	u.recordShop("refund 1042", "bye")
	recorded := u.origins()[0].ID
	u.env = []string{"BRAINFLAME_MODEL=another"}
	stdout, stderr := u.run(0, "rerun", "last")
	Holds(t, stdout, "39 back", "Goodbye.")
	Holds(t, stderr, "No difference in 2 wakes")
	Equal(t, *u.origins()[0].RerunOf, recorded)

	u.write("shop/base.md", "Say no.")
	_, stderr = u.run(1, "rerun", recorded)
	_, advice, _ := strings.Cut(stderr, "`brainflame ")
	advice, _, _ = strings.Cut(advice, "`")
	u.show(strings.Fields(advice)...).press("", "+ Say no.")

	s := u.show("rerun", recorded)
	s.press("", "+ Say no.")
	s.gone("Message shop")
	s.press("m", "Sent:") // with no input to take it, a key acts at once
	s.Type("\x03")
	s.ends(1)
}

func TestAForkIsRerunFromItsOwnWakeOn(t *testing.T) {
	u := newUser(t)
	u.recordShop("refund 1042", "bye")
	u.write("shop/base.md", "Be formal.")
	server := u.serve(model.Says("Farewell.", 0))
	u.out("fork", "last", "--wake", "2")
	server.Close()
	u.env = nil
	u.write("case.jsonl", u.out("events", "last"))

	stdout, stderr := u.run(0, "rerun", "case.jsonl", "./shop")
	Equal(t, stdout, "Farewell.\n")
	Holds(t, stderr, "No difference in 1 wake")
	u.write("shop/base.md", "Be curt.")
	_, stderr = u.run(1, "rerun", "case.jsonl", "./shop")
	Holds(t, stderr, "wake 2", "- Be formal.", "+ Be curt.")
}

func TestALiveRerunGoesOnWithMoreMessages(t *testing.T) {
	u := newUser(t)
	u.recordShop("refund 1042")
	server := u.serve(model.Says("Anything else?", 0))
	stdout, _ := u.run(0, "rerun", "last", "--live", "-m", "thanks")
	Holds(t, stdout, "39 back", "Anything else?")
	Equal(t, len(server.Requests()), 1)
}

func TestARerunThatIsRefusedLeavesNoSession(t *testing.T) {
	u := newUser(t)
	u.out("run", "planner", "-m", "5")
	u.write("case.jsonl", u.out("events", "last"))
	for line, want := range map[string]string{
		"rerun":                  "needs SESSION",
		"rerun case.jsonl":       "name the brain",
		"rerun last -m hi":       "-m needs --live",
		"rerun last planner two": `no use for "two"`,
	} {
		_, stderr := u.run(2, strings.Fields(line)...)
		Holds(t, stderr, want)
	}
	Equal(t, len(u.origins()), 1)
}

func TestALiveRerunRecordsATestAgain(t *testing.T) {
	u := newUser(t)
	u.recordShop("refund 1042")
	u.write("shop/base.md", "Say no.")
	server := u.serve(model.Says("No.", 0))
	_, stderr := u.run(0, "rerun", "last", "--live")
	Holds(t, stderr, "differs")
	server.Close()
	_, stderr = u.run(0, "rerun", "last")
	Holds(t, stderr, "No difference")
	mustLack(t, stderr, "differs")
}
