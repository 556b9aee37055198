package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/brainflame/brainflame/brains"
	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/air"
	"github.com/brainflame/brainflame/runtime/engine"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/runtime/script"
	"github.com/brainflame/brainflame/sessionlog"
)

// zeros returns the agent zero in Go and in TypeScript.
func zeros(t *testing.T) []runtime.Brain {
	typescript, err := script.Compile("../../brains/zero-ts")
	Check(t, err)
	all := brains.All()
	return []runtime.Brain{all[slices.IndexFunc(all, func(b runtime.Brain) bool { return b.Name == "zero" })], typescript}
}

// signed gives a reply the thinking and the signature that a protocol's servers attach.
func signed(protocol *wire.Protocol, reply payload.ModelReply, signature string) payload.ModelReply {
	reply.Reasoning = "hm"
	reply.Kept = fmt.Sprintf(map[*wire.Protocol]string{
		wire.Chat:      `{"chat":{"reasoning_content":"hm","reasoning_details":[{"type":"reasoning.encrypted","data":%q}]}}`,
		wire.Responses: `{"responses":{"parts":[{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":%q}]}}`,
		wire.Anthropic: `{"anthropic":{"parts":[{"type":"thinking","thinking":"hm","signature":%q}]}}`,
	}[protocol], signature)
	return reply
}

func runs(id, code string) payload.Call { return payload.Call{ID: id, Content: code} }

func resume(t *testing.T, dir string, record Record) *sessionlog.Writer {
	log, err := sessionlog.Resume(dir, record.Path, sessionlog.Options{})
	Check(t, err)
	return log
}

func TestWhatAServerAttachedGoesBackAfterAResume(t *testing.T) {
	inEachProtocol(t, func(t *testing.T, protocol *wire.Protocol) {
		for _, zero := range zeros(t) {
			r := serve(t, protocol,
				model.Answers(signed(protocol, payload.ModelReply{Calls: []payload.Call{runs("theirs_1", "1"), runs("theirs_2", "2")}}, "first-signature")),
				model.Answers(signed(protocol, payload.ModelReply{Text: "Done."}, "second-signature")))
			record := Run(t, zero, r.options, "add")
			Holds(t, r.Last().Body, "first-signature", "theirs_1", "theirs_2")
			Check(t, StartOn(t, resume(t, t.TempDir(), record), zero, r.options, "again").Wait().Err)
			Holds(t, r.Last().Body, "first-signature", "theirs_1", "theirs_2", "second-signature")
			Equal(t, faultIn(r.Last()), "")
		}
	})
}

func TestCallsThatWereRunOneByOneStayOneReply(t *testing.T) {
	brain, err := script.Compile(Files(t, map[string]string{"main.ts": `loop(async ({ stop }) => {
		const asked = []
		for await (const e of kernel.stream({ messages: air.render({ history: kernel.store.session.get() }) })) if (e.type === "engine:typescript") asked.push(e.content)
		for (const code of asked) await kernel.run(code)
		if (asked.length === 0) stop()
	})`}))
	Check(t, err)
	calls := func(calls ...payload.Call) http.HandlerFunc { return model.Answers(payload.ModelReply{Calls: calls}) }
	r := serve(t, wire.Chat, calls(runs("a", "1"), runs("b", "2")), calls(runs("c", "3")), says("Done."))
	Check(t, Run(t, brain, r.options).Err)
	Equal(t, r.sent("messages.#.tool_calls.#.id"), `[["a","b"],["c"]]`)
}

// mischief answers at random, and goes wrong in every way that a server can.
type mischief struct {
	t      *testing.T
	mu     sync.Mutex
	random *rand.Rand
	rig    *Rig
}

func (m *mischief) reply(protocol *wire.Protocol) (reply payload.ModelReply) {
	reply.Text = []string{"", " \n", "Well.", strings.Repeat("long ", 300)}[m.random.IntN(4)]
	for range max(m.random.IntN(6)-2, 0) {
		id := []string{"", "same", "functions.run:0", strings.Repeat("x", 80), fmt.Sprint("c", m.random.Int())}[m.random.IntN(5)]
		reply.Calls = append(reply.Calls, runs(id, []string{"1", "", "throw 1"}[m.random.IntN(3)]))
	}
	switch m.random.IntN(8) {
	case 0:
		reply.StopReason = "length"
	case 1:
		reply.Refused = true
	case 2:
		reply.Calls = append(reply.Calls, payload.Call{ID: "bad", Name: "no such tool", Arguments: `{}`})
	}
	if m.random.IntN(2) == 0 {
		reply = signed(protocol, reply, "signature")
	}
	return reply
}

func (m *mischief) serve(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	request := model.RequestOf(r)
	checkRequest(m.t, request)
	whole := httptest.NewRecorder()
	model.Answers(m.reply(request.Protocol))(whole, r)
	part := whole.Body.Bytes()[:m.random.IntN(whole.Body.Len())]
	switch m.random.IntN(8) {
	case 0:
		model.Refuses(400, "no")(w, r)
	case 1:
		_, _ = w.Write(append(part, "\n\ndata: {\"error\":{\"message\":\"no\"}}\n\n"...))
	case 2:
		_, _ = w.Write(part)
		_ = http.NewResponseController(w).Flush()
		m.rig.Interrupt()
	case 3:
		_, _ = w.Write(whole.Body.Bytes())
		go m.rig.Interrupt() // which may come during a run
	default:
		_, _ = w.Write(whole.Body.Bytes())
	}
}

func checkRequest(t *testing.T, request model.Request) {
	fault := faultIn(request)
	if fault != "" && !t.Failed() {
		t.Errorf("%s: %s in %s", request.Protocol.Name, fault, request.Body)
	}
}

func TestAConversationNeverWedges(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			zero := zeros(t)[seed%2]
			m := &mischief{t: t, random: rand.New(rand.NewPCG(seed, 13))}
			r := serve(t, wire.Chat, m.serve)
			r.options.Budget = 500 << seed
			dir := t.TempDir()
			log, err := sessionlog.Create(dir, zero.Name, sessionlog.Options{})
			Check(t, err)
			var record Record
			for load := range 4 {
				if load > 0 {
					log = resume(t, dir, record)
				}
				r.options.API = wire.Protocols[(int(seed)+load)%3].Name
				m.mu.Lock()
				m.rig = StartOn(t, log, zero, r.options, "one", " ", "three", "four")
				m.mu.Unlock()
				record = m.rig.Wait()
			}
			afterAKillAtEachPoint(t, record, r.options.Budget)
		})
	}
}

// afterAKillAtEachPoint sends a new message after each part of the log that a kill could leave.
func afterAKillAtEachPoint(t *testing.T, record Record, budget int) {
	entries := slices.DeleteFunc(record.Events, func(e event.Event) bool { return !e.IsEntry() })
	next := event.Event{Label: event.Label{Type: event.Stimulus}, Extra: []byte(`{"content":"go on"}`)}
	for _, protocol := range wire.Protocols {
		r := serve(t, protocol, says("Yes."))
		Check(t, Run(t, Once(func(ctx context.Context) error {
			for left := range entries {
				messages, err := air.Render(air.Context{History: append(entries[:left:left], next), Budget: budget})
				for _, err = range engine.Stream(ctx, engine.Request{Messages: messages}) {
				}
				if err != nil {
					return err
				}
			}
			return nil
		}), r.options).Err)
		Equal(t, len(r.Requests()), len(entries))
		for _, request := range r.Requests() {
			checkRequest(t, request)
		}
	}
}
