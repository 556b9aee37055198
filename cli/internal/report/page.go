package report

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"strings"

	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/runtime/event"
)

//go:embed page/*.html page/*.css page/*.js
var pageFiles embed.FS

// joined returns the page's files as one text. Both styles and scripts depend on their order.
func joined(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		content, err := pageFiles.ReadFile("page/" + name)
		if err != nil {
			panic(err) // the program was built with it
		}
		text.Write(content)
	}
	return text.String()
}

// A page is what the template is given. The conversation is written as HTML, so that it can be
// read and searched without scripts. Those draw the graph and the prompts from JSON.
type page struct {
	*Report
	Policy  string
	Style   template.CSS
	Script  template.JS
	Graphs  graphs
	Prompts *prompts

	placeOfCall map[*Call]int
	stepOfSpan  map[int64]*Step
	// dearest and longest are the most that a wake has cost, and has taken in nanoseconds.
	dearest, longest float64
}

// Page gives the report as one HTML file that needs no other.
func (r *Report) Page(ctx context.Context) (file []byte, err error) {
	style := joined("base.css", "summary.css", "graph.css", "conversation.css", "narrow.css")
	script := joined("dom.js", "graph.js", "controls.js", "calls.js", "keys.js")
	p := &page{Report: r, Style: template.CSS(style), Script: template.JS(script), Policy: policyFor(style, script)}
	p.Graphs, err = r.readGraphs(ctx)
	if err != nil {
		return nil, err
	}
	p.Prompts, err = r.readPrompts(ctx)
	if err != nil {
		return nil, err
	}
	p.index()

	layout, err := template.New("page").Funcs(template.FuncMap{
		"line":     plain.Line,
		"text":     plain.Text,
		"number":   plain.Number[int64],
		"duration": plain.Duration,
		"spent":    spent,
		"tokens":   usage.Usage.InAndOut,
		"figures":  figures,
		"prose":    prose,
		"passage":  passageOf,
		"folded":   foldedPassageOf,
		"closed":   closedPassageOf,
		"page":     func() *page { return p },
	}).Parse(joined("page.html"))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = layout.Execute(&out, p)
	return out.Bytes(), err
}

// policyFor forbids every fetch, and every style and script but these. The one image is the empty icon,
// without which a browser would ask a server for one.
func policyFor(style, script string) string {
	return strings.Join([]string{
		"default-src 'none'",
		"base-uri 'none'",
		"form-action 'none'",
		"img-src data:",
		"style-src " + hashSource(style),
		"script-src " + hashSource(script),
	}, "; ")
}

// hashSource is how a Content-Security-Policy allows one inline text, and no other.
func hashSource(text string) string {
	digest := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}

func (p *page) index() {
	p.placeOfCall = map[*Call]int{}
	for place, call := range p.Calls[:len(p.Prompts.Calls)] {
		p.placeOfCall[call] = place
	}
	p.stepOfSpan = p.stepsBySpan()
	for _, turn := range p.Turns {
		p.longest = max(p.longest, float64(turn.Span.Duration()))
		if turn.Usage.CostUSD != nil {
			p.dearest = max(p.dearest, *turn.Usage.CostUSD)
		}
	}
}

// PlaceOf returns a call's place among the prompts, or -1 if there was no room for it.
func (p *page) PlaceOf(call *Call) int {
	place, found := p.placeOfCall[call]
	if !found {
		return -1
	}
	return place
}

// Changes says what a call was sent.
func (p *page) Changes(call *Call) string {
	place := p.PlaceOf(call)
	if place < 0 {
		return ""
	}
	return p.Prompts.Calls[place].summary
}

// StepOf is nil for a failure that lies past the end of the conversation.
func (p *page) StepOf(failure *Failure) *Step { return p.stepOfSpan[failure.Span.Seq] }

// States are those of the legend. Only a live session has spans that are running.
func (p *page) States() []State {
	states := []State{stateOf(event.Complete), stateOf(event.Failed), stateOf(event.Interrupted), stateOf(event.Unfinished)}
	if p.Trace.Extent().Live {
		states = append(states, stateOf(event.Running))
	}
	return states
}

// A weight is a wake's figure in the list of wakes, with its share of the greatest in percent.
type weight struct {
	Text    string
	Percent int
}

// WeightOf goes by cost, or by time if no wake has one.
func (p *page) WeightOf(turn *Turn) weight {
	switch {
	case p.dearest == 0:
		took := turn.Span.Duration()
		return weight{plain.Duration(took), int(100 * float64(took) / max(p.longest, 1))}
	case turn.Usage.Calls == 0:
		return weight{}
	case turn.Usage.CostUSD == nil:
		return weight{Text: turn.Usage.CostText()}
	default:
		return weight{turn.Usage.CostText(), int(100 * *turn.Usage.CostUSD / p.dearest)}
	}
}

// A passage is a labelled text. One with a Size is folded behind its Preview.
type passage struct {
	Label, Preview, Size string
	Body                 template.HTML
}

// passageOf folds a text that is long. Its language is that of [markdown.Highlight], or empty.
func passageOf(label, language, text string) passage {
	const mostLines, mostBytes = 8, 800
	if language == "json" && len(text) > 80 {
		text = indented(text)
	}
	if len(text) > mostBytes || strings.Count(text, "\n") >= mostLines {
		return foldedPassageOf(label, language, text)
	}
	return passage{Label: label, Body: highlighted(text, language)}
}

func foldedPassageOf(label, language, text string) passage {
	return passage{Label: label, Preview: firstWords(text, 100), Size: plain.Size(int64(len(text))), Body: highlighted(text, language)}
}

// closedPassageOf has no preview, for a text whose first words say little.
func closedPassageOf(label, text string) passage {
	closed := foldedPassageOf(label, "", text)
	closed.Preview = ""
	return closed
}

// figures joins texts as [dotted] does, so that a line breaks only behind a dot.
func figures(texts ...string) template.HTML {
	const opening = `<span class="figure">`
	escaped := template.HTMLEscapeString(dotted(texts...))
	return template.HTML(opening + strings.ReplaceAll(escaped, " · ", " ·</span> "+opening) + "</span>")
}
