package event

import "strings"

// The types of the events that are not part of a span. A brain may add its own
// under "cognet:".
const (
	Stimulus        = "cognet:stimulus:text"
	Output          = "cognet:output:text"
	Action          = "cognet:action:typescript"
	ActionTool      = "cognet:action:tool"
	ActionResult    = "cognet:action:result"
	LogInfo         = "cognet:log:info"
	LogWarning      = "cognet:log:warning"
	LogError        = "cognet:log:error"
	EntityAdd       = "cognet:entity:add"
	EntityRemove    = "cognet:entity:remove"
	ComponentAdd    = "cognet:component:add"
	ComponentUpdate = "cognet:component:update"
	ComponentRemove = "cognet:component:remove"
	KnowledgeWrite  = "cognet:knowledge:write"
	KnowledgeRemove = "cognet:knowledge:remove"
	ClockPause      = "kernel:clock:pause"
	ClockResume     = "kernel:clock:resume"
	Interrupt       = "kernel:interrupt"
	EngineRetry     = "kernel:engine:retry"
	EngineReasoning = "kernel:engine:reasoning"
	Read            = "kernel:read"
	Gap             = "kernel:log:gap"
)

// A Kind says what a span stands for. Session files store these numbers.
type Kind uint8

// The kinds of span. Other is a span of an imported log whose family is unknown here.
const (
	NoSpan Kind = iota
	Wake
	Tick
	Phase
	System
	Engine
	Capsule
	Load
	Unload
	Other
	Tool
	Approval
	Fetch
)

var kinds = [...]struct{ name, family string }{
	Wake:    {"wake", "kernel:run"},
	Tick:    {"tick", "cognet:tick"},
	Phase:   {"phase", "cognet:phase"},
	System:  {"system", "cognet:system"},
	Engine:  {"engine", "kernel:engine"},
	Capsule: {"capsule", "kernel:capsule"},
	Load:    {"load", "cognet:load"},
	Unload:  {"unload", "cognet:unload"},
	Other:   {"other", ""},

	Tool:     {"tool", "kernel:tool"},
	Approval: {"approval", "kernel:approval"},
	Fetch:    {"fetch", "kernel:fetch"},
}

func (k Kind) known() Kind {
	if int(k) >= len(kinds) {
		return Other
	}
	return k
}

func (k Kind) String() string { return kinds[k.known()].name }

// Type returns the type of the event that leaves a span of this kind with the
// given outcome: its start for Running, else its end.
func (k Kind) Type(o Outcome) string {
	family := kinds[k.known()].family
	if o == Running {
		return family + ":start"
	}
	return family + ":" + o.String()
}

// An Outcome is the state of a span. Session files store these numbers.
type Outcome uint8

// The five states. No event says Unfinished: it is what readers call a span
// whose end can no longer come.
const (
	Running Outcome = iota
	Complete
	Failed
	Interrupted
	Unfinished
)

func (o Outcome) String() string {
	return [...]string{"running", "complete", "failed", "interrupted", "unfinished"}[min(o, Unfinished)]
}

// Span tells which kind of span the event belongs to and the state that it
// leaves the span in: Running for a start. Any other event gives NoSpan. A
// brain's own types never make spans, whatever they end in.
func (l Label) Span() (Kind, Outcome) {
	cut := strings.LastIndexByte(l.Type, ':')
	if cut <= 0 {
		return NoSpan, Running
	}
	var outcome Outcome
	switch l.Type[cut+1:] {
	case "start":
		outcome = Running
	case "complete":
		outcome = Complete
	case "failed":
		outcome = Failed
	case "interrupted":
		outcome = Interrupted
	default:
		return NoSpan, Running
	}
	family := l.Type[:cut]
	for kind := Wake; int(kind) < len(kinds); kind++ {
		if kinds[kind].family == family {
			return kind, outcome
		}
	}
	if strings.HasPrefix(l.Type, "cognet:") {
		return NoSpan, Running
	}
	return Other, outcome
}

// IsEnd reports whether the event ends a span.
func (l Label) IsEnd() bool {
	_, outcome := l.Span()
	return outcome != Running
}

// IsEntry reports whether the event is part of the conversation: a stimulus, an
// output or an action. A brain may read entries back; the rest is telemetry.
func (l Label) IsEntry() bool {
	rest, ok := strings.CutPrefix(l.Type, "cognet:")
	return ok && (strings.HasPrefix(rest, "stimulus:") || strings.HasPrefix(rest, "output:") ||
		strings.HasPrefix(rest, "action:"))
}

// IsWorld reports whether the event is a write to the world.
func (l Label) IsWorld() bool {
	switch l.Type {
	case EntityAdd, EntityRemove, ComponentAdd, ComponentUpdate, ComponentRemove:
		return true
	}
	return false
}
