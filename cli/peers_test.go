package cli_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/pilot"
	"github.com/brainflame/brainflame/internal/wire"
)

// These tests meet other people's programs and files, and so need more than Go.

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func get(address string) string {
	response, err := http.Get(address)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	var body json.RawMessage
	_ = json.NewDecoder(response.Body).Decode(&body)
	return response.Status + " " + string(body)
}

func TestPeerLlamaStreamsAndIsInterrupted(t *testing.T) {
	for _, api := range wire.Names() {
		t.Run(api, func(t *testing.T) { talkToLlama(t, api) })
	}
}

func startLlama(t *testing.T) string {
	program, weights, port := optIn(t, "BRAINFLAME_TEST_LLAMA_SERVER"), optIn(t, "BRAINFLAME_TEST_GGUF"), freePort(t)
	server := exec.Command(program, "-m", weights, "--host", "127.0.0.1", "--port", port, "--chat-template", "chatml", "--offline", "-c", "32768", "-np", "1")
	Check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	address := "http://127.0.0.1:" + port
	Eventually(t, "a healthy server", func() bool { return strings.HasPrefix(get(address+"/health"), "200") })
	return address
}

func talkToLlama(t *testing.T, api string) {
	u := newUser(t)
	address := startLlama(t)
	u.env = []string{"BRAINFLAME_MODEL=tiny", "BRAINFLAME_API=" + api, "OPENAI_BASE_URL=" + address + "/v1", "ANTHROPIC_BASE_URL=" + address}
	brain := Files(t, map[string]string{"main.ts": `loop(async ({ stop }) => { stop()
		const messages = air.render({ history: kernel.store.session.get() })
		for await (const e of kernel.stream({ messages, maxTokens: 12, temperature: 0 })) {
			console.log(e.type)
			if (e.type === "engine:text") await kernel.output("cognet:output:text", { content: e.content })
		}
		await kernel.run("1 + 1") })`})
	u.run(0, "run", brain, "-m", "hello", "-m", "again")
	Holds(t, u.last().Lines("log"), "engine:text:delta", "engine:done")
	Holds(t, string(u.last().Find("engine:start")[1].Data()), `"role":"tool"`)
	Holds(t, string(u.last().Find("engine:complete")[1].Data()), `"output":12`, `"firstTokenMs"`)
	Equal(t, u.last().Lines("engine:retry"), nil)

	for _, args := range [][]string{{"run", "zero", "-m", "hello"}, {"run", "--resume", "last", "-m", "again"}} {
		p := u.start("", args...)
		Eventually(t, "streamed words", func() bool { return len(strings.Fields(p.stdout.String())) > 5 })
		u.run(0, "interrupt", "last")
		Equal(t, p.status(), 0)
		Eventually(t, "the server's slot set free", func() bool { return strings.Contains(get(address+"/slots"), `"is_processing":false`) })
	}
	Equal(t, u.last().Lines("engine:i", "run:i"), slices.Repeat([]string{"engine:interrupted", "run:interrupted"}, 2))
	t.Logf("%d pieces streamed before the interrupts", len(u.last().Find("output")))
}

// otel-tui holds the OpenTelemetry collector's own receiver.
func TestPeerCollectorGetsEverySpanOfALiveRun(t *testing.T) {
	port := freePort(t)
	command := exec.Command(optIn(t, "BRAINFLAME_TEST_OTEL_TUI"), "--host", "127.0.0.1", "--http", port, "--grpc", freePort(t), "--disable-internal-metrics")
	command.Env = []string{"TERM=xterm-256color"}
	terminal, err := pilot.Start(command, 170, 50)
	Check(t, err)
	defer terminal.Close()
	s := screen{terminal, t}
	Eventually(t, "the receiver", func() bool { return get("http://127.0.0.1:"+port) != "" })

	u := newUser(t)
	u.run(1, "run", "faulty", "-m", "fail", "-m", "caught", "-m", "hang", "--interrupt-after", "1s", "--otlp", "http://127.0.0.1:"+port)
	s.press("", "unload")
	spans, shown := 0, regexp.MustCompile(`faulty \((\w{32})\)(?s:.*?)span count: (\d+)`)
	for trace, previous := 0, ""; trace < 5; trace++ {
		var match []string
		Check(t, s.Until("the next trace", func() bool {
			match = shown.FindStringSubmatch(s.Text())
			return match != nil && match[1] != previous
		}))
		n, _ := strconv.Atoi(match[2])
		spans, previous = spans+n, match[1]
		s.Type(pilot.Down)
	}
	Equal(t, spans, u.spanCount())
	Equal(t, strings.Count(s.Text(), "[!]"), 2) // the failed wake and the one with a caught failure; not the interrupted one
	t.Logf("%d spans arrived", spans)
}

func TestPeerSpeedscopesSchemaAcceptsTheExport(t *testing.T) {
	modules := optIn(t, "BRAINFLAME_TEST_NODE_MODULES")
	u := newUser(t)
	u.run(0, "export", Store(t, u.data(), Random(3, 20_000)), "--format", "speedscope", "-o", "out.json")
	node := exec.Command("node", "-e", `const valid = new (require("ajv"))({ strict: false }).compile(require("speedscope/dist/release/file-format-schema.json"))
		console.log(valid(require(process.argv[1])), valid({ profiles: 1 }))`, filepath.Join(u.dir, "out.json"))
	node.Env = append(os.Environ(), "NODE_PATH="+modules)
	output, _ := node.CombinedOutput()
	Equal(t, string(output), "true false\n")
}

// Each NAME.jsonl in the folder has its spans counted, by family and outcome, in NAME.counts.json.
func TestPeerAxonLogsImportWithTheirCounts(t *testing.T) {
	logs, _ := filepath.Glob(filepath.Join(optIn(t, "BRAINFLAME_TEST_AXON_LOGS"), "*.jsonl"))
	Equal(t, len(logs) > 0, true)
	u := newUser(t)
	for _, path := range logs {
		type counts struct{ Count, Failed, Interrupted, Unfinished int }
		var want struct {
			Events int
			Spans  map[string]counts
		}
		encoded, err := os.ReadFile(strings.TrimSuffix(path, "jsonl") + "counts.json")
		Check(t, err)
		Check(t, json.Unmarshal(encoded, &want))
		var s stats
		u.decode(&s, "stats", strings.TrimSpace(u.out("import", path)), "--json")
		got := map[string]counts{}
		for _, p := range s.Paths {
			family := map[string]string{"wake": "kernel:run", "tick": "cognet:tick", "phase": "cognet:phase", "engine": "kernel:engine"}[p.Kind]
			if sum := got[family]; family != "" {
				got[family] = counts{sum.Count + p.Count, sum.Failed + p.Failed, sum.Interrupted + p.Interrupted, sum.Unfinished + p.Unfinished}
			}
		}
		Equal(t, fmt.Sprint(s.Events, got), fmt.Sprint(want.Events, want.Spans))
	}
}
