package bundle_test

import (
	"testing"

	"github.com/dop251/goja"

	"github.com/brainflame/brainflame/internal/bundle"
	. "github.com/brainflame/brainflame/internal/testkit"
)

func TestARefusalNamesTheFileAndLine(t *testing.T) {
	layout, err := bundle.Find(Files(t, map[string]string{"main.ts": "type A = 1\n\nconsole.log(/\\p{Nonsense}/u)"}))
	Check(t, err)
	code, err := layout.Brain()
	Check(t, err)
	_, err = goja.Compile("brain", code.Code, true)
	if err == nil {
		t.Fatal("goja took an unknown property")
	}
	Holds(t, code.Refusal(err).Error(), "main.ts:3:13: SyntaxError: Invalid regular expression")
}

func TestOnlyTheLiteralsThatNeedItAreMended(t *testing.T) {
	code := `var a = /(?=(a))/g, b = /(?=a)(b)/, c = "(?=(a))", d = /\(?x[(]/, e = () => /😀/;`
	Equal(t, bundle.Mend(code), `var a = new globalThis.RegExp(/(?=(a))/g), b = /(?=a)(b)/, c = "(?=(a))", d = /\(?x[(]/, e = () => new globalThis.RegExp(/😀/);`)
}

func TestABrainNeedsAModelIfACallNamesNone(t *testing.T) {
	for source, want := range map[string]bool{
		`kernel.stream({ messages: render() }); console.log({ model: 1 })`:     true,
		`kernel.stream({ model: "a", messages }); kernel.stream({ messages })`: true,
		`kernel.stream({ tools: kernel.tools(), model: "a" })`:                 false,
		`const model = pick(); kernel.stream({ messages, model })`:             false,
		"// kernel.stream({})\nconsole.log(1)":                                 false,
	} {
		layout, err := bundle.Find(Files(t, map[string]string{"main.ts": source}))
		Check(t, err)
		code, err := layout.Brain()
		Check(t, err)
		if code.NeedsModel() != want {
			t.Errorf("NeedsModel is %v for %s", !want, source)
		}
	}
}
