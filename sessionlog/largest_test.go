package sessionlog_test

import (
	"bytes"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
	"github.com/brainflame/brainflame/sessionlog/jsonl"
)

// largestPayload is what the kernel lets a model call's start or end have.
const largestPayload = 32 << 20

// padded makes the largest payload of one with a gap, which is marked by a star.
func padded(payload string) string {
	return strings.Replace(payload, "*", strings.Repeat("x", largestPayload-len(payload)+len("*")), 1)
}

func TestTheLargestCallSurvivesTheDrainAKillAndAnImport(t *testing.T) {
	start := padded(request(append(numbered(0, 10), message("*"))))
	end := padded(`{"text":"*"}`)
	s := newScribe(t, create(t, sessionlog.Options{}))
	s.awaitCommit()
	release := holdLock(t, s.log.Path())
	call := spanIn(event.Engine, s.wake.Wake, 0)
	s.start(&call, s.wake.Seq, start)
	s.end(&call, end)
	s.payloads[call.Seq+1] = end

	recovered, _ := asIfKilled(t, s.log.Path())
	Equal(t, len(recovered.Events), 3)
	s.check(recovered.Events)

	release()
	drained := s.close()
	Equal(t, len(drained), 4)
	s.check(drained)

	var lines bytes.Buffer
	for _, e := range drained {
		line, err := e.MarshalJSON()
		Check(t, err)
		lines.Write(line)
		lines.WriteByte('\n')
	}
	path, _, err := jsonl.Import(t.Context(), t.TempDir(), "large", &lines, nil)
	Check(t, err)
	sameEvents(t, "the import", Read(t, path).Events, drained)
}
