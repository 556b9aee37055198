package mcpconfig_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/brainflame/brainflame/internal/mcpconfig"
	. "github.com/brainflame/brainflame/internal/testkit"
)

type (
	server = mcpconfig.Server
	values = map[string]string
)

func read(t *testing.T, text string) (servers []server, dir string) {
	t.Helper()
	dir = Files(t, values{"mcp.json": text, ".env": "# keys\nexport FROM_FILE='a b'\nBOTH=file\n", "bad.env": `A="hunter2`, "my server": ""})
	servers, err := mcpconfig.Read(filepath.Join(dir, "mcp.json"))
	Check(t, err)
	return servers, dir
}

func readEntry(t *testing.T, entry string) (server, string) {
	t.Helper()
	servers, dir := read(t, `{"mcpServers": {"s": `+entry+`}}`)
	return servers[0], dir
}

func TestEntriesOfEveryClient(t *testing.T) {
	t.Setenv("HOME", "/home/ada")
	t.Setenv("WORD", "hello")
	t.Setenv("EMPTY", "")
	const address = "https://mcp.example/v1"
	stdio, http, sse := mcpconfig.Stdio, mcpconfig.HTTP, mcpconfig.SSE
	cases := map[string]server{
		`{"command": "npx", "args": ["-y", 8080], "env": {"N": 1.50, "B": true, "U": null}, "autoApprove": ["x"], "trust": true}`: {
			Transport: stdio, Command: "npx", Args: []string{"-y", "8080"}, Env: values{"N": "1.50", "B": "true"},
		},
		`{"command": "x", "args": ["${WORD}", "${env:WORD}!", "${NOT_SET:-a:b}", "${EMPTY:-c}", "${EMPTY}", "${1} $WORD"]}`: {
			Transport: stdio, Command: "x", Args: []string{"hello", "hello!", "a:b", "c", "", "${1} $WORD"},
		},
		`{"command": "~/x", "args": ["~", "a~/", "${userHome}${/}b"], "cwd": "~/work"}`: {
			Transport: stdio, Command: "/home/ada/x", Args: []string{"/home/ada", "a~/", "/home/ada/b"}, Dir: "/home/ada/work",
		},
		`{"command": "x", "env": {"A": "$WORD", "B": "Bearer $WORD", "C": "pa$WORD", "D": "$NOT_SET"}}`: {
			Transport: stdio, Command: "x", Env: values{"A": "hello", "B": "Bearer hello", "C": "pa$WORD", "D": "$NOT_SET"},
		},
		`{"command": "x", "args": ["Authorization:${BOTH}"], "envFile": "${workspaceFolder}/.env", "env": {"BOTH": "entry"}}`: {
			Transport: stdio, Command: "x", Args: []string{"Authorization:entry"}, Env: values{"FROM_FILE": "a b", "BOTH": "entry"},
		},
		`{"command": "npx -y thing"}`:                             {Transport: stdio, Command: "npx", Args: []string{"-y", "thing"}},
		`{"url": "` + address + `", "headers": {"A": "${WORD}"}}`: {Transport: http, URL: address, Headers: values{"A": "hello"}},
		`{"serverUrl": "` + address + `"}`:                        {Transport: http, URL: address},
		`{"httpUrl": "` + address + `/sse"}`:                      {Transport: http, URL: address + "/sse"},
		`{"url": "` + address + `/sse?a=b"}`:                      {Transport: sse, URL: address + "/sse?a=b"},
		`{"url": "` + address + `", "type": "sse"}`:               {Transport: sse, URL: address},
		`{"url": "` + address + `", "type": "streamableHttp"}`:    {Transport: http, URL: address},
		`{"url": "` + address + `", "transport": "sse"}`:          {Transport: sse, URL: address},
	}
	for entry, want := range cases {
		got, dir := readEntry(t, entry)
		want.Name = "s"
		if want.Dir == "" {
			want.Dir = dir
		}
		diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(server{}))
		if diff != "" {
			t.Errorf("%s (-want +got):\n%s", entry, diff)
		}
	}
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	got, dir := readEntry(t, `{"command": "./my server", "cwd": "data"}`)
	Equal(t, []string{got.Command, got.Dir}, []string{dir + "/my server", dir + "/data"})

	workspace := Files(t, values{".vscode/mcp.json": `{"servers": {"s": {"command": "${workspaceFolder}/x"}}}`})
	t.Chdir(workspace)
	servers, err := mcpconfig.Read(".vscode/mcp.json")
	Check(t, err)
	Equal(t, []string{servers[0].Command, servers[0].Dir}, []string{workspace + "/x", workspace + "/.vscode"})
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	text := strings.ReplaceAll(`{ // mine
		"inputs": [],
		"servers": {"b": {"command": "x",}, /* off */ "off": {"disabled": true, "args": 1}},
		"mcpServers": {"c": {"command": "x"}, "a": {"command": "x", "enabled": true}, "not": {"enabled": false},},
	} // the end`, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	Check(t, err)
	for _, saved := range []string{text, "\uFEFF" + text, wide} {
		servers, _ := read(t, saved)
		var names []string
		for _, server := range servers {
			Check(t, server.Problem)
			names = append(names, server.Name)
		}
		Equal(t, names, []string{"a", "b", "c"})
	}
	for _, empty := range []string{"", "{ }", `{"mcpServers": {}}`} {
		servers, _ := read(t, empty)
		Equal(t, len(servers), 0)
	}
}

