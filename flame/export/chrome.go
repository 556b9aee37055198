package export

import (
	"bufio"
	"strings"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
)

// chromeColours are names that chrome://tracing reserves.
var chromeColours = map[event.Outcome]string{event.Failed: "terrible", event.Interrupted: "yellow", event.Unfinished: "grey"}

// chrome writes trace events, with a thread for each track.
func chrome(out *bufio.Writer, s Session) error {
	var t tracks
	var w walker
	w.OnStart = func(span *flame.Span) { t.start(span) }
	w.OnEnd = func(span *flame.Span) {
		track, _ := t.end(span)
		put(out, `,`+"\n"+`{"ph":"X","pid":1,"tid":%d,"ts":%.3f,"dur":%.3f,"name":%s,"cat":"%s,%s",`,
			track+1, float64(span.Start)/1e3, float64(span.Duration())/1e3, quote(span.Name), span.Kind, span.Outcome)
		if colour, ok := chromeColours[span.Outcome]; ok {
			put(out, `"cname":"%s",`, colour)
		}
		put(out, `"args":{"outcome":"%s","wake":%d,"tick":%d`, span.Outcome, span.Wake, span.Tick)
		if failure := w.failure(span); failure != nil {
			put(out, `,"error":%s`, quote(plain.Failure(failure)))
		}
		put(out, "}}")
	}
	w.onNote = func(e *event.Event) {
		track := 0
		if parent := t.open[e.Ref]; parent != nil {
			track = parent.track
		}
		put(out, `,`+"\n"+`{"ph":"i","s":"t","pid":1,"tid":%d,"ts":%.3f,"name":%s,"args":{"text":%s}}`,
			track+1, float64(e.Ns)/1e3, quote(strings.TrimPrefix(e.Type, "cognet:")), quote(noteText(e)))
	}
	put(out, `{"displayTimeUnit":"ms","traceEvents":[`+"\n"+`{"ph":"M","pid":1,"name":"process_name","args":{"name":%s}}`, quote(s.Brain))
	err := w.walk(s, out)
	for i := range t.list {
		put(out, `,`+"\n"+`{"ph":"M","pid":1,"tid":%d,"name":"thread_name","args":{"name":"lane %d"}}`, i+1, i+1)
	}
	put(out, "\n]}\n")
	return err
}
