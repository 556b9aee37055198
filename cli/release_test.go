package cli_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

// firstRelease holds a data folder that commit a49ab67 wrote, and what that printed for it.
// It must never be made anew.
const firstRelease = "testdata/release-1"

func printedByRelease(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(firstRelease, "printed", name))
	Check(t, err)
	return string(text)
}

// withoutNewFields drops the keys that the released JSON does not have, since JSON may gain some.
func withoutNewFields(now, released any) any {
	switch now := now.(type) {
	case map[string]any:
		before, _ := released.(map[string]any)
		kept := map[string]any{}
		for key := range before {
			kept[key] = withoutNewFields(now[key], before[key])
		}
		return kept
	case []any:
		before, _ := released.([]any)
		for i := range min(len(now), len(before)) {
			now[i] = withoutNewFields(now[i], before[i])
		}
	}
	return now
}

func printsAsReleased(t *testing.T, u *user, name string, args ...string) {
	t.Helper()
	var now, released any
	u.decode(&now, args...)
	Check(t, json.Unmarshal([]byte(printedByRelease(t, name)), &released))
	Equal(t, withoutNewFields(now, released), released)
}

func TestTheReleasedDataFolderOpensWhole(t *testing.T) {
	u := newUser(t)
	Check(t, os.CopyFS(u.data(), os.DirFS(filepath.Join(firstRelease, "data"))))
	printsAsReleased(t, u, "sessions.json", "sessions", "--json")

	var sessions []struct{ ID, Brain string }
	u.decode(&sessions, "sessions", "--json")
	for _, session := range sessions {
		id := session.ID
		printsAsReleased(t, u, id+".stats.json", "stats", id, "--json")
		Equal(t, u.out("export", id, "--format", "folded"), printedByRelease(t, id+".folded"))
		digest := fmt.Sprintf("%x", sha256.Sum256([]byte(u.out("events", id))))
		Equal(t, digest, strings.TrimSpace(printedByRelease(t, id+".events.sha256")))
	}

	Holds(t, u.out("run", "--resume", "74266785", "-m", "8"), "from my best route so far")
	Holds(t, u.out("show", "last"), "wake 1", "wake 3")
}
