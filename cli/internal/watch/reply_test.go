package watch_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/brainflame/brainflame/cli/internal/watch"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/rerun"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/wire"
)

func TestACompressedStreamIsReadAsItComes(t *testing.T) {
	type compressor interface {
		io.WriteCloser
		Flush() error
	}
	for encoding, compress := range map[string]func(io.Writer) compressor{
		"gzip":    func(w io.Writer) compressor { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) compressor { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) compressor { return brotli.NewWriter(w) },
		"zstd": func(w io.Writer) compressor {
			encoder, _ := zstd.NewWriter(w)
			return encoder
		},
	} {
		t.Run(encoding, func(t *testing.T) {
			goOn := make(chan struct{})
			var sent bytes.Buffer
			r := start(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Encoding", encoding)
				out := compress(io.MultiWriter(&sent, w))
				_, _ = io.WriteString(out, `data: {"choices":[{"delta":{"content":"first"}}]}`+"\n\n")
				_ = out.Flush()
				_ = http.NewResponseController(w).Flush()
				<-goOn
				_, _ = io.WriteString(out, `data: {"choices":[{"delta":{"content":" last"},"finish_reason":"stop"}],"usage":{"prompt_tokens":7}}`+"\n\n")
				_ = out.Close()
				goOn <- struct{}{}
			})
			came := make(chan string)
			go func() { came <- r.chat("user one") }()
			r.await("output:text first", 1)
			goOn <- struct{}{}
			<-goOn
			Equal(t, <-came, "200 "+sent.String())
			Equal(t, field(r.exit().Find("engine:complete")[0], "[text,tokens.input]"), `["first last",7]`)
		})
	}
}

func TestEachWayOfEndingIsRecordedAsItWas(t *testing.T) {
	sends := func(status int, encoding, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", encoding)
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	const words = `data: {"choices":[{"delta":{"content":"half"}}]}` + "\n\n"
	for name, c := range map[string]struct {
		reply            http.HandlerFunc
		came, line, says string
	}{
		"a page":            {sends(200, "", "<html>"), "200 <html>", "engine:complete", `"undecoded":"it is no reply in the chat protocol"`},
		"nothing":           {sends(200, "", ""), "200 ", "engine:complete", `"undecoded":"it is no reply`},
		"a strange packing": {sends(200, "lzma", "\xff\x00"), "200 \xff\x00", "engine:complete", `"undecoded":"it is compressed in a way`},
		"a false packing":   {sends(200, "gzip", "not zipped at all"), "200 not zipped at all", "engine:complete", `"undecoded":"gzip: invalid header"`},
		"a redirect":        {sends(300, "", "moved"), "300 moved", "engine:complete", "not followed"},
		"no end":            {sends(200, "", words), "200 " + words, "engine:complete", "stops before"},
		"an error inside":   {sends(200, "", words+`data: {"error":{"message":"overloaded"}}`), "overloaded", "engine:failed ENGINE_BUSY", `"text":"half"`},
		"a gateway's page":  {sends(502, "", "<h1>Bad</h1>"), "502 <h1>Bad</h1>", "engine:failed ENGINE_BUSY", "502 Bad Gateway"},
		"a broken stream": {func(w http.ResponseWriter, _ *http.Request) {
			model.Delta(w, "half")
			panic(http.ErrAbortHandler)
		}, "(broken)", "engine:failed ENGINE_CUT_SHORT", `"text":"half"`},
		"a dropped connection": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "502", "engine:failed ENGINE_UNREACHABLE", "cannot reach"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, c.reply)
			Holds(t, r.chat("user one"), c.came)
			record := r.exit()
			Equal(t, record.Lines("engine:"), []string{"engine:start", c.line})
			Holds(t, string(record.Find(c.line)[0].Extra), c.says)
			if !strings.Contains(name, "packing") {
				Holds(t, rerunOf(t, record).chat("user one"), c.came)
			}
		})
	}
}

func TestNoKeyOrHeaderIsRecorded(t *testing.T) {
	echoes := func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, fmt.Sprint(r.Header)), http.StatusUnauthorized)
	}
	r := start(t, echoes, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Request-Id", "id-of-the-server")
		model.Delta(w, "it is "+key[:9])
		model.Says(key[9:]+" indeed", 0)(w, r)
	})
	Holds(t, r.chat("user one"), key, "team-of-the-caller")
	r.chat("user what is " + key)
	r.order("echo $OPENAI_BASE_URL; printf " + key[:12] + "; sleep 0.1; echo " + key[12:])
	record := r.endWith("echo " + key + " >&2; exit 1")

	recorded := record.JSONLines()
	exchanges, err := rerun.ReadExchanges(record.All, wire.Named)
	Check(t, err)
	for _, x := range exchanges.List {
		body, err := x.Body()
		Check(t, err)
		recorded += string(body)
	}
	Holds(t, recorded, "it is [secret] indeed", "127.0.0.1", "/[secret]/openai_base_url")
	for _, secret := range []string{key[:9], key[12:], "team-of-the-caller", "id-of-the-server", strings.Split(r.base, "/")[3]} {
		if strings.Contains(recorded, secret) {
			t.Errorf("%s is recorded", secret)
		}
	}
}

func countsOff(pieces int, begun *sync.WaitGroup) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		begun.Done()
		begun.Wait()
		name := model.RequestOf(r).Messages[0].Content
		model.Says(strings.Repeat(name+" ", pieces), 0)(w, r)
	}
}

func TestTwoHundredStreamsAtOnceLoseNothing(t *testing.T) {
	const streams, pieces = 200, 20
	var begun, ended sync.WaitGroup
	begun.Add(streams)
	r := start(t, countsOff(pieces, &begun))
	for i := range streams {
		ended.Go(func() { Equal(t, strings.Count(r.chat(fmt.Sprint("user n", i)), fmt.Sprint("n", i, " ")), pieces) })
	}
	ended.Wait()
	record := r.exit()
	Equal(t, len(outline(record)), 1)
	Equal(t, len(record.Find("engine:complete")), streams)
	said := map[int64]string{}
	for _, output := range record.Find("output") {
		said[output.Ref] += output.Text()
	}
	for _, end := range record.Find("engine:complete") {
		want := strings.Repeat(field(record.Events[end.Ref], "messages.0.content")+" ", pieces)
		reply, _ := payload.ModelReplyOf(end)
		Equal(t, [2]string{reply.Text, said[end.Ref]}, [2]string{want, want})
	}
}

func TestALogThatStandsStillDelaysNothing(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 30<<20)
	r := startWith(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // a server that leaves it unread resets the connection, and cuts its own reply
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader("came"), io.LimitReader(strings.NewReader(large), 3*r.ContentLength)))
	}), watch.Options{})
	r.await("load:complete", 1)
	db, err := sql.Open("sqlite3", r.log.Path())
	Check(t, err)
	defer db.Close()
	_, err = db.Exec("BEGIN IMMEDIATE")
	Check(t, err)
	Equal(t, r.post("/files", ""), "200 came")
	Check(t, db.Close())

	// Nothing can be written now, until the copies no longer fit in memory.
	r.log.Journal().Mutex().Lock()
	for range 4 {
		Equal(t, len(r.post("/files", large[:10<<20])), len("200 came")+len(large))
	}
	r.log.Journal().Mutex().Unlock()
	record := r.exit()
	Holds(t, record.JSONLines(), "the log could not keep up with it", "kernel:log:gap")
}
