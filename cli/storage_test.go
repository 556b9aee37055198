package cli_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

func TestAnUpgradeCanBeKilledAtAnyStage(t *testing.T) {
	const id = "74266785"
	u := newUser(t)
	firstRelease.unpack(u)
	u.killAtEveryStage([]string{"stats", id}, func(*process) {
		digest := fmt.Sprintf("%x", sha256.Sum256([]byte(u.quietly("events", id))))
		Equal(t, digest, strings.TrimSpace(firstRelease.printed(t, id+".events.sha256")))
		firstRelease.checkJSON(u, id+".stats.json", "stats", id, "--json")
		Holds(t, u.out("run", "--resume", id, "-m", "8"), "from my best route so far")
	})
}

func TestTheLargestModelCallIsImportedAndPrintedAsItWas(t *testing.T) {
	const open, shut = `{"model":"small","messages":[{"role":"user","content":"`, `"}]}`
	content := strings.Repeat("<", 32<<20-len(open)-len(shut)) // which an encoder for HTML would make six times as long
	line := `{"type":"kernel:engine:start","time":{"seq":0,"ms":1798000000000,"ns":0},"context":{},"data":` + open + content + shut + "}\n"
	u := newUser(t)
	u.write("large.jsonl", line)
	u.run(0, "import", "large.jsonl")
	if u.out("events", "last") != line {
		t.Error("events does not print what was imported")
	}
}
