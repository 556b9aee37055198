package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dop251/goja"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/capsule"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/knowledge"
)

// host is what the prelude may call. runtime/internal/js/prelude/host.d.ts declares it.
func (m *machine) host() map[string]any {
	began := time.Now()
	must := func(text string, err error) string {
		m.check(err)
		return text
	}
	asJSON := func(value any, err error) string { return must(encode(value), err) }
	host := map[string]any{
		"enter": m.enter, "leave": m.leave, "end": m.end, "settle": m.settle,
		"declared": func(names []string) { m.declared = names },
		"setTimer": m.setTimer, "clearTimer": m.timers.remove, "trace": m.code.Trace, "decoder": m.decoder,
		"now":    func() float64 { return float64(time.Since(began)) / 1e6 },
		"encode": func(text string) goja.ArrayBuffer { return m.vm.NewArrayBuffer([]byte(text)) },

		"random": func(size int) goja.ArrayBuffer { return m.vm.NewArrayBuffer(m.randomBytes(size)) },

		"emit":       m.emit,
		"notify":     m.notify,
		"annotate":   m.annotate,
		"breakpoint": func() { runtime.Breakpoint(m.current.ctx) },
		"variable":   m.variable,
		"variables":  variableNames,
		"output":     func(typ, data string) { m.check(runtime.Output(m.current.ctx, typ, json.RawMessage(data))) },
		"entries":    func(after int64) string { return asJSON(runtime.Entries(m.current.ctx, after)) },
		"set":        func(key, value string) { m.check(runtime.StoreSet(m.current.ctx, key, json.RawMessage(value))) },
		"get": func(key string) string {
			value := json.RawMessage("null")
			_, err := runtime.StoreGet(m.current.ctx, key, &value)
			return must(string(value), err)
		},
		"base":   func() string { return must(runtime.Base(m.current.ctx)) },
		"scope":  capsule.Scope,
		"render": m.render,
		"list":   func(match string, limit int) string { return asJSON(knowledge.List(m.current.ctx, match, limit)) },
		"read":   func(name string) string { return must(knowledge.Read(m.current.ctx, name)) },
		"write":  func(name, text string) { m.check(knowledge.Write(m.current.ctx, name, text)) },
		"forget": func(name string) { m.check(knowledge.Remove(m.current.ctx, name)) },
		"stream": m.stream, "run": m.run,
	}
	maps.Copy(host, m.worldHost())
	maps.Copy(host, m.toolsHost())
	maps.Copy(host, m.fetchHost())
	return host
}

func decode[T any](m *machine, call, input string) (value T) {
	if err := json.Unmarshal([]byte(input), &value); err != nil {
		m.check(fmt.Errorf("%s cannot use what it was given: %w", call, err))
	}
	return value
}

// unencodable is a payload that JSON.stringify refused.
type unencodable string

func (u unencodable) MarshalJSON() ([]byte, error) { return nil, errors.New(string(u)) }

func (m *machine) emit(in goja.FunctionCall) goja.Value {
	var data any
	if problem := in.Argument(2); !goja.IsUndefined(problem) {
		data = unencodable(problem.String())
	} else if encoded := in.Argument(1); !goja.IsUndefined(encoded) {
		data = json.RawMessage(encoded.String())
	}
	m.check(runtime.Emit(m.current.ctx, in.Argument(0).String(), data))
	return goja.Undefined()
}

func (m *machine) notify(code, text string) {
	span, err := kernel.From(m.current.ctx, "stream")
	m.check(err)
	span.Notify(code, text)
}

func (m *machine) annotate(input string) {
	attributes := map[string]any{}
	for key, value := range decode[map[string]json.RawMessage](m, "annotate", input) {
		attributes[key] = value
	}
	m.check(runtime.Annotate(m.current.ctx, attributes))
}

// variable gives one of the environment, or undefined. One that is named as a credential is hidden from the record from now on.
func (m *machine) variable(name string) goja.Value {
	value, isSet := os.LookupEnv(name)
	if !isSet {
		return goja.Undefined()
	}
	span, err := kernel.From(m.current.ctx, "process.env")
	m.check(err)
	span.Load().LearnFrom(name, value)
	return m.vm.ToValue(value)
}

func (m *machine) stream(input string, messages *goja.Object, toJSON func(goja.Value) string, listener goja.Callable) func(goja.Value) {
	given := decode[struct {
		engine.Request
		Extra map[string]json.RawMessage `json:"extra"` // which keeps the order of an object's fields
	}](m, "kernel.stream", input)
	request := given.Request
	request.Messages = m.messagesOf(messages, toJSON)
	request.Extra = map[string]any{}
	for name, value := range given.Extra {
		request.Extra[name] = value
	}
	return m.operate(listener, func(ctx context.Context, send func(any)) error {
		for e, err := range engine.Stream(ctx, request) {
			if err != nil {
				return err
			}
			send(e)
		}
		return nil
	})
}

func (m *machine) run(input string, listener goja.Callable) func(goja.Value) {
	code := decode[[]string](m, "kernel.run", input)
	return m.operate(listener, func(ctx context.Context, send func(any)) error {
		results, err := capsule.Run(ctx, code...)
		if err == nil {
			send(results)
		}
		return err
	})
}

func variableNames() (names []string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// decoder is the state of a TextDecoder.
func (m *machine) decoder(fatal, keepMark bool) func(input []byte, stream bool) string {
	var steps transform.Transformer = map[bool]encoding.Encoding{true: unicode.UTF8, false: unicode.UTF8BOM}[keepMark].NewDecoder()
	if fatal {
		steps = transform.Chain(encoding.UTF8Validator, steps)
	}
	var pending []byte
	return func(input []byte, stream bool) string {
		pending = append(pending, input...)
		text := make([]byte, 3*len(pending))
		n, used, err := steps.Transform(text, pending, !stream)
		if pending = pending[used:]; !stream || errors.Is(err, encoding.ErrInvalidUTF8) {
			pending = nil
			steps.Reset()
		}
		if errors.Is(err, encoding.ErrInvalidUTF8) {
			panic(m.vm.NewTypeError("the data is not valid utf-8"))
		}
		return string(text[:n])
	}
}
