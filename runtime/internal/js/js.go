// Package js starts JavaScript engines, with the globals of a brain or of the capsule.
//
// Those globals are written in TypeScript, under prelude/. They reach Go through one
// object, host, which the code that runs after them never sees.
package js

import (
	"embed"
	"errors"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/brainflame/brainflame/internal/bundle"
)

const maxCallDepth = 5000

// Overflow is the message for a goja.StackOverflowError, which has none.
const Overflow = "RangeError: Maximum call stack size exceeded"

//go:embed prelude/*.ts
var preludes embed.FS

// New returns an engine with nothing but the language.
func New() *goja.Runtime {
	vm := goja.New()
	vm.SetMaxCallStackSize(maxCallDepth)
	vm.SetParserOptions(parser.WithDisableSourceMaps) // or eval would open any file that a comment names
	return vm
}

var programs = map[string]func() (*goja.Program, error){
	"brain":   sync.OnceValues(func() (*goja.Program, error) { return compile("brain") }),
	"capsule": sync.OnceValues(func() (*goja.Program, error) { return compile("capsule") }),
}

// Start runs the named prelude, and returns what it exports.
func Start(vm *goja.Runtime, name string, host map[string]any) (*goja.Object, error) {
	program, err := programs[name]()
	if err != nil {
		return nil, err
	}
	value, err := vm.RunProgram(program)
	if err != nil {
		return nil, err
	}
	// A map would be wrapped afresh at each access.
	object := vm.NewObject()
	for key, member := range host {
		if err := object.Set(key, member); err != nil {
			return nil, err
		}
	}
	run, _ := goja.AssertFunction(value)
	if value, err = run(nil, object); err != nil {
		return nil, err
	}
	return value.ToObject(vm), nil
}

// Method returns one of a prelude's exports.
func Method(exports *goja.Object, name string) goja.Callable {
	function, _ := goja.AssertFunction(exports.Get(name))
	return function
}

func compile(name string) (*goja.Program, error) {
	built := api.Build(api.BuildOptions{
		EntryPoints: []string{"./" + name}, Bundle: true, Target: bundle.Target, Supported: bundle.Features, AbsWorkingDir: "/",
		Format: api.FormatIIFE, GlobalName: "prelude",
		Banner: map[string]string{"js": `(function (host) {"use strict";`}, Footer: map[string]string{"js": "return prelude })"},
		Plugins: []api.Plugin{{Name: "embedded", Setup: func(build api.PluginBuild) {
			build.OnResolve(api.OnResolveOptions{Filter: "."}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
				return api.OnResolveResult{Path: args.Path[len("./"):], Namespace: "prelude"}, nil
			})
			build.OnLoad(api.OnLoadOptions{Filter: "."}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
				source, err := preludes.ReadFile("prelude/" + args.Path + ".ts")
				return api.OnLoadResult{Contents: new(string(source)), Loader: api.LoaderTS}, err
			})
		}}},
	})
	if len(built.Errors) > 0 {
		return nil, errors.New("the prelude does not compile: " + built.Errors[0].Text)
	}
	return goja.Compile("prelude", string(built.OutputFiles[0].Contents), true)
}
