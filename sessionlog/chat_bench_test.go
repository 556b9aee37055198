package sessionlog_test

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brainflame/brainflame/brains"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/sessionlog"
)

// prose makes a new text of a size, whose words take five bytes on average with their spaces.
func prose(random *rand.Rand, size int) string {
	var text strings.Builder
	for text.Len() < size {
		for range 1 + random.IntN(7) {
			text.WriteByte(byte('a' + random.IntN(26)))
		}
		text.WriteByte(' ')
	}
	return text.String()[:size]
}

// BenchmarkChat reports what a turn with zero adds to the file: a message of 50 bytes, and a reply
// of 450 that is streamed word by word. A slower reply takes more bytes for the times of its words.
// Give it the number of turns, as in -benchtime 2000x.
func BenchmarkChat(b *testing.B) {
	all := brains.All()
	zero := all[slices.IndexFunc(all, func(brain runtime.Brain) bool { return brain.Name == "zero" })]
	for _, pause := range []time.Duration{0, 20 * time.Millisecond} {
		b.Run("a-word-every-"+pause.String(), func(b *testing.B) {
			replies := rand.New(rand.NewPCG(1, 1))
			server := model.Serve(func(w http.ResponseWriter, r *http.Request) { model.Says(prose(replies, 450), pause)(w, r) })
			defer server.Close()
			empty := create(b, sessionlog.Options{})
			Check(b, empty.Close())

			rig := Start(b, zero, runtime.Options{Model: "small", BaseURL: server.URL + "/v1"})
			messages := rand.New(rand.NewPCG(2, 2))
			for b.Loop() {
				rig.Converse(prose(messages, 50))
			}
			rig.NothingShed()
			Check(b, errors.Join(rig.Log.Close(), rig.Reader.Close()))
			added := len(read(b, rig.Log.Path())) - len(read(b, empty.Path()))
			b.ReportMetric(float64(added)/float64(b.N), "bytes/turn")
		})
	}
}