func quotesNoValue(t *testing.T, err error) {
	t.Helper()
	if err != nil && strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error quotes a value: %v", err)
	}
}

func TestABadFileNamesItsLine(t *testing.T) {
	cases := values{
		"{\n\"a\": hunter2}":              "line 2, column 6: this is not JSON; put text in double quotes",
		"{\n\n\"a\": \"C:\\hunter2\"}":    "line 3, column 6",
		"{\"a\": 1\n\"hunter2\": 2}":      "line 2, column 1: this is not JSON; look for a missing",
		"{\n\"a\": \"hunter2\"\n":         "line 2: the file ends too soon",
		"{\n\"mcpServers\": \"hunter2\"}": "line 2: an object is needed",
		`{"s": {"command": "hunter2"}}`:   `no "mcpServers"`,
	}
	for text, want := range cases {
		path := filepath.Join(Files(t, values{"mcp.json": text}), "mcp.json")
		_, err := mcpconfig.Read(path)
		Holds(t, err, path, want)
		quotesNoValue(t, err)
	}
	_, err := mcpconfig.Read(filepath.Join(t.TempDir(), "mcp.json"))
	if !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the error does not say that the file is missing: %v", err)
	}
}

func TestABadEntryHidesNoOther(t *testing.T) {
	cases := values{
		`{}`:                                  `no "command"`,
		`"hunter2"`:                           "must be an object",
		`{"command": ["hunter2"]}`:            `"command" must be a string`,
		`{"command": "x", "args": "hunter2"}`: `"args" must be a list`,
		`{"command": "x", "type": "hunter2"}`: `"type" is not known`,
		`{"url": "hunter2"}`:                  `valid "url"`,
		`{"command": "x", "env": {"A": ["hunter2"]}}`:         `A in "env" has an object or a list`,
		`{"command": "x", "env": {"A": "hunter2${NOT_SET}"}}`: `A in "env" uses the variable NOT_SET, which is not set`,
		`{"command": "x", "args": ["${input:api-key}"]}`:      "${input:api-key}, which only an editor can fill in",
		`{"command": "x", "envFile": "hunter2"}`:              `"envFile" cannot be read (no such file`,
		`{"command": "x", "envFile": "bad.env"}`:              `"envFile" is malformed`,
	}
	for entry, want := range cases {
		servers, dir := read(t, `{"mcpServers": {"bad": `+entry+`, "good": {"command": "x"}}}`)
		Holds(t, servers[0].Problem, `"bad"`, dir, want)
		quotesNoValue(t, servers[0].Problem)
		Check(t, servers[1].Problem)
	}
}

func TestSecrets(t *testing.T) {
	t.Setenv("MY_TOKEN", "t0k3n")
	t.Setenv("MY_NAME", "ada-1815-1852")
	cases := map[string][]string{
		`"env": {"API_KEY": "word", "PIN_TOKEN": "123", "A": "x1y2z3w", "B": "x1y2z3w4"}`:                  {"word", "x1y2z3w4"},
		`"env": {"A": "production", "B": "us-east-1", "C": "Europe/London", "PASSWORD": "staging"}`:        {"staging"},
		`"env": {"A": "kQzXwPlmNb", "B": "my-secret-value", "C": "4815162342", "D": "one two three four"}`: {"4815162342", "kQzXwPlmNb", "my-secret-value", "one two three four"},
		`"env": {"CREDENTIALS": "${workspaceFolder}/.env", "PATH": "/n0/such/bin:/bin", "A": "/n0/such"}`:  {"/n0/such"},
		`"env": {"DB": "postgres://ada:p%40ss@db/x"}`:                                                      {"p%40ss", "p@ss", "postgres://ada:p%40ss@db/x"},
		`"headers": {"Authorization": "Bearer abcd", "Accept": "application/json"}`:                        {"Bearer abcd", "abcd"},
		`"url": "https://ada:pass@mcp.example/${MY_TOKEN}?key=a%2Bbc&v=2&id=u1u2u3u4"`:                     {"a%2Bbc", "a+bc", "pass", "t0k3n", "u1u2u3u4"},
		`"args": ["-t${MY_TOKEN}", "${MY_NAME}", "--api-key", "sk-12345x", "--auth", "anonymous"]`:         {"sk-12345x", "t0k3n"},
		`"args": ["${NOT_SET}", {}], "env": {"API_KEY": "word"}`:                                           {"word"},
	}
	for fields, want := range cases {
		server, _ := readEntry(t, `{"command": "x", `+fields+`}`)
		Equal(t, server.Secrets(), want)
	}
}

func TestPlainWordsArePrivateButPathsAreNot(t *testing.T) {
	server, _ := readEntry(t, `{"command": "x", "env": {"A": "production", "B": "${workspaceFolder}", "C": "debug", "KEY": "word"}}`)
	Equal(t, server.Private(), []string{"production", "word"})
}
