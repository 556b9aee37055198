package wire

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxAttachmentDepth is how far down pieces are joined. Below it the latest piece stands.
const maxAttachmentDepth = 8

// An attachment is a value of unknown meaning, put together from the pieces that a stream
// brings. Strings are joined, objects merged and lists appended to. The zero value is empty.
type attachment struct {
	// It is the last of these that was set.
	kind   attachmentKind
	other  string // as JSON
	text   strings.Builder
	fields map[string]*attachment
	items  []*attachment
}

type attachmentKind uint8

const (
	isOther attachmentKind = iota
	isText
	isObject
	isList
)

// pieceOverhead stands for the memory of a field or an item, so that empty ones count too.
const pieceOverhead = 32

// add takes the next piece of the field of that name, and returns by how much it has grown.
func (a *attachment) add(name string, piece gjson.Result, depth int) (grown int) {
	switch {
	case piece.Type == gjson.String:
		a.kind = isText
		if !isProse(name) && piece.Str == a.text.String() {
			return 0 // a label, which every chunk repeats
		}
		a.text.WriteString(piece.Str)
		return len(piece.Str)
	case piece.IsObject() && depth < maxAttachmentDepth:
		a.kind = isObject
		for field, value := range piece.ForEach {
			grown += a.addField(field.Str, value, depth+1)
		}
	case piece.IsArray() && depth < maxAttachmentDepth:
		a.kind = isList
		whole := len(a.items) == 0 // the items of one list are apart
		for _, item := range piece.Array() {
			if whole {
				grown += a.newItem(item, depth+1)
			} else {
				grown += a.addItem(item, depth+1)
			}
		}
	case piece.Type != gjson.Null || a.kind == isOther && a.other == "":
		grown = len(piece.Raw) - len(a.other)
		a.kind = isOther
		a.other = piece.Raw
	}
	return grown
}

// isProse tells the fields whose pieces are words, where the same may well come twice.
func isProse(name string) bool {
	return name == "text" || name == "summary" || name == "content" || hasAny(name, "reason", "think") && !hasAny(name, "signature", "id")
}

// addFields takes the fields of a message or a call, but for its own, and for flags and counts.
func (a *attachment) addFields(piece gjson.Result, own []string) (grown int) {
	if !piece.IsObject() {
		return 0
	}
	for name, value := range piece.ForEach {
		if (value.Type == gjson.String || value.Type == gjson.JSON) && !slices.Contains(own, name.Str) {
			grown += a.addField(name.Str, value, 0)
		}
	}
	return grown
}

func (a *attachment) addField(name string, piece gjson.Result, depth int) (grown int) {
	if a.fields == nil {
		a.fields = map[string]*attachment{}
	}
	if a.fields[name] == nil {
		a.fields[name] = new(attachment)
		grown = len(name) + pieceOverhead
	}
	return grown + a.fields[name].add(name, piece, depth)
}

func (a *attachment) addItem(piece gjson.Result, depth int) int {
	if len(a.items) > 0 && a.items[len(a.items)-1].goesOnWith(piece) {
		return a.items[len(a.items)-1].add("", piece, depth)
	}
	return a.newItem(piece, depth)
}

func (a *attachment) newItem(piece gjson.Result, depth int) int {
	item := new(attachment)
	a.items = append(a.items, item)
	return pieceOverhead + item.add("", piece, depth)
}

// goesOnWith reports whether a piece is more of this item: words of the same type and place,
// or their signature. A signed item is finished.
func (a *attachment) goesOnWith(piece gjson.Result) bool {
	for _, name := range []string{"type", "index", "id"} {
		given := piece.Get(name).String()
		if given != "" && a.field(name) != "" && given != a.field(name) {
			return false
		}
	}
	hasWords := first(piece, "text", "summary", "thinking", "signature").Exists()
	return a.kind == isObject && hasWords && a.field("signature") == ""
}

// field gives a field that is a string or a number, or else "".
func (a *attachment) field(name string) string {
	field := a.fields[name]
	switch {
	case field == nil, field.kind == isOther && field.other == "null":
		return ""
	case field.kind == isOther:
		return field.other
	default:
		return field.text.String()
	}
}

func (a *attachment) value() any {
	switch a.kind {
	case isText:
		return a.text.String()
	case isObject:
		fields := object{}
		for name, field := range a.fields {
			fields[name] = field.value()
		}
		return fields
	case isList:
		return a.list()
	default:
		return json.RawMessage(a.other)
	}
}

func (a *attachment) list() []any {
	items := make([]any, len(a.items))
	for i, item := range a.items {
		items[i] = item.value()
	}
	return items
}

// filledFields leaves out the empty ones, which many servers send with every chunk.
func (a *attachment) filledFields() object {
	fields := object{}
	for name, field := range a.fields {
		if field.text.Len()+len(field.fields)+len(field.items)+len(field.other) > 0 {
			fields[name] = field.value()
		}
	}
	return fields
}
