package mcp_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brainflame/brainflame/internal/mcpconfig"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/mcpserver"
)

func TestNamesFitAndLeadToTheirOwnTools(t *testing.T) {
	long := strings.Repeat("x", 70)
	var entries []mcpconfig.Server
	for _, name := range []string{"a", "a_b", "a.b", "ä b", long + "1", long + "2"} {
		entries = append(entries, mcpserver.HTTP(t, name, mcpconfig.HTTP))
	}
	r := newRig(t, entries...)
	given := values{}
	for _, ownName := range []string{"b_echo", "read.file", "read_file", long + "1", long + "2"} {
		given[ownName] = r.grow("a", ownName).Name
	}
	for ownName, name := range given {
		Equal(t, r.call(name, "").Text, "I am "+ownName)
	}
	Equal(t, given["read.file"], "a_read_file")

	names := namesOf(r.tools())
	for _, name := range names {
		if !regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(name) || !r.MayHave(name) {
			t.Errorf("%q does not fit, or is not known by its prefix", name)
		}
	}
	slices.Sort(names)
	Equal(t, len(slices.Compact(names)), len(entries)*len(mcpserver.Tools)+len(given))
	Holds(t, names, " a_b_echo ", "__b_echo ")
}

func TestNamesDoNotDependOnTheOrderOfTheList(t *testing.T) {
	for _, list := range []string{`{"name":"a.b"},{"name":"a_b","description":"exact"}`, `{"name":"a_b","description":"exact"},{"name":"a.b"}`} {
		for _, tool := range newRig(t, answering("s", `reply '"result":{"tools":[`+list+`]}'`)).tools() {
			if (tool.Name == "s_a_b") != (tool.Description == "exact") {
				t.Errorf("of %s, the wrong one is called %s", list, tool.Name)
			}
		}
	}
}
