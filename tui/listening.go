package tui

import (
	"strings"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// cannotStop is what Escape says in a listener's session.
const cannotStop notice = "brainflame only listens: it cannot stop a remote program."

// isRemote reports whether the session is a listener's, which has no brain to take a message or a command.
func (f facts) isRemote() bool { return inside.Of(f.info).Addresses != "" }

func (f facts) listens() bool { return f.isRemote() && f.live() }

func (f facts) awaitsFirstTrace() bool { return f.listens() && !exists(f.latestRoot) }

// listening is for the header, behind the latest wake.
func (s scene) listening() []run {
	if !s.listens() {
		return nil
	}
	text := "● listening"
	waiting := inside.Of(s.info).Waiting
	if waiting > 0 {
		text += " · " + plain.Count(waiting, "span") + " arriving"
	}
	return []run{{s.outcome[event.Running], text + "   "}}
}

// howToSend stands in for the flame graph until the first trace has come.
func (s scene) howToSend(width int) []string {
	listener := inside.Of(s.info)
	first, _, _ := strings.Cut(listener.Addresses, " ")
	first = strings.NewReplacer("[::]", "127.0.0.1", "0.0.0.0", "127.0.0.1").Replace(first)
	text := []string{
		"Listening for OTLP over HTTP and gRPC on " + listener.Addresses + ".",
		"Run your program with OTEL_EXPORTER_OTLP_ENDPOINT=http://" + first,
	}
	if listener.Waiting > 0 {
		text = []string{text[0], "A trace is arriving. It shows once its root span has ended, or it has gone quiet."}
	}
	return s.hint("\n"+strings.Join(text, "\n"), max(width, 4))
}
