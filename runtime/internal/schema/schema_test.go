package schema_test

import (
	"encoding/json"
	"fmt"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/internal/schema"
)

func TestValuesAreCheckedWithJavaScriptsPatterns(t *testing.T) {
	shape, err := schema.Compile([]byte(`{"type":"object","required":["user"],"properties":{
		"user": {"type":"string","pattern":"^(?!admin)\\w+$"},
		"pin": {"type":"string","pattern":"^(\\d)\\1$"},
		"pattern": {"type":"array","items":{"type":"object","properties":{"n":{"type":"integer"}}}}}}`))
	Check(t, err)
	for text, want := range map[string]string{
		`{"user":"ada","pin":"77"}`:            "<nil>",
		`{"user":"admin"}`:                     `user: pattern: "admin" does not match regular expression "^(?!admin)\\w+$"`,
		`{"user":"ada","pin":"ada"}`:           `pin: pattern: "ada" does not match regular expression "^(\\d)\\1$"`,
		`{"user":"ada","pattern":[{"n":"1"}]}`: `pattern/items/n: type: 1 has type "string", want "integer"`,
		`{}`:                                   `required: missing properties: ["user"]`,
	} {
		var value any
		Check(t, json.Unmarshal([]byte(text), &value))
		Equal(t, fmt.Sprint(shape.Check(value)), want)
	}
}

func TestABrokenPatternIsRefused(t *testing.T) {
	_, err := schema.Compile([]byte(`{"pattern":"("}`))
	Holds(t, err, "missing closing )")
}
