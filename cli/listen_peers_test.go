package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

func TestPeerExportersSendToListen(t *testing.T) {
	modules := optIn(t, "BRAINFLAME_TEST_OTLP_SDKS")
	source, err := os.ReadFile("testdata/exporters/agent.js")
	Check(t, err)
	for _, protocol := range []string{"json", "protobuf", "grpc"} {
		for _, compression := range []string{"none", "gzip"} {
			t.Run(protocol+" "+compression, func(t *testing.T) {
				u := newUser(t)
				u.write("agent.mjs", string(source))
				Check(t, os.Symlink(modules, filepath.Join(u.dir, "node_modules")))
				l := u.startListening()
				agent := exec.Command("node", "agent.mjs", protocol)
				agent.Dir = u.dir
				agent.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + l.address, "OTEL_EXPORTER_OTLP_COMPRESSION=" + compression}
				complaints, err := agent.CombinedOutput()
				Equal(t, string(complaints), "")
				Check(t, err)
				l.stop()

				u.hasTotals(spanTotals{wakes: 1, spans: 4, calls: 2, input: 120})
				record := u.last()
				Equal(t, record.Lines("stimulus", "output", "engine:complete", "engine:interrupted", "tool:failed", "run:interrupted"), []string{
					"stimulus:text Where is order 17?", "engine:complete", "output:text I will look.",
					"tool:failed RangeError", "engine:interrupted", "run:interrupted",
				})
				Holds(t, record.JSONLines(), `"share":0.5,"tags":["a","b"]`, `"service.name":"shop"`)
			})
		}
	}
}
