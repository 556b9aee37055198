package sessionlog

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/runtime/event"
)

// Each model call repeats the conversation so far. The drain cuts what repeats out of the
// payload, and stores it as parts. The call's end likewise loses the words that chunks hold.
// What is left in the row is JSON, with all the other fields.

const (
	// maxMessages bounds the work for one call. With more, they stay in its row.
	maxMessages = 1 << 17
	// minShared is the size below which tools, a schema or a reply cost less in the row.
	minShared = 32
)

// isModelCall reports whether an event starts or ends one.
func isModelCall(l *event.Label) bool {
	if !strings.HasPrefix(l.Type, "kernel:engine:") {
		return false // as for most, and more quickly
	}
	kind, _ := l.Span()
	return kind == event.Engine
}

// A cut is the bytes of a payload from start up to end, which are its texts joined by commas.
type cut struct {
	start, end int
	texts      []string
}

// findCuts returns, in order, the insides of the payload's messages, tools and schema.
// The payload need not be valid JSON, since each cut is checked against its bytes.
func findCuts(payload string) []cut {
	var cuts []cut
	wanted := []string{"messages", "tools", "schema"}
	free := 0 // where the next cut may start
	gjson.Parse(payload).ForEach(func(key, value gjson.Result) bool {
		found := slices.Index(wanted, key.Str)
		if found < 0 {
			return true
		}
		wanted = slices.Delete(wanted, found, found+1)
		isInPlace := value.Index >= free && value.Index < len(payload) && strings.HasPrefix(payload[value.Index:], value.Raw)
		if !isInPlace || value.Type != gjson.JSON || len(value.Raw) <= len("[]") {
			return true
		}
		next := cut{start: value.Index + 1, end: value.Index + len(value.Raw) - 1}
		inside := payload[next.start:next.end]
		switch {
		case key.Str == "messages":
			next.texts = splitMessages(value, inside)
		case len(inside) >= minShared:
			next.texts = []string{inside}
		}
		if len(next.texts) > 0 {
			cuts = append(cuts, next)
			free = next.end
		}
		return true
	})
	return cuts
}

// splitMessages returns the items of an array, or nil unless commas alone lie between them.
func splitMessages(array gjson.Result, inside string) []string {
	var messages []string
	rest := inside
	isExact := array.IsArray()
	array.ForEach(func(_, message gjson.Result) bool {
		if isExact && len(messages) > 0 {
			rest, isExact = strings.CutPrefix(rest, ",")
		}
		if isExact {
			rest, isExact = strings.CutPrefix(rest, message.Raw)
		}
		messages = append(messages, message.Raw)
		return isExact && len(messages) < maxMessages
	})
	if !isExact || rest != "" {
		return nil
	}
	return messages
}

// cutCall stores the parts of a model call's start, and returns what is left for its row.
func (a *appender) cutCall(seq int64, payload []byte) ([]byte, error) {
	var left []byte
	taken := 0
	for _, c := range findCuts(string(payload)) {
		ids, err := a.parts.putList(a.db, c.texts, seq)
		if err != nil {
			return nil, err
		}
		previous := len(left)
		left = append(left, payload[taken:c.start]...)
		taken = c.end
		if err := a.db.exec("INSERT INTO cuts VALUES (?, ?, ?, ?, NULL)", seq, int64(len(left)), int64(previous), idList(ids)); err != nil {
			return nil, err
		}
	}
	return append(left, payload[taken:]...), nil
}

// cutReply returns what is left of a model call's end without the chunks that were output during the
// call, if its text has them. They lack the first word, which is not stored as a chunk, and
// the last ones if the brain lags behind the call.
func (a *appender) cutReply(end *record) ([]byte, error) {
	payload := string(end.extra)
	textStart, textEnd, ok := findString(payload, "text")
	// With more events than bytes, most are not its words, and reading them would be wasted.
	if !ok || end.back > int64(textEnd-textStart) {
		return end.extra, nil
	}
	var words strings.Builder
	err := a.db.query("SELECT text FROM chunks WHERE seq >= ? ORDER BY seq", func(r row) bool {
		words.WriteString(r.text(0))
		return words.Len() <= len(payload)
	}, end.seq-end.back)
	before, _, hasWords := strings.Cut(payload[textStart:textEnd], words.String())
	splitsAnEscape := !gjson.Valid(`"` + before + `"`)
	if err != nil || words.Len() < minShared || !hasWords || splitsAnEscape {
		return end.extra, err
	}
	at := textStart + len(before)
	err = a.db.exec("INSERT INTO cuts VALUES (?, ?, 0, NULL, ?)", end.seq, int64(at), end.back)
	return []byte(payload[:at] + payload[at+words.Len():]), err
}

// findString returns where the string under a key starts and ends, without its quotes.
func findString(payload, key string) (start, end int, ok bool) {
	value := gjson.Get(payload, key)
	start = value.Index + len(`"`)
	end = value.Index + len(value.Raw) - len(`"`)
	return start, end, value.Type == gjson.String && start <= end && end < len(payload)
}

// writtenPayload is [source.wholePayload], with all that has been cut out of it.
func (s *source) writtenPayload(e *event.Event) (payload []byte, err error) {
	if err := s.learnLayout(); err != nil {
		return nil, err
	}
	if !s.isCompact {
		return s.wholePayload(e)
	}
	err = s.db.query("SELECT extra FROM written WHERE seq = ?", func(r row) bool {
		payload = r.bytes(0)
		return false
	}, e.Seq)
	return payload, err
}

// restoreCall gives a model call's start or end what was cut out of it, and leaves any other event alone.
func (s *source) restoreCall(e *event.Event) (err error) {
	if isModelCall(&e.Label) {
		e.Extra, err = s.writtenPayload(e)
	}
	return err
}

func (s *source) restoreCalls(events []event.Event) error {
	for i := range events {
		if err := s.restoreCall(&events[i]); err != nil {
			return err
		}
	}
	return nil
}
