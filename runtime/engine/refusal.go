package engine

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/brainflame/brainflame/internal/wire"
)

// A refusal is a server's complaint, to be searched for what it blames.
type refusal struct {
	*wire.Fault
	said string
}

// says takes a regular expression. Refusals are rare enough to compile it each time.
func (r refusal) says(expression string) bool {
	return regexp.MustCompile(expression).MatchString(r.said)
}

// saysUnknown tells "this is not taken here" from "this is wrong or missing".
func (r refusal) saysUnknown() bool {
	return r.says(`unsupported|(not|n't|no)\W(\w+\W){0,3}(support|allow|permit|enabl|recogni|accept|availab|implement|expect)|` +
		`unknown|unrecogni|unexpected|forbidden|extra.(input|field)|additional prop|deprecated|cannot find`)
}

// names reports whether it blames a field. A name that is also a common word must be set apart as one.
func (r refusal) names(field string) bool {
	name := regexp.QuoteMeta(strings.ToLower(field))
	switch {
	case r.Param == field, strings.HasPrefix(r.Param, field+"."), strings.HasPrefix(r.Param, field+"["):
		return true
	case strings.Contains(field, "_"), len(field) > len("include"):
		return r.says(`\b` + name + `\b`)
	default:
		return r.says("['\"`]"+name+"['\"`.\\[]|(^|body\\.|(param|field|argument|property)\\w*\\W+(\\w+\\W+)?)"+name+`\b`) && !r.says(`role\W+`+name)
	}
}

// changesFor lists the changes that may meet a fault, the likeliest and least harmful first.
// It goes by what the server says, and not by which server it is.
func changesFor(protocol *wire.Protocol, request wire.Request, fault *wire.Fault) []change {
	r := refusal{fault, strings.ToLower(fault.Param + " " + fault.Message)}
	r.said = strings.TrimSpace(r.said)
	switch {
	case fault.Cause == wire.TooLarge:
		return append(r.tokenLimits(protocol, request), withLessHistory(request, fault))
	case fault.Cause == wire.Refused:
		return slices.Concat(r.tokenLimits(protocol, request), r.fields(protocol, request), r.abilities(), r.history(protocol, request))
	case fault.Status == 404, fault.Status == 500, fault.Status == 501:
		// Some servers have no better status for what they cannot do.
		if r.saysUnknown() || r.says(`requires|no endpoints`) {
			return slices.Concat(r.fields(protocol, request), r.abilities())
		}
		if r.says(`\bitem\b|roles?\b|template`) {
			return r.history(protocol, request)
		}
	}
	return nil
}

func (r refusal) tokenLimits(protocol *wire.Protocol, request wire.Request) []change {
	switch {
	case protocol == wire.Chat && r.Cause == wire.Refused && r.names("max_completion_tokens"):
		return []change{withCompletionLimit}
	case protocol != wire.Anthropic || !r.names("max_tokens") || request.Extra["thinking"] != nil:
		return nil
	}
	sent, err := strconv.Atoi(string(request.Extra["max_tokens"]))
	if err != nil {
		sent = wire.DefaultMaxTokens
	}
	lower := sent / 4
	for _, named := range r.Numbers() {
		if named < sent && r.Cause == wire.Refused {
			lower = named
		}
	}
	if lower < 500 {
		return nil
	}
	return []change{withTokenLimit(lower)}
}

func (r refusal) fields(protocol *wire.Protocol, request wire.Request) (changes []change) {
	if protocol == wire.Chat && r.names("reasoning_effort") && r.says(`\bnone\b`) && r.says(`tool`) {
		changes = append(changes, withNoEffort)
	}
	sent := protocol.OptionalFields(request)
	for _, field := range slices.Sorted(maps.Keys(sent)) {
		isNamed := r.names(field) || field == "stream_options" && r.names("include_usage") ||
			field == protocol.SchemaField && r.says(`json.schema|structured.output|json mode|grammar`)
		isLimit := strings.HasPrefix(field, "max_") // without it a call may cost more, so a wrong value is not enough
		if isNamed && (!isLimit || r.saysUnknown()) {
			changes = append(changes, without(protocol, field, sent[field]))
		}
	}
	return changes
}

func (r refusal) abilities() (changes []change) {
	cannot := r.saysUnknown() || r.says(`requires?\b|no endpoints|cannot|can't`)
	// A place such as tools[0].name means that one tool is wrong, which its author must hear of.
	isOfTools := r.says(`\btools\b|tool.(support|use|call(ing|s)?|choice)\b|function.calling|functions\b`) &&
		!r.says(`tools\W\d|messages\W+\d|schema|tool_calls|tool_use|must (be )?follow`)
	if cannot && isOfTools {
		changes = append(changes, withoutTools)
	}
	if r.names("stream") || cannot && r.says(`\bstreaming\b`) {
		changes = append(changes, withoutStreaming)
	}
	if r.saysUnknown() && r.says(`\b(system|developer)\b`) {
		changes = append(changes, withoutSystem)
	}
	return changes
}

func (r refusal) history(protocol *wire.Protocol, request wire.Request) (changes []change) {
	if protocol == wire.Chat && r.names("reasoning_content") && !r.saysUnknown() {
		changes = append(changes, withEmptyThinking)
	}
	named := map[string]bool{}
	for _, kept := range keptIn(request.Messages) {
		for _, field := range protocol.KeptFields(*kept) {
			named[field] = true
		}
	}
	for _, field := range slices.Sorted(maps.Keys(named)) {
		if r.names(field) && r.saysUnknown() {
			changes = append(changes, withoutKeptField(protocol, field))
		}
	}
	if r.says(`(call|use).id\b|(calls|use)\W+(\d+\W+)?id\b`) && r.says(`length|long|pattern|format|a-z|character`) {
		changes = append(changes, withShortIDs)
	}
	if r.says(`signature|thinking|thought|reasoning|encrypted|\bitem\b`) || len(named) > 0 && r.saysUnknown() {
		changes = append(changes, withoutOldThinking, withPlainHistory)
	}
	if r.says(`messages?\W+\d|input\W+\d|\broles?\b|alternate|assistant|prefill|tool.(call|use|result|message)|function.(call|response)`) {
		changes = append(changes, withPlainHistory)
	}
	return changes
}
