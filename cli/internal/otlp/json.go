package otlp

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// A jsonDecoder streams through the outer layers of requests, and reads only a record at a time.
// It takes each name in protobuf's own spelling too, and in that of OTLP's early versions.
type jsonDecoder struct {
	*collector
	tokens *jsontext.Decoder
	input  *meteredReader
	// hasSignal means that there was a member for traces or logs, and hasMetrics one for metrics.
	hasSignal, hasMetrics bool
}

func newJSONDecoder(c *collector, r io.Reader) *jsonDecoder {
	input := &meteredReader{Reader: r}
	tokens := jsontext.NewDecoder(input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	input.tokens = tokens
	return &jsonDecoder{collector: c, tokens: tokens, input: input}
}

// next reads a request or a list of them. At the end of the input it returns io.EOF.
func (d *jsonDecoder) next() error {
	if d.tokens.PeekKind() == '[' {
		return d.items("the list", d.request)
	}
	return d.request()
}

// A shapeError is JSON that is no OTLP.
type shapeError struct{ what, kind string }

func (e shapeError) Error() string { return e.what + " must be " + e.kind }

// open reads the beginning of an object or a list, and reports false for null.
func (d *jsonDecoder) open(bracket jsontext.Kind, what string) (bool, error) {
	token, err := d.tokens.ReadToken()
	switch {
	case err != nil:
		return false, err
	case token.Kind() == bracket || token.Kind() == 'n':
		return token.Kind() == bracket, nil
	case bracket == '[':
		return false, shapeError{what, "a list"}
	default:
		return false, shapeError{what, "an object"}
	}
}

// members calls read for each, which has to read or skip its value.
func (d *jsonDecoder) members(what string, read func(name string) error) error {
	isOpen, err := d.open('{', what)
	for isOpen && err == nil {
		var token jsontext.Token
		token, err = d.tokens.ReadToken()
		if err != nil || token.Kind() == '}' {
			break
		}
		err = read(token.String())
	}
	return err
}

func (d *jsonDecoder) items(what string, read func() error) error {
	isOpen, err := d.open('[', what)
	for isOpen && err == nil {
		if d.tokens.PeekKind() == ']' {
			_, err = d.tokens.ReadToken()
			break
		}
		err = read()
	}
	return err
}

// whole reads the next value, which has to be an object or null.
func (d *jsonDecoder) whole(what string) (gjson.Result, error) {
	value, err := d.tokens.ReadValue()
	if err == nil && value.Kind() != '{' && value.Kind() != 'n' {
		err = shapeError{what, "an object"}
	}
	return gjson.Parse(string(value)), err
}

// requestKeys hold a request's resources. "batches" is Grafana Tempo's word.
var requestKeys = map[string]bool{"resourceSpans": true, "resource_spans": true, "batches": true, "resourceLogs": true, "resource_logs": true}

// wrapperKeys hold a request, in the answers of Jaeger's and Tempo's APIs.
var wrapperKeys = map[string]bool{"result": true, "trace": true}

func isMetricsKey(name string) bool { return name == "resourceMetrics" || name == "resource_metrics" }

func (d *jsonDecoder) request() error {
	d.batch.BeginRequest()
	return d.members("a request", func(name string) error {
		switch {
		case requestKeys[name]:
			d.hasSignal = true
			return d.items(name, d.ofResource)
		case wrapperKeys[name] && d.tokens.PeekKind() == '{':
			return d.request()
		default:
			d.hasMetrics = d.hasMetrics || isMetricsKey(name)
			return d.tokens.SkipValue()
		}
	})
}

// ofResource gives a resource only to the records behind it. Every library writes it first.
func (d *jsonDecoder) ofResource() error {
	d.setResource(nil)
	return d.members("each of the resources' spans", func(name string) error {
		switch name {
		case "resource":
			resource, err := d.whole(name)
			d.begin()
			d.setResource(d.attributes(nil, resource.Get("attributes")))
			return err
		case "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans", "scopeLogs", "scope_logs":
			return d.items(name, d.ofScope)
		default:
			return d.tokens.SkipValue()
		}
	})
}

func (d *jsonDecoder) ofScope() error {
	d.setScope("")
	return d.members("each of the scopes' spans", func(name string) error {
		switch name {
		case "scope", "instrumentationLibrary", "instrumentation_library":
			scope, err := d.whole(name)
			d.setScope(scope.Get("name").Str)
			return err
		case "spans":
			return d.records(name, "a span", d.span)
		case "logRecords", "log_records":
			return d.records(name, "a log record", d.log)
		default:
			return d.tokens.SkipValue()
		}
	})
}

func (d *jsonDecoder) records(name, what string, read func(gjson.Result) error) error {
	return d.items(name, func() error {
		record, err := d.whole(what)
		if err != nil {
			return err
		}
		return read(record)
	})
}

var errHugeValue = fmt.Errorf("a span or a value is over the limit of %d MiB", maxRequest>>20)

// explain words an error of the input, with its line.
func (d *jsonDecoder) explain(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	_, isShape := errors.AsType[shapeError](err)
	switch {
	case errors.Is(err, errHugeValue):
		return fmt.Errorf("line %d: %w", d.input.lineAt(d.tokens.InputOffset()), errHugeValue)
	case isSyntax:
		return fmt.Errorf("line %d is no JSON: %w", d.input.lineAt(syntax.ByteOffset), syntax.Err)
	case isShape:
		return fmt.Errorf("line %d is no OTLP: %w", d.input.lineAt(d.tokens.InputOffset()), err)
	default:
		return err
	}
}
