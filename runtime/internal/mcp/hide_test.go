package mcp_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/mcpserver"
)

func lacks(t *testing.T, value any, part string) {
	t.Helper()
	if strings.Contains(fmt.Sprint(value), part) {
		t.Errorf("%q is in:\n%.4000s", part, fmt.Sprint(value))
	}
}

func textArguments(text string) string {
	arguments, _ := json.Marshal(values{"text": text})
	return string(arguments)
}

func TestAServerGetsItsOwnVariablesAndNoKeyOfOurs(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "ANYTHING", "npm_config__authToken", "UV_PUBLISH_TOKEN"} {
		t.Setenv(name, "ours")
	}
	for _, name := range []string{"LC_TIME", "npm_config_fund", "no_proxy", "USER", "TERM"} {
		t.Setenv(name, "passed")
	}
	entry := normal(t, "s")
	folder := t.TempDir()
	entry.Env = values{"TERM": "own", "DATA": folder, "MODE": "production", "API_TOKEN": `a"<é>/b`}
	result := newRig(t, entry).call("s_env", "")
	for _, text := range []string{result.Text, string(result.Structured)} {
		lacks(t, text, `"ours"`)
		Holds(t, text, `"LC_TIME":"passed"`, `"npm_config_fund":"passed"`, `"no_proxy":"passed"`, `"USER":"passed"`,
			`"TERM":"own"`, `"DATA":"`+folder, `"MODE":"[secret]"`, `"API_TOKEN":"[secret]"`)
	}
}

func TestValuesAreHiddenWhereverTheyComeOut(t *testing.T) {
	crashing := mcpserver.Stdio(t, "crashing", mcpserver.Crash)
	crashing.Env = values{"API_TOKEN": "hunter2", "LONGER_TOKEN": "hunter2-and-more", "ODD_TOKEN": `é"/<`, "PEM": "first-1ine\nsecond-1ine"}
	r := newRig(t, crashing, normal(t, "s"))
	Holds(t, r.problem(), "cannot log in with [secret]")
	Equal(t, r.awaitLine("crashing: cannot log in with "), "[secret]")

	for _, form := range []string{"hunter2-and-more", `é\"/<`, `é\"/\u003c`, `\u00e9\"/<`, `\u00e9\"\/<`, `é\\\"/<`, "%C3%A9%22%2F%3C"} {
		Equal(t, r.call("s_fail", textArguments(form)).Text, "[secret]")
	}
	tool := r.grow("s", "use_hunter2")
	Equal(t, []string{tool.Name, tool.Description}, []string{"s_use__secret_", "use_[secret]"})
	Equal(t, r.call(tool.Name, "").Text, "I am use_[secret]")

	r.call("s_log", textArguments("first-1ine\nsecond-1ine\n"+strings.Repeat("x", 1996)+"hunter2\n"+strings.Repeat("hunter2-and-more", 9000)+"\n"))
	r.Close()
	lacks(t, r.logged("s: "), "1ine")
	lacks(t, r.logged("s: "), "hu")
	Equal(t, len(r.logged("s: ")), 5)
}

func TestHidingBreaksNeitherSchemasNorJSON(t *testing.T) {
	entry := answering("s", `case $line in
		*tools/list*) reply '"result":{"tools":[{"name":"required","inputSchema":{"required":["password"],"description":"required","const":"hunter2"}}]}';;
		*) reply '"result":{"structuredContent":{"hunter2":[12345678,9007199254740993]}}';; esac`)
	entry.Env = values{"SSL_MODE": "required", "PASSWORD": "password", "TOKEN": "hunter2", "ACCOUNT": "12345678"}
	r := newRig(t, entry)
	Equal(t, string(r.tools()[0].Input), `{"const":"[secret]","description":"[secret]","required":["password"]}`)
	Equal(t, string(r.call("s_required", "").Structured), `{"[secret]":["[secret]",9007199254740993]}`)
}
