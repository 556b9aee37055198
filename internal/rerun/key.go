package rerun

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/event"
)

// A key is the same for acts that are equal.
type key [sha256.Size]byte

// keyOf takes the recorded name of the message that an output goes on with, or "".
func keyOf(typ string, extra []byte, message string) key {
	switch {
	case typ == event.Read:
		extra = []byte(keyOfRead(extra))
	case event.Label{Type: typ}.IsEntry():
		extra = without(extra, isIncidental)
	}
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q%q", typ, message) // a hash takes all
	_, _ = hash.Write(canonical(extra))
	return key(hash.Sum(nil))
}

// keyOfUnnamed is for a call, whatever its id.
func keyOfUnnamed(typ string, extra []byte) key {
	isID := func(name string, _ gjson.Result) bool { return name == "id" }
	return keyOf(typ, without(extra, isID), "unnamed")
}

// keyOfRead leaves out the result.
func keyOfRead(extra []byte) string {
	fields := gjson.GetManyBytes(extra, "from", "name", "limit")
	return fmt.Sprintf("%q %q %d", fields[0].Str, fields[1].Str, fields[2].Int())
}

// canonical gives one form to a value, however a program that has edited the record spells it.
func canonical(extra []byte) []byte {
	value := jsontext.Value(bytes.Clone(extra))
	if value.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		return extra
	}
	return value
}

// isIncidental picks the fields of an entry that the kernel adds, and the name of its message,
// which a brain in Go makes at random.
func isIncidental(name string, value gjson.Result) bool {
	return name == "from" && value.Get("reply").Exists() || strings.EqualFold(name, "chunk") && value.IsObject()
}

// without gives any value but an object back as it is.
func without(object []byte, isDropped func(name string, value gjson.Result) bool) []byte {
	parsed := gjson.ParseBytes(object)
	if !parsed.IsObject() {
		return object
	}
	var fields []string
	parsed.ForEach(func(name, value gjson.Result) bool {
		if !isDropped(name.Str, value) {
			fields = append(fields, name.Raw+":"+value.Raw)
		}
		return true
	})
	return slices.Concat([]byte("{"), []byte(strings.Join(fields, ",")), []byte("}"))
}

// messageOf says how an output stands to a longer message. goesOn is that message's recorded name, if it has begun.
func messageOf(chunk *payload.Chunk, goesOn string, hasBegun bool) string {
	switch {
	case chunk == nil:
		return ""
	case hasBegun:
		return fmt.Sprint(chunk.Final, " in ", goesOn)
	default:
		return fmt.Sprint(chunk.Final, " first")
	}
}
