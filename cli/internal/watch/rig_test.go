package watch_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brainflame/brainflame/cli/internal/watch"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/proxy"
	"github.com/brainflame/brainflame/internal/rerun"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const key = "sk-test-0123456789abcdef"

// A rig runs a shell as the program. The test makes that program's calls, and tells it what else to do.
type rig struct {
	*watch.Program
	t      testing.TB
	log    *sessionlog.Writer
	base   string
	orders *os.File
	quit   context.CancelFunc
	done   chan error
	// err is Run's, once wait has returned.
	err error
}

const obeys = `exec 3<"$0/orders"; echo "$OPENAI_BASE_URL" >"$0/base"; while :; do read -r order <&3 && eval "$order"; done`

func startWith(t testing.TB, upstream string, options watch.Options) *rig {
	dir := t.TempDir()
	log, err := sessionlog.Create(dir, "program", sessionlog.Options{})
	Check(t, err)
	r := &rig{t: t, log: log, done: make(chan error, 1)}
	Check(t, syscall.Mkfifo(filepath.Join(dir, "orders"), 0o600))
	Check(t, syscall.Mkfifo(filepath.Join(dir, "base"), 0o600))
	r.orders, err = os.OpenFile(filepath.Join(dir, "orders"), os.O_RDWR, 0)
	Check(t, err)
	base, err := url.Parse(upstream + "/v1")
	Check(t, err)
	options.Name = "program"
	options.Command = []string{"/bin/sh", "-c", obeys, dir}
	options.Routes = []proxy.Route{{Variable: "OPENAI_BASE_URL", Base: base}}
	options.Attended = true // which keeps it off the test's terminal
	r.Program = watch.New(log.Journal(), options)
	var ctx context.Context
	ctx, r.quit = context.WithCancel(context.Background())
	go func() {
		r.done <- r.Run(ctx)
		close(r.done)
	}()
	t.Cleanup(func() {
		r.quit()
		<-r.done //nolint:errcheck // a test that cares has taken it
		_ = r.orders.Close()
		_ = log.Close()
	})
	address, err := os.ReadFile(filepath.Join(dir, "base"))
	Check(t, err)
	r.base = strings.TrimSpace(string(address))
	return r
}

func start(t *testing.T, replies ...http.HandlerFunc) *rig {
	t.Parallel()
	server := model.Serve(replies...)
	t.Cleanup(server.Close)
	return startWith(t, server.URL, watch.Options{})
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// rerunOf has a server that no request may reach.
func rerunOf(t *testing.T, record Record) *rig {
	exchanges, err := rerun.ReadExchanges(record.All, wire.Named)
	Check(t, err)
	server := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a rerun has asked the server") })
	return startWith(t, server, watch.Options{Record: exchanges})
}

// order returns once the program has carried it out.
func (r *rig) order(command string) {
	done := filepath.Join(r.t.TempDir(), "done")
	Check(r.t, syscall.Mkfifo(done, 0o600))
	_, _ = fmt.Fprintf(r.orders, "%s; : >'%s'\n", command, done)
	_, _ = os.ReadFile(done)
}

// endWith takes the program's last command.
func (r *rig) endWith(command string) Record {
	_, _ = fmt.Fprintln(r.orders, command)
	return r.wait()
}

func (r *rig) exit() Record { return r.endWith("exit 0") }

func (r *rig) wait() Record {
	r.err = <-r.done
	Check(r.t, r.log.Close())
	record := Read(r.t, r.log.Path())
	Check(r.t, event.Validate(record.Events))
	return record
}

func (r *rig) await(prefix string, n int) {
	r.t.Helper()
	Eventually(r.t, prefix, func() bool { return len(Read(r.t, r.log.Path()).Find(prefix)) >= n })
}

var client = &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 256}}

// open returns nil if no response comes.
func (r *rig) open(ctx context.Context, path, body string) *http.Response {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.base+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+key)
	request.Header.Set("X-Team", "team-of-the-caller")
	response, _ := client.Do(request)
	return response
}

// post returns the status and the body, and says if that broke off.
func (r *rig) post(path, body string) string {
	response := r.open(context.Background(), path, body)
	if response == nil {
		return "no response"
	}
	defer response.Body.Close()
	came, err := io.ReadAll(response.Body)
	if err != nil {
		came = append(came, " (broken)"...)
	}
	return fmt.Sprint(response.StatusCode, " ", string(came))
}

func (r *rig) chat(messages ...string) string {
	return r.post("/chat/completions", chatOf(messages...))
}

// hang begins a call, and returns when the first of its reply has come.
func (r *rig) hang(messages ...string) (hangUp func()) {
	response := r.open(context.Background(), "/chat/completions", chatOf(messages...)) //nolint:bodyclose // hangUp does
	_, _ = response.Body.Read(make([]byte, 1))
	return func() { _ = response.Body.Close() }
}

// chatOf takes messages such as "user hello", "calls a b" and "tool a its result".
func chatOf(messages ...string) string {
	type object = map[string]any
	var list []object
	for _, message := range messages {
		role, content, _ := strings.Cut(message, " ")
		switch role {
		case "calls":
			var calls []object
			for id := range strings.FieldsSeq(content) {
				calls = append(calls, object{"id": id, "function": object{"name": "tool_" + id, "arguments": "{}"}})
			}
			list = append(list, object{"role": "assistant", "tool_calls": calls})
		case "tool":
			id, result, _ := strings.Cut(content, " ")
			list = append(list, object{"role": role, "tool_call_id": id, "content": result})
		default:
			list = append(list, object{"role": role, "content": content})
		}
	}
	body, _ := json.Marshal(object{"model": "m", "stream": true, "messages": list})
	return string(body)
}

func says(text string) http.HandlerFunc { return model.Answers(payload.ModelReply{Text: text}) }

func calls(ids ...string) http.HandlerFunc {
	var reply payload.ModelReply
	for _, id := range ids {
		reply.Calls = append(reply.Calls, payload.Call{ID: id, Name: "tool_" + id, Arguments: "{}"})
	}
	return model.Answers(reply)
}

func hangs(text string) http.HandlerFunc { return model.Hangs(text, func() {}) }

// outline gives each wake as its message and its spans, in the order of their starts, with a mark for all but complete.
func outline(record Record) (wakes []string) {
	marks := map[event.Outcome]string{event.Failed: "✗", event.Interrupted: "■"}
	outcomes := map[int64]event.Outcome{}
	for _, e := range record.Events {
		_, outcome := e.Span()
		if e.IsEnd() {
			outcomes[e.Ref] = outcome
		}
	}
	message := ""
	for _, e := range record.Events {
		kind, outcome := e.Span()
		switch {
		case e.Type == event.Stimulus && !payload.IsFromProgram(e):
			message = e.Text()
		case outcome != event.Running:
		case kind == event.Wake:
			wakes = append(wakes, message+marks[outcomes[e.Seq]]+":")
			message = ""
		case kind == event.Engine:
			wakes[e.Wake-1] += " c" + field(e, "conversation") + marks[outcomes[e.Seq]]
		case kind != event.NoSpan && e.Wake > 0:
			wakes[e.Wake-1] += " " + payload.EffectNameOf(kind, e.Extra) + marks[outcomes[e.Seq]]
		}
	}
	return wakes
}

func field(e event.Event, path string) string { return gjson.GetBytes(e.Extra, path).String() }
