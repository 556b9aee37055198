package tui

import (
	"bytes"
	"cmp"
	"testing"

	"github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

func TestTheDetailsLeaveOutWhatOnlyARerunNeeds(t *testing.T) {
	added := map[string]string{
		"cognet:load:start":      `{"seed":"c0ffee","reloaded":true,`,
		"cognet:load:complete":   `{"dates":[[1798000000000,2]],"timers":[[5,7]],`,
		"kernel:engine:complete": `{"pieces":[4,-7],"budget":12000,"cancelled":true,"headersMs":80,`,
	}
	events := changed(testkit.Agent, func(e *event.Event) {
		if added[e.Type] != "" {
			rest := bytes.TrimPrefix(e.Extra, []byte("{"))
			e.Extra = []byte(added[e.Type] + cmp.Or(string(rest), `"more":1}`))
		}
	})
	d := driveEvents(t, events, 100, 30)
	d.press("m\x1b")
	call := d.copied(t)
	testkit.Holds(t, call, "the server takes about 12", "The brain had cancelled it.", "headers after 80")
	d.press("\thhhhhhg")
	load := d.copied(t)
	testkit.Holds(t, load, "It is a reload")
	lacks(t, call+load, "pieces", "budget", "seed", "dates", "timers")
}
