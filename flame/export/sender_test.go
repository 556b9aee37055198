package export_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/brainflame/brainflame/flame/export"
	. "github.com/brainflame/brainflame/internal/testkit"
)

func TestWithoutWarnARefusalIsReturnedOnceAndAllIsStillSent(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			http.Error(w, "no key", http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	sender, err := export.NewSender(server.URL, export.Session{})
	Check(t, err)
	events := Ticks{Count: 500, PerWake: 500}.Events
	Holds(t, sender.Send(t.Context(), events), "401 Unauthorized: no key")
	Check(t, sender.Finish(t.Context()))
	Equal(t, requests.Load() > 1, true)
	Equal(t, sender.Lost() > 0 && sender.Lost() < 5000, true)
	Equal(t, sender.Last() >= 10_000, true)
}
