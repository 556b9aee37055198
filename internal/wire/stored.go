package wire

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxStoredBytes and maxStoredNames bound a [Stored], which forgets the oldest first.
	maxStoredBytes = 32 << 20
	maxStoredNames = 4096
)

// Stored remembers what a server of [Responses] keeps for its client. A request may name an earlier
// response or a conversation in place of its history, and an item in place of its content.
// The zero value is ready for use.
type Stored struct {
	known map[string]*storedItems
	// added has the names, oldest first.
	added []storedName
	bytes int
}

// storedItems are the JSON of some items, and those that came before them.
type storedItems struct {
	before *storedItems
	items  []string
}

type storedName struct {
	name  string
	items *storedItems
	bytes int
}

// A StoredRequest is one whose names have been looked up.
type StoredRequest struct {
	// Body has all that the model is shown, as far as that is known.
	Body []byte

	input        storedItems
	conversation string
}

// Expand takes the body of a request.
func (s *Stored) Expand(body []byte) *StoredRequest {
	fields := gjson.GetManyBytes(body, "input", "previous_response_id", "conversation")
	input, previous, conversation := fields[0], fields[1].Str, fields[2]
	r := &StoredRequest{Body: body, conversation: conversation.Str + conversation.Get("id").Str}
	r.input.before = s.known[previous+r.conversation] // a request has only one of them
	isExpanded := r.input.before != nil
	for _, item := range input.Array() {
		named := s.known[text(item, "id")]
		if text(item, "type") == "item_reference" && named != nil {
			r.input.items = append(r.input.items, named.items...)
			isExpanded = true
		} else {
			r.input.items = append(r.input.items, item.Raw)
		}
	}
	if isExpanded && input.Index > 0 {
		whole := "[" + strings.Join(r.input.all(), ",") + "]"
		r.Body = slices.Concat(body[:input.Index], []byte(whole), body[input.Index+len(input.Raw):])
	}
	return r
}

func (i *storedItems) all() []string {
	var lists [][]string
	for ; i != nil; i = i.before {
		lists = append(lists, i.items)
	}
	slices.Reverse(lists)
	return slices.Concat(lists...)
}

// Remember takes the body of the request's reply, streamed or whole.
func (s *Stored) Remember(request *StoredRequest, reply []byte) {
	reader := &responsesReader{gatherer: quietGatherer()}
	_ = reader.read(bytes.NewReader(reply), reader) // one that is cut short has no id
	whole := &storedItems{before: request.input.before, items: slices.Clone(request.input.items)}
	for _, item := range reader.items {
		if item.isDone && item.whole.IsObject() {
			output := strings.Clone(item.whole.Raw)
			whole.items = append(whole.items, output)
			s.add(text(item.whole, "id"), &storedItems{items: []string{output}})
		}
	}
	s.add(reader.id, whole)
	s.add(request.conversation, whole)
}

func (s *Stored) add(name string, items *storedItems) {
	if name == "" {
		return
	}
	if s.known == nil {
		s.known = map[string]*storedItems{}
	}
	added := storedName{name: strings.Clone(name), items: items}
	for _, item := range items.items {
		added.bytes += len(item)
	}
	s.known[added.name] = items
	s.added = append(s.added, added)
	s.bytes += added.bytes
	for len(s.added) > maxStoredNames || s.bytes > maxStoredBytes {
		oldest := s.added[0]
		s.added = slices.Delete(s.added, 0, 1)
		s.bytes -= oldest.bytes
		if s.known[oldest.name] == oldest.items {
			delete(s.known, oldest.name)
		}
	}
}
