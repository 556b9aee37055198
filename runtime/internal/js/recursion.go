package js

import (
	"strconv"

	"github.com/dop251/goja"
)

// The engine counts only the calls that a script makes. Where a built-in calls itself without end, Go's
// stack overflows, which nothing can catch. These guards cover what a slip or outside data can lead to.

// maxJSONDepth is about a twentieth of what the engine's parser survives.
const maxJSONDepth = 100_000

type builtin = func(goja.FunctionCall) goja.Value

func guardRecursion(vm *goja.Runtime) {
	rangeError := vm.Get("RangeError")
	overflow := func() {
		thrown, _ := vm.New(rangeError, vm.ToValue(overflowMessage))
		panic(thrown)
	}

	replaceMethod(vm, "Array", "flat", func(native builtin, call goja.FunctionCall) goja.Value {
		isBottomless := call.Argument(0).ToFloat() > maxCallDepth
		if isBottomless && holdsItself(call.This.ToObject(vm), map[*goja.Object]bool{}) {
			overflow()
		}
		return native(call)
	})

	depth := 0
	replaceMethod(vm, "Error", "toString", func(native builtin, call goja.FunctionCall) goja.Value {
		if depth > maxCallDepth { // an error is its own message or name
			overflow()
		}
		depth++
		defer func() { depth-- }()
		return native(call)
	})
}

// replaceMethod is for a method whose length is 0.
func replaceMethod(vm *goja.Runtime, class, name string, guarded func(builtin, goja.FunctionCall) goja.Value) {
	prototype := vm.Get(class).ToObject(vm).Get("prototype").ToObject(vm)
	native := prototype.Get(name).Export().(builtin)
	method := vm.ToValue(func(call goja.FunctionCall) goja.Value { return guarded(native, call) }).ToObject(vm)
	// Neither can fail in an engine that has run no script.
	_ = method.DefineDataProperty("name", vm.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE)
	_ = prototype.Set(name, method)
}

// holdsItself reports whether an array, or one inside it, is among those around it.
func holdsItself(array *goja.Object, around map[*goja.Object]bool) bool {
	if around[array] {
		return true
	}
	length := array.Get("length")
	if length == nil {
		return false
	}
	around[array] = true
	defer delete(around, array)
	for i := range length.ToInteger() {
		item, isObject := array.Get(strconv.FormatInt(i, 10)).(*goja.Object)
		if isObject && item.ClassName() == "Array" && holdsItself(item, around) {
			return true
		}
	}
	return false
}

// nestsTooDeeply takes any text, since the engine recurses before it finds a fault.
func nestsTooDeeply(json string) bool {
	depth, inString := 0, false
	for i := 0; i < len(json) && depth <= maxJSONDepth; i++ {
		c := json[i]
		switch {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > maxJSONDepth
}
