package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// pageSize is how much of a track's profile waits in memory.
	pageSize = 32 << 10
	// maxFrames bounds the names; later ones share a frame.
	maxFrames = 50_000
	// frameSlot has room for any frame's number, so that another can be written over it.
	frameSlot = "%-6d"
)

// A profileWriter gathers a profile for each track. The format lists them one after
// another, so their pages wait in a temporary file.
type profileWriter struct {
	tracks
	file     *os.File
	size     int64
	err      error
	profiles []*trackProfile
	frames   map[string]int
	names    []string
	// openings holds, for each open span, where its frame's number stands.
	openings map[int64][]opening
}

type trackProfile struct {
	pages [][2]int64 // offset and length in the file
	page  []byte
	at    int64
}

type opening struct {
	profile      *trackProfile
	page, offset int
}

// speedscope writes evented profiles. A span that did not complete has its outcome in its frame's name.
func speedscope(out *bufio.Writer, s Session) error {
	file, err := os.CreateTemp("", "brainflame-export-*")
	if err != nil {
		return err
	}
	defer file.Close()         //nolint:errcheck // temporary
	_ = os.Remove(file.Name()) // it lasts while it is open
	p := &profileWriter{file: file, frames: map[string]int{}, openings: map[int64][]opening{}}
	w := walker{Fold: flame.Fold{OnStart: func(span *flame.Span) { p.opened(p.start(span), span.Start) }, OnEnd: p.ended}}
	if err := cmp.Or(w.walk(s, out), p.err); err != nil {
		return err
	}

	put(out, `{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"brainflame","name":%s,"shared":{"frames":[`, quote(s.Brain))
	for i, name := range p.names {
		put(out, `%s{"name":%s}`, comma(i), quote(name))
	}
	put(out, `]},"profiles":[`)
	for i, profile := range p.profiles {
		put(out, "%s\n"+`{"type":"evented","name":"lane %d","unit":"nanoseconds","startValue":0,"endValue":%d,"events":[`, comma(i), i+1, profile.at)
		for _, page := range profile.pages {
			if _, err := io.Copy(out, io.NewSectionReader(file, page[0], page[1])); err != nil {
				return err
			}
		}
		put(out, "%s]}", profile.page)
	}
	put(out, "]}\n")
	return nil
}

func comma(i int) string { return ","[:min(i, 1)] }

func (p *profileWriter) frame(name string) int {
	n, ok := p.frames[name]
	if !ok && len(p.names) >= maxFrames && name != "(other)" {
		return p.frame("(other)")
	} else if !ok {
		n, p.frames[name], p.names = len(p.names), len(p.names), append(p.names, name)
	}
	return n
}

// mark adds an opening or a closing for a span, and notes where its frame stands.
func (p *profileWriter) mark(kind byte, span *flame.Span, track int, ns int64) {
	for track >= len(p.profiles) {
		p.profiles = append(p.profiles, new(trackProfile))
	}
	profile := p.profiles[track]
	if len(profile.page) >= pageSize {
		_, err := p.file.WriteAt(profile.page, p.size)
		profile.pages = append(profile.pages, [2]int64{p.size, int64(len(profile.page))})
		p.err, p.size, profile.page = cmp.Or(p.err, err), p.size+int64(len(profile.page)), profile.page[:0]
	}
	profile.at = max(profile.at, ns)
	profile.page = fmt.Appendf(profile.page, `%s{"type":"%c","at":%d,"frame":`, comma(len(profile.page)+len(profile.pages)), kind, profile.at)
	p.openings[span.Seq] = append(p.openings[span.Seq], opening{profile, len(profile.pages), len(profile.page)})
	profile.page = fmt.Appendf(profile.page, frameSlot+"}", p.frame(span.Name))
}

func (p *profileWriter) opened(span *placed, ns int64) { p.mark('O', &span.Span, span.track, ns) }

// ended closes a span. One that outlives it goes on, from that moment, on another track.
func (p *profileWriter) ended(span *flame.Span) {
	track, moved := p.end(span)
	for _, survivor := range slices.Backward(moved) {
		p.mark('C', &survivor.Span, track, span.End)
	}
	p.mark('C', span, track, span.End)
	for _, survivor := range moved {
		p.opened(survivor, span.End)
	}
	// The outcome was not known when the span was opened.
	if span.Outcome != event.Complete {
		frame := fmt.Appendf(nil, frameSlot, p.frame(span.Name+" ["+span.Outcome.String()+"]"))
		for _, o := range p.openings[span.Seq] {
			if o.page == len(o.profile.pages) {
				copy(o.profile.page[o.offset:], frame)
			} else {
				_, err := p.file.WriteAt(frame, o.profile.pages[o.page][0]+int64(o.offset))
				p.err = cmp.Or(p.err, err)
			}
		}
	}
	delete(p.openings, span.Seq)
}
