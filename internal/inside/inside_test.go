package inside_test

import (
	"encoding/json"
	"testing"

	"github.com/brainflame/brainflame/internal/inside"
	. "github.com/brainflame/brainflame/internal/testkit"
)

type agePart = inside.Part[struct{ Age int }]

type bird struct {
	Name string
	agePart
}

func TestAPartIsCopiedWithItsWholeAndShowsInNoJSON(t *testing.T) {
	young := bird{Name: "wren", agePart: inside.Hide(struct{ Age int }{1})}
	old := young
	inside.Edit(&old).Age++
	Equal(t, inside.Of(young).Age, 1)
	Equal(t, inside.Of(&old).Age, 2)

	text, err := json.Marshal(old)
	Check(t, err)
	Equal(t, string(text), `{"Name":"wren"}`)
}
