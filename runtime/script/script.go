// Package script runs brains that are written in TypeScript, with no Node and no
// npm: esbuild compiles them and goja runs them, inside this process.
//
// It is a thin binding. Spans are classified and hooks ordered by package runtime, as
// for a brain in Go. docs/typescript.md describes the folder and the globals.
package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/internal/bundle"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/internal/js"
)

// configLimit is how long cognet.config.ts may run.
const configLimit = 2 * time.Second

// Compile reads the brain at path: a .ts or .js file, or a folder.
//
// If there is a brain there but it does not compile, the error has the code
// COGNET_BUILD_FAILED, and the Brain is one whose load fails with it. Running that
// leaves a session that says what was wrong.
func Compile(path string) (runtime.Brain, error) {
	layout, err := bundle.Find(path)
	if err != nil {
		return runtime.Brain{}, err
	}
	js.Prepare("brain")
	brain := runtime.Brain{Name: layout.Name, Source: layout.Source}
	var code *bundle.Bundle
	var program *goja.Program
	if layout.Config != "" {
		err = configure(&brain, layout)
	}
	if err == nil {
		code, program, err = prepare(layout.Brain)
	}
	brain.NeedsModel = err == nil && code.NeedsModel()
	brain.New = func(ctx context.Context) (runtime.Program, error) {
		if err != nil {
			return runtime.Program{}, err
		}
		return load(ctx, code, program)
	}
	return brain, err
}

func prepare(build func() (*bundle.Bundle, error)) (*bundle.Bundle, *goja.Program, error) {
	code, err := build()
	if err != nil {
		return nil, nil, err
	}
	program, err := goja.Compile("brain", code.Code, true)
	if err != nil {
		return nil, nil, code.Refusal(err)
	}
	return code, program, nil
}

// configure runs the config in an engine of its own, since the host needs it before the load.
func configure(brain *runtime.Brain, layout bundle.Layout) error {
	_, program, err := prepare(layout.Configuration)
	if err != nil {
		return err
	}
	var config struct {
		Name string
		Mode struct {
			Kind string
			Hz   *float64
		}
		MaxTicksPerWake *int
	}
	encoded, err := evaluate(program)
	if err == nil {
		err = json.Unmarshal(encoded, &config)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a %s", cmp.Or(strings.ToLower(wrong.Field), "its default export"), wrong.Value)
	}
	switch kind, hz, limit := config.Mode.Kind, config.Mode.Hz, config.MaxTicksPerWake; {
	case err != nil:
	case kind != "" && kind != "invocation" && kind != "continuous":
		err = fmt.Errorf(`mode.kind is %q; it must be "invocation" or "continuous"`, kind)
	case hz != nil && *hz <= 0:
		err = errors.New("mode.hz must be more than 0")
	case limit != nil && *limit < 0:
		err = errors.New("maxTicksPerWake must be 0, for no limit, or more")
	default:
		brain.Name, brain.Continuous, brain.Hz = cmp.Or(config.Name, brain.Name), kind == "continuous", *cmp.Or(hz, new(0.0))
		if limit != nil {
			brain.MaxTicksPerWake = cmp.Or(*limit, -1)
		}
		return nil
	}
	return kernel.Errorf(bundle.CodeBuildFailed, "%s: %w", filepath.Base(layout.Config), err)
}

func evaluate(program *goja.Program) (encoded []byte, err error) {
	vm := js.New()
	defer time.AfterFunc(configLimit, func() { vm.Interrupt(nil) }).Stop()
	var value goja.Value
	if err = vm.Set("defineCognet", func(config goja.Value) goja.Value { return config }); err == nil {
		value, err = vm.RunProgram(program)
	}
	if main, ok := goja.AssertFunction(value); err == nil && ok {
		value, err = main(nil, vm.ToValue(func(config goja.Value) { encoded, _ = config.ToObject(vm).MarshalJSON() }))
	}
	if _, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return nil, fmt.Errorf("it was still running after %v", configLimit)
	} else if err != nil {
		return nil, err
	}
	if promise, ok := value.Export().(*goja.Promise); ok && promise.State() == goja.PromiseStateRejected {
		return nil, errors.New(promise.Result().String())
	}
	if encoded == nil {
		return nil, errors.New("it must `export default defineCognet({…})`")
	}
	return encoded, nil
}

// load runs the brain's files, and turns what they declare into a Program.
func load(ctx context.Context, code *bundle.Bundle, program *goja.Program) (runtime.Program, error) {
	m, err := newMachine(ctx, code)
	if err != nil {
		return runtime.Program{}, err
	}
	loaded := runtime.Program{Close: m.close}
	err = m.call(ctx, loadLimit, func(call goja.Value) error {
		main, err := m.vm.RunProgram(program)
		if err == nil {
			_, err = m.export("load", call, main)
		}
		return err
	})
	if err != nil {
		return loaded, err
	}
	for index, name := range m.declared {
		switch name {
		case "loop":
			loaded.Loop = func(ctx context.Context, tick *runtime.Tick) error {
				return m.invoke(ctx, 0, index, tick.Number, orNone(tick.Stimuli), tick.Stop)
			}
		case "boot":
			loaded.Plugins = append(loaded.Plugins, runtime.Plugin{Boot: func(ctx context.Context) error {
				return m.invoke(ctx, loadLimit, index, 0, nil, nil)
			}})
		case "wake":
			loaded.Plugins = append(loaded.Plugins, runtime.Plugin{Wake: func(ctx context.Context, stimuli []event.Event) error {
				return m.invoke(ctx, 0, index, 0, orNone(stimuli), nil)
			}})
		case "tick":
			loaded.Plugins = append(loaded.Plugins, runtime.Plugin{Tick: func(ctx context.Context, tick int) error {
				return m.invoke(ctx, 0, index, tick, nil, nil)
			}})
		case "shutdown":
			loaded.Plugins = append(loaded.Plugins, runtime.Plugin{Shutdown: func(ctx context.Context) error {
				return m.invoke(ctx, 0, index, 0, nil, nil)
			}})
		}
	}
	return loaded, nil
}

func orNone(stimuli []event.Event) []event.Event {
	if stimuli == nil {
		return []event.Event{}
	}
	return stimuli
}

// invoke calls one of the declared functions. Hooks that get no stimuli are passed nil.
func (m *machine) invoke(ctx context.Context, limit time.Duration, index, tick int, stimuli []event.Event, stop func()) error {
	return m.call(ctx, limit, func(call goja.Value) (err error) {
		m.chance.moveTo(ctx)
		encoded, signal, stopper := "", goja.Undefined(), goja.Undefined()
		if stimuli != nil {
			encoded = encode(stimuli)
			signal, err = m.signal()
		}
		if stop != nil {
			stopper = m.vm.ToValue(func(goja.FunctionCall) goja.Value {
				stop()
				return goja.Undefined()
			})
		}
		if err == nil {
			_, err = m.export("invoke", call, m.vm.ToValue(index), m.vm.ToValue(tick), m.vm.ToValue(encoded), signal, stopper)
		}
		return err
	})
}

// encode is for the kernel's own values, which all have a JSON form.
func encode(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
