package usage_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/usage"
)

func TestTheModelIsFoundWhereverItStands(t *testing.T) {
	for start, want := range map[string]string{
		`{"model":"a","messages":[]}`: "a",
		` { "messages" : [{"model":"inner","content":"\"model\":\"quoted\""}], "mod\u0065l" : "b\n" }`: "b\n",
		`{"model":"` + strings.Repeat("荷", 100) + `"}`:                                                 strings.Repeat("荷", 85) + "…",
		`{"provider":"model"}`:   "",
		`{"model":{"name":"a"}}`: "",
		`["model","a"]`:          "",
		`{"messages":[`:          "",
		``:                       "",
	} {
		Equal(t, usage.ModelOf([]byte(start)), want)
	}
}

func TestNothingBehindTheModelIsRead(t *testing.T) {
	Equal(t, usage.ModelOf([]byte(`{"model":"a","messages":[not JSON`)), "a")
}

func TestWhatACallUsed(t *testing.T) {
	const unknown = `{"calls":1,"input":0,"output":0,"cached":0,"reasoning":0,"costUsd":null,"unpriced":1}`
	prices := usage.Prices{"m": {Input: 1e-6, Output: 1e-5, Cached: 1e-7}}
	for end, want := range map[string]string{
		`{"tokens":{"input":100,"output":10,"cached":40,"reasoning":3}}`:                `{"calls":1,"input":100,"output":10,"cached":40,"reasoning":3,"costUsd":0.000164,"unpriced":0}`,
		`{"tokens":{"input":100,"output":10},"costUsd":0}`:                              `{"calls":1,"input":100,"output":10,"cached":0,"reasoning":0,"costUsd":0,"unpriced":0}`,
		`{"tokens":"many","costUsd":0.25}`:                                              `{"calls":1,"input":0,"output":0,"cached":0,"reasoning":0,"costUsd":0.25,"unpriced":0}`,
		`{"tokens":{"input":1e1,"output":1.0,"cached":99,"reasoning":-1},"costUsd":-1}`: `{"calls":1,"input":10,"output":1,"cached":10,"reasoning":0,"costUsd":0.000011,"unpriced":0}`,
		``:                                     unknown,
		`{"tokens":null,"costUsd":null}`:       unknown,
		`{"tokens":{"input":5},"costUsd":"1"}`: unknown,
		`{"tokens":{"input":-5,"output":1}}`:   unknown,
		`{"tokens":{"input":1.5,"output":1}}`:  unknown,
		`{"tokens":{"input":1e30,"output":1},"costUsd":1e999}`: unknown,
	} {
		got, err := json.Marshal(prices.Apply(usage.ByModel{"m": usage.OfCall([]byte(end))}))
		Check(t, err)
		if string(got) != want {
			t.Errorf("%s gives\n%s, not\n%s", end, got, want)
		}
	}
}

func TestOnlyAnExactNameHasAPrice(t *testing.T) {
	price := usage.Price{Input: 1, Output: 1}
	prices := usage.Prices{"": price, "gpt": price, "groq/llama": price}
	used := usage.ByModel{}
	for _, model := range []string{"", "gpt", "GPT", "gpt-mini", "azure/gpt", "llama"} {
		used.Add(model, usage.OfCall([]byte(`{"tokens":{"input":1,"output":1}}`)))
	}
	got := prices.Apply(used)
	Equal(t, got.Unpriced, 5)
	Equal(t, *got.CostUSD, 2)
}

func TestSumsNeitherDriftNorOverflow(t *testing.T) {
	used := usage.ByModel{}
	for range 1000 {
		used.Add("m", usage.OfCall([]byte(`{"costUsd":0.0001}`)))
		used.Add("m", usage.Tally{Tokens: usage.Tokens{Input: math.MaxInt64 / 3, Output: 1}})
	}
	got := usage.Prices(nil).Apply(used)
	Equal(t, *got.CostUSD, 0.1)
	Equal(t, got.Total(), math.MaxInt64)
}

func TestTextTellsUnknownFromNothing(t *testing.T) {
	for want, u := range map[string]usage.Usage{
		"? ?":            {Calls: 1, Unpriced: 1},
		"0 $0":           {Calls: 1, Counted: 1, CostUSD: new(0.0)},
		"1,200+ $12.35+": {Calls: 2, Counted: 1, Unpriced: 1, Tokens: usage.Tokens{Input: 1200}, CostUSD: new(12.349)},
		"3 $0.000000450": {Calls: 1, Counted: 1, Tokens: usage.Tokens{Input: 3}, CostUSD: new(4.5e-7)},
	} {
		Equal(t, u.TokensText(u.Input)+" "+u.CostText(), want)
	}
}
