// Package js starts JavaScript engines, with the globals of a brain or of the capsule.
//
// Those globals are written in TypeScript, under prelude/. They reach Go through one
// object, host, which the code that runs after them never sees. What few brains use is in
// modules of its own, which are compiled on first use: see prelude/lazy.ts.
package js

import (
	"embed"
	"errors"
	"maps"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/brainflame/brainflame/internal/bundle"
)

const maxCallDepth = 5000

// Overflow is the message for a goja.StackOverflowError, which has none.
const Overflow = "RangeError: " + overflowMessage

const overflowMessage = "Maximum call stack size exceeded"

//go:embed prelude/*.ts
var preludes embed.FS

// New returns an engine with nothing but the language.
func New() *goja.Runtime {
	vm := goja.New()
	vm.SetMaxCallStackSize(maxCallDepth)
	vm.SetParserOptions(parser.WithDisableSourceMaps) // or eval would open any file that a comment names
	guardRecursion(vm)
	return vm
}

// programs holds a func() (*goja.Program, error) for each module that has been asked for.
var programs sync.Map

// compiled compiles a module once for the whole process.
func compiled(name string) (*goja.Program, error) {
	once, _ := programs.LoadOrStore(name, sync.OnceValues(func() (*goja.Program, error) { return compile(name) }))
	return once.(func() (*goja.Program, error))()
}

// Prepare has the named prelude compiled in the background, so that [Start] need not wait for that.
func Prepare(name string) {
	go compiled(name) //nolint:errcheck // Start meets the same error
}

// Start runs the named prelude, and returns what it exports. A member of host takes the
// place of a builtin by the same name.
func Start(vm *goja.Runtime, name string, host map[string]any) (*goja.Object, error) {
	// A map would be wrapped afresh at each access.
	modules := &loader{vm: vm, host: vm.NewObject(), exports: map[string]*goja.Object{}}
	members := builtins(vm)
	members["load"] = modules.load
	maps.Copy(members, host)
	for key, member := range members {
		if err := modules.host.Set(key, member); err != nil {
			return nil, err
		}
	}
	return modules.load(name)
}

// A loader runs the prelude's modules in one engine.
type loader struct {
	vm      *goja.Runtime
	host    *goja.Object
	exports map[string]*goja.Object
}

// load returns a module's exports, and runs it if no run of it has come to its end yet.
func (l *loader) load(name string) (*goja.Object, error) {
	if l.exports[name] != nil {
		return l.exports[name], nil
	}
	program, err := compiled(name)
	if err != nil {
		return nil, err
	}
	value, err := l.vm.RunProgram(program)
	if err != nil {
		return nil, err
	}
	run, _ := goja.AssertFunction(value)
	if value, err = run(nil, l.host); err != nil {
		return nil, err
	}
	l.exports[name] = value.ToObject(l.vm)
	return l.exports[name], nil
}

// Method returns one of a prelude's exports.
func Method(exports *goja.Object, name string) goja.Callable {
	function, _ := goja.AssertFunction(exports.Get(name))
	return function
}

func compile(name string) (*goja.Program, error) {
	built := api.Build(api.BuildOptions{
		EntryPoints: []string{"./" + name}, Bundle: true, Target: bundle.Target, Supported: bundle.Features, AbsWorkingDir: "/",
		Format: api.FormatIIFE, GlobalName: "prelude", KeepNames: true,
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
	return goja.Compile("prelude", bundle.MendGenerators(string(built.OutputFiles[0].Contents)), true)
}
