package cli_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

// A release is a folder with the data that it wrote, and what it printed for that. Neither must ever be made anew.
type release string

const (
	// firstRelease is commit a49ab67.
	firstRelease release = "testdata/release-1"
	// secondRelease wrote format 2: an agent with tools, a fork, a rerun, a watched program, a gated
	// run and an imported trace. A run was killed with events in its spool, and a listener with spans in its inbox.
	secondRelease release = "testdata/release-2"
)

// unpack gives the user the release's data folder. A spool is mostly zeros, so it is kept zipped.
func (r release) unpack(u *user) {
	Check(u.t, os.CopyFS(u.data(), os.DirFS(filepath.Join(string(r), "data"))))
	zipped, err := filepath.Glob(filepath.Join(u.data(), "sessions", "*.gz"))
	Check(u.t, err)
	for _, path := range zipped {
		file, err := os.ReadFile(path)
		Check(u.t, err)
		unzipping, err := gzip.NewReader(bytes.NewReader(file))
		Check(u.t, err)
		spool, err := io.ReadAll(unzipping)
		Check(u.t, err)
		Check(u.t, os.WriteFile(strings.TrimSuffix(path, ".gz"), spool, 0o600))
		Check(u.t, os.Remove(path))
	}
}

func (r release) printed(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join(string(r), "printed", name))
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

func (r release) checkJSON(u *user, name string, args ...string) {
	u.t.Helper()
	var now, released any
	u.decode(&now, args...)
	Check(u.t, json.Unmarshal([]byte(r.printed(u.t, name)), &released))
	Equal(u.t, withoutNewFields(now, released), released)
}

func (r release) checkSessions(u *user) {
	r.checkJSON(u, "sessions.json", "sessions", "--json")
	for _, session := range u.sessions() {
		id := session.ID
		r.checkJSON(u, id+".stats.json", "stats", id, "--json")
		Equal(u.t, u.out("export", id, "--format", "folded"), r.printed(u.t, id+".folded"))
		digest := fmt.Sprintf("%x", sha256.Sum256([]byte(u.out("events", id))))
		Equal(u.t, digest, strings.TrimSpace(r.printed(u.t, id+".events.sha256")))
	}
}

func TestTheFirstReleasesDataFolderOpensWhole(t *testing.T) {
	u := newUser(t)
	firstRelease.unpack(u)
	firstRelease.checkSessions(u)

	Holds(t, u.out("run", "--resume", "74266785", "-m", "8"), "from my best route so far")
	Holds(t, u.out("show", "last"), "wake 1", "wake 3")
}

func TestTheSecondReleasesDataFolderOpensWhole(t *testing.T) {
	u := newUser(t)
	secondRelease.unpack(u)
	secondRelease.checkSessions(u)

	u.out("run", "--resume", "2e2fbd66", "--for", "100ms")
	Holds(t, u.out("show", "2e2fbd66"), "wake 1", "wake 2")
}
