// Package schema checks values against JSON Schemas, for models' replies and tools' arguments.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/google/jsonschema-go/jsonschema"
)

// matchLimit bounds a pattern that backtracks.
const matchLimit = time.Second

// A Schema is ready to check values. It is safe for concurrent use.
type Schema struct {
	source   json.RawMessage
	resolved *jsonschema.Resolved
	// foreign are the patterns that JavaScript takes and Go does not, such as zod's for an email address.
	foreign map[string]*regexp2.Regexp
}

// Compile fetches no reference.
func Compile(source json.RawMessage) (*Schema, error) {
	s := &Schema{source: source, foreign: map[string]*regexp2.Regexp{}}
	var err error
	s.resolved, err = resolve(source, func(pattern string) string {
		if _, err := regexp.Compile(pattern); err == nil {
			return pattern
		}
		foreign, err := regexp2.Compile(pattern, regexp2.ECMAScript)
		if err != nil {
			return pattern // the validator says what is wrong with it
		}
		foreign.MatchTimeout = matchLimit
		s.foreign[pattern] = foreign
		return ""
	})
	return s, err
}

// resolve compiles a schema with each of its patterns replaced.
func resolve(source json.RawMessage, replace func(pattern string) string) (*jsonschema.Resolved, error) {
	var tree any
	if err := json.Unmarshal(source, &tree); err != nil {
		return nil, fmt.Errorf("it is not a JSON Schema: %w", err)
	}
	walk(tree, func(value any) {
		object, _ := value.(map[string]any)
		pattern, isText := object["pattern"].(string)
		if isText {
			object["pattern"] = replace(pattern)
		}
	})
	replaced, _ := json.Marshal(tree) // it came from JSON
	var parsed jsonschema.Schema
	if err := json.Unmarshal(replaced, &parsed); err != nil {
		return nil, fmt.Errorf("it is not a JSON Schema: %w", err)
	}
	if !strings.Contains(parsed.Schema, "draft-07") {
		parsed.Schema = "" // the validator knows that draft and the latest, and refuses the names of others
	}
	return parsed.Resolve(nil)
}

// walk visits a decoded value, and all the values and keys in it.
func walk(value any, visit func(any)) {
	visit(value)
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(item, visit)
		}
	case map[string]any:
		for key, item := range value {
			visit(key)
			walk(item, visit)
		}
	}
}

// Check takes a value as encoding/json decodes it.
func (s *Schema) Check(value any) error {
	if len(s.foreign) == 0 {
		return reworded(s.resolved.Validate(value))
	}
	// The validator has only Go's patterns. It is given, for each foreign one, the texts of this value that match.
	var originals []string
	resolved, err := resolve(s.source, func(pattern string) string {
		if s.foreign[pattern] == nil {
			return pattern
		}
		listed := fmt.Sprintf("%s(?:%d){0}", matchesIn(value, s.foreign[pattern]), len(originals))
		originals = append(originals, fmt.Sprintf("%q", listed), fmt.Sprintf("%q", pattern))
		return listed
	})
	if err != nil {
		return err
	}
	return reworded(resolved.Validate(value), originals...)
}

// matchesIn gives a pattern of Go's for just those texts in value that a foreign one matches.
func matchesIn(value any, foreign *regexp2.Regexp) string {
	const nothing = `[^\s\S]`
	choices := []string{nothing}
	walk(value, func(item any) {
		text, isText := item.(string)
		if !isText {
			return
		}
		matches, _ := foreign.MatchString(text) // one that takes too long does not
		if matches {
			choices = append(choices, regexp.QuoteMeta(text))
		}
	})
	return "^(?:" + strings.Join(choices, "|") + ")$"
}

// way matches the validator's account of its way down the schema, and holds the last step.
var way = regexp.MustCompile(`^(?:validating (\S+): )+`)

// reworded says only where in the schema a value failed, and why.
func reworded(err error, replacements ...string) error {
	if err == nil {
		return nil
	}
	text := strings.NewReplacer(replacements...).Replace(err.Error())
	text = strings.TrimPrefix(way.ReplaceAllString(text, "$1: "), "root: ")
	return errors.New(strings.TrimPrefix(strings.ReplaceAll(text, "/properties/", "/"), "/"))
}
