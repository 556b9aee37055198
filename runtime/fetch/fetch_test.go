package fetch_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/fetch"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func send(ctx context.Context, method, address, body string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return fetch.Do(request)
}

func read(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

// fetching runs a brain that gets an address, and returns what that read.
func fetching(t *testing.T, address string) (string, Record) {
	var text string
	record := Run(t, Once(func(ctx context.Context) (err error) {
		text, err = read(send(ctx, "GET", address, ""))
		return err
	}), runtime.Options{})
	return text, record
}

func TestAFetchIsOnRecordBeforeItActsAndKeepsNoSecret(t *testing.T) {
	var rig *Rig
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		rig.Await("fetch:start", 1)
		sent, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Trace", "trace-of-the-server")
		w.WriteHeader(http.StatusTeapot)
		_, _ = fmt.Fprintln(w, r.URL, r.Header.Get("Authorization"), r.Header.Get("X-Tenant"), len(sent))
	})
	const path = "/hooks/T0aB1cD2eF3gH4iJ5kL6/orders/3f2b8c1e-0000-4000-8000-123456789abc?page=2&api_key=hunter2hunter2&q=a9b8c7d6e5f4a3b2c1"
	var text string
	rig = Start(t, Once(func(ctx context.Context) (err error) {
		target := strings.Replace(address, "//", "//ada:her-password@", 1) + path + "#in-the-fragment"
		text, err = read(send(ctx, "POST", target, "pin=in-the-body", "Authorization", "Bearer the-bearer-token", "X-Tenant", "tenant-name"))
		runtime.Logf(ctx, "with the-bearer-token and hunter2hunter2")
		return err
	}), runtime.Options{})
	Check(t, rig.Send(t.Context(), "go"))
	rig.Await("run:complete", 1)
	record := rig.Stop()
	Equal(t, text, path+" Bearer the-bearer-token tenant-name 15\n")
	const public = "/hooks/[secret]/orders/3f2b8c1e-0000-4000-8000-123456789abc?page=2&api_key=[secret]&q=[secret]"
	Holds(t, string(record.Find("fetch:start")[0].Extra), `{"method":"POST","url":"`+address+public+`","bodyDigest":"`)
	Equal(t, string(record.Find("fetch:complete")[0].Extra), fmt.Sprintf(`{"body":"%s [secret] [secret] 15\n","bytes":%d,"status":418}`, public, len(text)))
	Equal(t, record.Lines("log:"), []string{"log:info with [secret] and [secret]"})
}

func TestAFailedFetchSaysWhyWithoutTheKey(t *testing.T) {
	address := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, record := fetching(t, address+"/a?key=short")
	Equal(t, record.Find("fetch:failed FETCH_FAILED")[0].Failure().Message, "cannot fetch "+address+"/a?key=[secret]: EOF")
}

func TestLargeAndBinaryBodies(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/large":
			_, _ = io.WriteString(w, strings.Repeat("€", 2<<20))
		case "/binary":
			_, _ = w.Write([]byte{0xff, 0, 1})
		case "/announced":
			w.Header().Set("Content-Length", fmt.Sprint(1<<30))
		default:
			for r.Context().Err() == nil {
				_, _ = w.Write(make([]byte, 1<<20))
			}
		}
	})
	text, record := fetching(t, address+"/large")
	var end struct {
		Body  string
		Bytes int
		Cut   bool
	}
	Check(t, record.Find("fetch:complete")[0].Decode(&end))
	Equal(t, []any{len(text), end.Bytes, len(end.Body), end.Cut}, []any{6 << 20, 6 << 20, 4<<20 - 1, true})

	_, record = fetching(t, address+"/binary")
	Holds(t, string(record.Find("fetch:complete")[0].Extra), `"bodyBase64":"/wAB"`)

	for _, path := range []string{"/announced", "/endless"} {
		_, record = fetching(t, address+path)
		Equal(t, record.Lines("fetch:"), []string{"fetch:start", "fetch:failed LIMIT_EXCEEDED"})
	}
}

func TestAnAbortEndsAFetchEvenIfItIsDetached(t *testing.T) {
	for _, sendsHeaders := range []bool{false, true} {
		reached, hungUp := make(chan bool), make(chan bool)
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if sendsHeaders {
				w.(http.Flusher).Flush()
			}
			close(reached)
			<-r.Context().Done()
			close(hungUp)
		})
		rig := Start(t, Once(func(ctx context.Context) error {
			_, err := read(send(context.WithoutCancel(ctx), "GET", address, ""))
			return err
		}), runtime.Options{}, "go")
		<-reached
		rig.Interrupt()
		<-hungUp
		Equal(t, rig.Wait().Lines("fetch:", "run:"), []string{"run:start", "fetch:start", "fetch:interrupted", "run:interrupted"})
	}
}

func TestAStreamThatIsClosedEarlyIsNoFailure(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "first")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	record := Run(t, Once(func(ctx context.Context) error {
		response, err := send(ctx, "GET", address, "")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.ReadFull(response.Body, make([]byte, len("first")))
		return err
	}), runtime.Options{})
	Equal(t, record.Lines("fetch:", "tick:"), []string{"tick:start", "fetch:start", "fetch:complete", "tick:complete"})
	Holds(t, string(record.Find("fetch:complete")[0].Extra), `{"body":"first","bytes":5,"dismissed":true,"headersMs":`, `"pieces":[5],"status":200}`)
}
