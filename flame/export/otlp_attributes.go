package export

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/flame/export/internal/otlp"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime/event"
)

// The names are those of OpenTelemetry's semantic conventions 1.41, where they have one.

// fields are those of a payload. An imported one may have any shape, so each is read by itself.
type fields = map[string]gjson.Result

func fieldsOf(extra []byte) fields {
	if len(extra) == 0 {
		return nil
	}
	return gjson.ParseBytes(extra).Map()
}

// addNumber adds a field if it is a number.
func (o *openSpan) addNumber(key string, field gjson.Result) {
	if field.Type == gjson.Number {
		o.add(otlp.Float(key, field.Num))
	}
}

// addCount adds a field if it is a number above 0.
func (o *openSpan) addCount(key string, field gjson.Result) {
	if field.Num > 0 {
		o.add(otlp.Int(key, field.Int()))
	}
}

func (c *converter) describeStart(span *openSpan, s *flame.Span) {
	start := fieldsOf(c.current.Extra)
	switch s.Kind {
	case event.Load:
		c.load = payload.LoadOf(c.current)
	case event.Tick:
		span.addCount("brainflame.missed", start["missed"])
	case event.Engine:
		c.describeRequest(span, start)
	case event.Tool:
		span.Name = "execute_tool " + s.Name
		span.addText("gen_ai.operation.name", "execute_tool")
		span.addText("gen_ai.tool.name", s.Name)
		span.addText("gen_ai.tool.call.id", start["id"].String())
		span.fallbacks = append(span.fallbacks, otlp.Text("gen_ai.tool.type", "function"))
		c.addContent(span, "gen_ai.tool.call.arguments", start["arguments"])
	case event.Fetch:
		span.Kind = tracepb.Span_SPAN_KIND_CLIENT
		span.addText("http.request.method", start["method"].Str)
		span.add(serverAt(start["url"].Str)...)
		c.addContent(span, "url.full", start["url"]) // a model may have written it
	}
}

func (c *converter) describeEnd(span *openSpan, s *flame.Span, extra []byte) {
	end := fieldsOf(extra)
	span.addNumber("brainflame.waited_ms", end["waitedMs"])
	switch s.Kind {
	case event.Tick:
		span.addNumber("brainflame.hook_ms", end["hookMs"])
	case event.Engine:
		describeUsage(span, usage.OfCall(extra))
		c.describeReply(span, s.Outcome, end)
	case event.Tool:
		span.addText("brainflame.fault", end["error"].Get("kind").Str)
		c.addContent(span, "gen_ai.tool.call.result", end["result"])
	case event.Approval:
		span.addText("brainflame.answer", end["answer"].Str)
	case event.Fetch:
		span.addCount("http.response.status_code", end["status"])
	}
	c.addRest(span, otlp.Attributes(end["attributes"]))
}

func (c *converter) describeRequest(span *openSpan, start fields) {
	model := usage.ModelOf(c.current.Extra) // another runtime's call may name none
	span.Name = strings.TrimSpace("chat " + model)
	span.Kind = tracepb.Span_SPAN_KIND_CLIENT
	span.addText("gen_ai.operation.name", "chat")
	span.addText("gen_ai.request.model", model)
	span.addCount("gen_ai.request.max_tokens", start["maxTokens"])
	span.addNumber("gen_ai.request.temperature", start["temperature"])
	if start["schema"].IsObject() {
		span.addText("gen_ai.output.type", "json")
	}
	if c.sessionID != "" {
		span.fallbacks = append(span.fallbacks, otlp.Text("gen_ai.conversation.id", c.sessionID))
	}
	span.fallbacks = append(span.fallbacks, providerOf(c.load.Options)...)
	if c.withContent {
		call, _ := payload.ModelCallOf(c.current) // what fits is better than nothing
		addPrompt(span, call)
	}
}

// providerOf goes by the protocol, as the conventions do for a compatible server, which its address tells.
func providerOf(options payload.Options) []*otlp.Attribute {
	protocol, err := wire.Named(options.API)
	if err != nil {
		protocol = wire.Chat
	}
	address := options.BaseURL
	if options.Model != "" { // else the load is another runtime's, and the server is not known
		address = cmp.Or(address, protocol.DefaultURL)
	}
	return append(serverAt(address), otlp.Text("gen_ai.provider.name", strings.ToLower(protocol.Provider)))
}

func serverAt(address string) []*otlp.Attribute {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return nil
	}
	usualPorts := map[string]string{"http": "80", "https": "443"}
	server := []*otlp.Attribute{otlp.Text("server.address", parsed.Hostname())}
	port, err := strconv.Atoi(cmp.Or(parsed.Port(), usualPorts[parsed.Scheme]))
	if err == nil {
		server = append(server, otlp.Int("server.port", port))
	}
	return server
}

// describeUsage takes the tally that the session's totals are made of, so that the two agree.
func describeUsage(span *openSpan, used usage.Tally) {
	if used.Counted > 0 {
		span.add(otlp.Int("gen_ai.usage.input_tokens", used.Tokens.Input))
		span.add(otlp.Int("gen_ai.usage.output_tokens", used.Tokens.Output))
	}
	// A server that does not count these gives 0, which would pass for a count.
	if used.Tokens.Cached > 0 {
		span.add(otlp.Int("gen_ai.usage.cache_read.input_tokens", used.Tokens.Cached))
	}
	if used.Tokens.Reasoning > 0 {
		span.add(otlp.Int("gen_ai.usage.reasoning.output_tokens", used.Tokens.Reasoning))
	}
	if used.Billed > 0 {
		const picosPerDollar = 1e12
		span.add(otlp.Float("gen_ai.usage.cost", used.BilledPicos/picosPerDollar))
	}
}

func (c *converter) describeReply(span *openSpan, outcome event.Outcome, end fields) {
	stopReason := end["stopReason"].Str
	if stopReason != "" {
		span.add(otlp.TextList("gen_ai.response.finish_reasons", stopReason))
	}
	firstTokenMs := end["firstTokenMs"].Num
	if firstTokenMs > 0 {
		span.add(otlp.Float("gen_ai.response.time_to_first_chunk", firstTokenMs/1e3))
	}
	if c.withContent && outcome != event.Unfinished {
		reply, _ := payload.ModelReplyOf(c.current) // what fits is better than nothing
		addReply(span, reply, outcome)
	}
}

// addRest adds the fallbacks, the brain's own attributes and the content. A key may come only once.
func (c *converter) addRest(span *openSpan, annotations []*otlp.Attribute) {
	for _, fallback := range span.fallbacks {
		if !hasKey(annotations, fallback.Key) {
			span.add(fallback)
		}
	}
	own := span.Attributes
	for _, annotation := range annotations {
		isTaken := hasKey(own, annotation.Key) || hasKey(span.content, annotation.Key)
		if isTaken || !c.withContent && isContent(annotation) {
			span.DroppedAttributesCount++
		} else {
			span.add(annotation)
		}
	}
	span.add(span.content...)
}

func hasKey(attributes []*otlp.Attribute, key string) bool {
	return slices.ContainsFunc(attributes, func(a *otlp.Attribute) bool { return a.Key == key })
}
