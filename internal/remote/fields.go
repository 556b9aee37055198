package remote

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// A table is all the conventions, merged and parsed.
type table struct {
	signs map[string][]sign
	keys  [fieldCount][]key
}

type sign struct {
	value    string
	isSuffix bool
	role     traits
}

// A key is where a field may stand: see [convention].
type key struct {
	name, path                 string
	isList, isKept, isOfParent bool
}

var theTable = sync.OnceValue(func() *table {
	t := &table{signs: map[string][]sign{}}
	for _, c := range conventions() {
		t.addSigns(c.modelCall, isModelCall)
		t.addSigns(c.tool, isTool)
		for f, written := range c.keys {
			for _, text := range written {
				t.keys[f] = append(t.keys[f], parseKey(text))
			}
		}
	}
	return t
})

func (t *table) addSigns(written []string, role traits) {
	for _, text := range written {
		name, value, _ := strings.Cut(text, "=")
		value, isSuffix := strings.CutPrefix(value, "*")
		t.signs[name] = append(t.signs[name], sign{value, isSuffix, role})
	}
}

func parseKey(text string) (k key) {
	text, k.isOfParent = strings.CutPrefix(text, "^")
	text, k.path, k.isKept = strings.Cut(text, "#")
	k.name, k.isList = strings.CutSuffix(text, "*")
	return k
}

func (s sign) matches(value string) bool {
	if s.isSuffix {
		value = value[max(len(value)-len(s.value), 0):]
	}
	return strings.EqualFold(value, s.value)
}

// roleOf tells a model call and a tool from other spans. One that says nothing of its role
// is taken for a model call if it names a model and counts its tokens, and for a tool if it names one and its call.
func roleOf(r *Record) traits {
	signs := theTable().signs
	var role traits
	hasSaid := false
	for _, a := range r.Attributes {
		for _, s := range signs[a.Key] {
			hasSaid = true
			if role == 0 && s.matches(a.Text) {
				role = s.role
			}
		}
	}
	if role == isTool || role == 0 && hasSaid {
		return role
	}
	f := fields{attributes: r.Attributes}
	if role == 0 && f.has(callID) && f.has(toolName) {
		return isTool
	}
	if f.has(outputTokens) && f.has(inputTokens) {
		role |= hasTokens
	}
	if !role.has(isModelCall) && (role == 0 || !f.has(modelName)) {
		return 0
	}
	role |= isModelCall
	if f.has(prompt) || slices.ContainsFunc(r.Events, func(e Event) bool { return isMessageEvent(&e) }) {
		return role
	}
	if slices.ContainsFunc(loggingScopes, func(prefix string) bool { return strings.HasPrefix(r.Scope, prefix) }) {
		role |= sendsLogs
	}
	return role | awaitsLogs
}

// fields reads a span's attributes by the table.
type fields struct {
	attributes, ofParent Attributes
}

// A finding is a field's value, with the key that had it.
type finding struct {
	Value
	key     key
	isFound bool
}

func (f *fields) has(which field) bool {
	return slices.ContainsFunc(theTable().keys[which], func(k key) bool {
		if k.isList {
			return slices.ContainsFunc(f.attributes, k.spells)
		}
		return f.at(k).isFound
	})
}

// spells reports whether an attribute is a part of the list under a key.
func (k key) spells(a Attribute) bool {
	rest, isUnder := strings.CutPrefix(a.Key, k.name)
	return isUnder && rest != "" && '0' <= rest[0] && rest[0] <= '9'
}

func (f *fields) find(which field) finding {
	for _, k := range theTable().keys[which] {
		found := f.at(k)
		if found.isFound {
			return found
		}
	}
	return finding{}
}

func (f *fields) at(k key) finding {
	from := f.attributes
	if k.isOfParent {
		from = f.ofParent
	}
	if k.isList {
		list := listUnder(k, from)
		return finding{Value{list, true}, k, list != ""}
	}
	at := from.index(k.name)
	switch {
	case at < 0:
		return finding{}
	case k.path == "":
		return finding{from[at].Value, k, true}
	}
	part := gjson.Get(from[at].Text, k.path)
	if part.Type == gjson.String {
		return finding{Value{Text: part.Str}, k, true}
	}
	return finding{Value{part.Raw, true}, k, part.Type != gjson.Null && gjson.Valid(part.Raw)}
}

// use takes what a finding came from out of the attributes, which are then the rest.
func (f *fields) use(found finding) {
	k := found.key
	switch {
	case !found.isFound || k.isKept || k.isOfParent:
	case k.isList:
		f.attributes = slices.DeleteFunc(f.attributes, k.spells)
	default:
		at := f.attributes.index(k.name)
		f.attributes = slices.Delete(f.attributes, at, at+1)
	}
}

func (f *fields) take(which field) finding {
	found := f.find(which)
	f.use(found)
	return found
}

// number reads a finding that is a number from 0 up, even in a string.
func (found finding) number() (float64, bool) {
	const most = 1e12
	if !found.isFound {
		return 0, false
	}
	n, err := strconv.ParseFloat(found.Text, 64)
	return n, err == nil && 0 <= n && n <= most
}

func (found finding) count() (int, bool) {
	n, isNumber := found.number()
	return int(n), isNumber && n == math.Trunc(n)
}

// takeNumber leaves what is no number among the attributes.
func (f *fields) takeNumber(which field) *float64 {
	found := f.find(which)
	n, isNumber := found.number()
	if !isNumber {
		return nil
	}
	f.use(found)
	return new(n)
}

func (f *fields) takeCount(which field) int {
	found := f.find(which)
	n, isCount := found.count()
	if !isCount {
		return 0
	}
	f.use(found)
	return n
}

// serviceOf is empty for a program that has not named itself.
func serviceOf(resource Attributes) string {
	name := resource.Text("service.name")
	if strings.HasPrefix(name, "unknown_service") {
		return ""
	}
	return spanName(name)
}
