package js

import (
	"testing"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/internal/testkit"
)

func TestAModuleRunsOnceInEachEngine(t *testing.T) {
	vm := New()
	modules := &loader{vm: vm, host: vm.NewObject(), exports: map[string]*goja.Object{}}
	first, err := modules.load("inspect")
	testkit.Check(t, err)
	second, err := modules.load("inspect")
	testkit.Check(t, err)
	if first != second || Method(first, "inspect") == nil {
		t.Errorf("two loads gave the exports %v and %v, and not one object with inspect", first.Keys(), second.Keys())
	}
}
