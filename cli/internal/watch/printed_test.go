package watch

import (
	"fmt"
	"testing"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/sessionlog"
)

func TestATypedLineKeepsItsPlaceHoweverLateTheRecorderIs(t *testing.T) {
	t.Parallel()
	log, err := sessionlog.Create(t.TempDir(), "program", sessionlog.Options{})
	Check(t, err)
	jobs := newQueue()
	output := newPrinted(&kernel.Load{Log: log.Journal(), Mutex: log.Journal().Mutex()}, jobs)

	_, _ = fmt.Fprintln(output.writer(payload.Stdout), "question")
	jobs.add(output.flush) // as its timer does
	output.addTyped(payload.Printed{Value: "typed"})
	_, _ = fmt.Fprintln(output.writer(payload.Stdout), "answer")
	output.end()
	jobs.finish(func() {})
	jobs.run()
	Check(t, log.Close())

	var texts []string
	for _, e := range Read(t, log.Path()).Events {
		texts = append(texts, payload.PrintedOf(e).Value)
	}
	Equal(t, texts, []string{"question\n", "typed", "answer\n"})
}
