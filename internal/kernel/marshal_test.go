package kernel

import (
	"math"
	"testing"
)

func TestNumbersThatJSONLacksAreNamed(t *testing.T) {
	type metres float64
	type ball struct {
		X     float64 `json:"x"`
		Y     metres  `json:"y"`
		Spin  *float32
		Trail []any
		Name  string `json:"name,omitempty"`
	}
	got, err := Marshal(ball{X: math.NaN(), Y: metres(math.Inf(1)), Spin: new(float32(math.Inf(-1))), Trail: []any{1.5, math.NaN(), "<a>"}})
	want := `{"x":"NaN","y":"Infinity","Spin":"-Infinity","Trail":[1.5,"NaN","<a>"]}`
	if err != nil || string(got) != want {
		t.Errorf("got %s and the error %v, want %s", got, err, want)
	}
}
