package report

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/prompt"
)

// Each prompt repeats the conversation, so a page keeps each message once and a call lists their
// ids. Those lists would still grow with the square of the turns. So, as in the session's file,
// neighbouring ids form groups that are kept once too. Storing only the changes since the call
// before was rejected: for two agents that take turns, everything changes each time.

// mostPromptBytes has room for the largest request that is recorded.
const mostPromptBytes = 40 << 20

// prompts is what page/calls.js reads.
type prompts struct {
	Messages []shownMessage `json:"messages"`
	// Groups holds lists of ids. The id of the group at place n is -1-n.
	Groups [][]int `json:"groups"`
	// Calls has one for each of the report's calls, until there is no more room.
	Calls []exchange `json:"calls"`

	idOfJSON    map[string]int
	idOfMessage map[shownMessage]int
	idOfGroup   map[string]int
	bytes       int
}

type shownMessage struct {
	Role string `json:"role"`
	Text string `json:"text"`
	Size string `json:"size"`
}

// An exchange is what one call was sent, and what came back.
type exchange struct {
	// Sent and LeftOut have the ids of messages and of groups.
	Sent    []int `json:"sent"`
	LeftOut []int `json:"leftOut,omitempty"`
	// New has ranges of places in the prompt, from the first to past the last.
	New [][2]int `json:"new,omitempty"`
	// Changed has the id that the message at a place had in the call before.
	Changed map[int]int `json:"changed,omitempty"`
	// These are ids of messages too.
	Options       int `json:"options"`
	OptionsBefore int `json:"optionsBefore"`
	Reply         int `json:"reply"`
	// Remarks is on how the call went.
	Remarks string `json:"remarks,omitempty"`

	// summary is "3 new, 1 changed".
	summary string
}

// A request has its messages as JSON, and the ids of as many as have been stored.
type request struct {
	messages []string
	ids      []int
	options  string
}

func (r *Report) readPrompts(ctx context.Context) (*prompts, error) {
	p := &prompts{idOfJSON: map[string]int{}, idOfMessage: map[shownMessage]int{}, idOfGroup: map[string]int{}}
	read := func(seq int64) (request, error) {
		messages, rest, err := inside.Of(r.Reader).Prompt(seq)
		return request{messages: messages, options: optionsIn(rest)}, cmp.Or(context.Cause(ctx), err)
	}
	var before request
	for i, call := range r.Calls {
		if p.bytes > mostPromptBytes {
			r.note("The prompts are too large for one page, and are left out from model call %d on. %s", call.Number, r.advice())
			break
		}
		now, err := read(call.Span.Seq)
		if err != nil {
			return nil, err
		}
		previous, found := inside.Of(r.Trace).CallBefore(call.Span.Seq)
		isNextInReport := found && i > 0 && r.Calls[i-1].Span.Seq == previous.Seq
		if !isNextInReport {
			before = request{options: now.options}
			if found {
				before, err = read(previous.Seq)
			}
			if err != nil {
				return nil, err
			}
		}
		p.add(before, &now, call)
		before = now
	}
	return p, nil
}

// add sets now's ids. It spends almost nothing on the beginning that the two prompts share.
func (p *prompts) add(before request, now *request, call *Call) {
	shared := 0
	for shared < min(len(before.messages), len(now.messages)) && before.messages[shared] == now.messages[shared] {
		shared++
	}
	now.ids = append(make([]int, 0, len(now.messages)), before.ids[:min(shared, len(before.ids))]...)
	for _, message := range now.messages[len(now.ids):] {
		now.ids = append(now.ids, p.storeJSON(message))
	}

	e := exchange{
		Sent: p.grouped(now.ids), Changed: map[int]int{},
		Options: p.store("options", now.options), OptionsBefore: p.store("options", before.options),
		Reply: p.store("assistant", withCalls(call.Reply.Text, call.Reply.Calls)), Remarks: remarksOn(call.Reply),
	}
	rest := before.messages[shared:]
	comparison := prompt.Compare(rest, now.messages[shared:])
	for i, fate := range comparison.Fates {
		place := shared + i
		switch {
		case fate.Status == prompt.Changed:
			e.Changed[place] = p.storeJSON(rest[fate.Was])
		case fate.Status == prompt.Kept:
		case len(e.New) > 0 && e.New[len(e.New)-1][1] == place:
			e.New[len(e.New)-1][1]++
		default:
			e.New = append(e.New, [2]int{place, place + 1})
		}
	}
	var leftOut []int
	for _, place := range comparison.LeftOut {
		leftOut = append(leftOut, p.storeJSON(rest[place]))
	}
	e.LeftOut = p.grouped(leftOut)
	e.summary = summaryOf(len(now.messages), comparison, now.options != before.options)
	p.bytes += bytesForID * (len(e.Sent) + len(e.LeftOut) + 2*len(e.New) + 2*len(e.Changed))
	p.Calls = append(p.Calls, e)
}

func summaryOf(messages int, c prompt.Comparison, optionsDiffer bool) string {
	parts := []string{plain.Count(messages, "message")}
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, plain.Number(n)+" "+what)
		}
	}
	add(c.Count(prompt.New), "new")
	add(c.Count(prompt.Changed), "changed")
	add(len(c.LeftOut), "left out")
	if optionsDiffer {
		parts = append(parts, "other options")
	}
	return strings.Join(parts, ", ")
}

func remarksOn(reply payload.ModelReply) string {
	var parts []string
	if reply.StopReason != "" {
		parts = append(parts, "stop reason: "+reply.StopReason)
	}
	if reply.Refused {
		parts = append(parts, "the model refused")
	}
	for _, how := range reply.Sent {
		parts = append(parts, "sent "+how)
	}
	return plain.Line(dotted(parts...))
}

// optionsIn gives a request without its messages, as indented JSON.
func optionsIn(start string) string {
	var fields []string
	gjson.Parse(start).ForEach(func(name, value gjson.Result) bool {
		isMessages := name.Str == "messages" && value.IsArray()
		if !isMessages && !payload.IsBookkeeping(name.Str) {
			fields = append(fields, name.Raw+":"+value.Raw)
		}
		return true
	})
	return indented("{" + strings.Join(fields, ",") + "}")
}

// indented leaves alone what is no JSON, and what nests so deeply that it would grow many times over.
func indented(text string) string {
	const mostBrackets = 2000
	if strings.Count(text, "[")+strings.Count(text, "{") > mostBrackets {
		return text
	}
	var out bytes.Buffer
	err := json.Indent(&out, []byte(text), "", "  ")
	if err != nil || out.Len() > mostGrowth*len(text) {
		return text
	}
	return out.String()
}

func withCalls(text string, calls []payload.Call) string {
	var lines []string
	if text != "" {
		lines = append(lines, text)
	}
	for _, call := range calls {
		name, arguments := call.Function()
		lines = append(lines, "→ "+name+" "+string(arguments))
	}
	return strings.Join(lines, "\n")
}

// storeJSON shows a message of another runtime's shape as its JSON.
func (p *prompts) storeJSON(encoded string) int {
	id, isKnown := p.idOfJSON[encoded]
	if isKnown {
		return id
	}
	var message payload.Message
	err := json.Unmarshal([]byte(encoded), &message)
	text := withCalls(message.Content, message.Calls)
	if err != nil || text == "" && !gjson.Get(encoded, "content").Exists() {
		text = indented(encoded)
	}
	id = p.store(firstWords(message.Role, 24), text)
	p.idOfJSON[encoded] = id
	return id
}

func (p *prompts) store(role, text string) int {
	message := shownMessage{Role: role, Text: plain.Text(text), Size: plain.Size(int64(len(text)))}
	id, isKnown := p.idOfMessage[message]
	if !isKnown {
		id = len(p.Messages)
		p.idOfMessage[message] = id
		p.Messages = append(p.Messages, message)
		p.bytes += len(text)
	}
	return id
}

const (
	bytesForID   = 6
	largestGroup = 32
)

// grouped returns a short list that stands for ids. Where a group ends depends only on the ids
// there, so prompts that overlap share their groups. What follows the last end stays as it is.
func (p *prompts) grouped(ids []int) []int {
	if len(ids) <= largestGroup {
		return append([]int{}, ids...)
	}
	var groups []int
	start := 0
	for i := 1; i < len(ids); i++ {
		length := i + 1 - start
		if length == largestGroup || length > 1 && endsGroup(ids[i-1], ids[i]) {
			groups = append(groups, p.storeGroup(ids[start:i+1]))
			start = i + 1
		}
	}
	return append(p.grouped(groups), ids[start:]...)
}

// endsGroup holds for one pair in eight, by the top bits of a multiplicative hash.
func endsGroup(previous, id int) bool {
	const golden = 0x9e3779b97f4a7c15
	return (uint64(previous)*golden+uint64(id))*golden>>61 == 0
}

func (p *prompts) storeGroup(ids []int) int {
	key := make([]byte, 0, largestGroup*binary.MaxVarintLen32)
	for _, id := range ids {
		key = binary.AppendVarint(key, int64(id))
	}
	id, isKnown := p.idOfGroup[string(key)]
	if !isKnown {
		id = -1 - len(p.Groups)
		p.idOfGroup[string(key)] = id
		p.Groups = append(p.Groups, append([]int{}, ids...))
		p.bytes += bytesForID * len(ids)
	}
	return id
}
