package otlp

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/remote"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/traces"
	"github.com/brainflame/brainflame/sessionlog"
)

const (
	jsonType     = "application/json"
	protobufType = "application/x-protobuf"
	grpcType     = "application/grpc"
	grpcTraces   = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	grpcLogs     = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
)

func gzipped(t testing.TB, content []byte) []byte {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write(content)
	Check(t, errors.Join(err, w.Close()))
	return zipped.Bytes()
}

func gunzipped(t testing.TB, zipped []byte) []byte {
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	Check(t, err)
	content, err := io.ReadAll(r)
	Check(t, err)
	return content
}

// framed is a message of gRPC's.
func framed(isCompressed byte, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{isCompressed}, uint32(len(message))), message...)
}

// A post is a request. Its headers are names and values in turn.
type post struct {
	path, contentType string
	body              []byte
	headers           []string
}

func postOf(spans ...traces.Span) post {
	return post{path: "/v1/traces", contentType: protobufType, body: traces.Of(spans...).Protobuf()}
}

func (p post) with(headers ...string) post {
	p.headers = headers
	return p
}

func (p post) overGRPC() post { return post{grpcTraces, grpcType, framed(0, p.body), p.headers} }

type reply struct {
	// status is HTTP's, such as "400", or gRPC's, such as "grpc 3".
	status, body string
	header       http.Header
}

func serve(t *testing.T, in inbox) *Server {
	server, err := Bind([]string{"127.0.0.1:0"})
	Check(t, err)
	server.Serve(in)
	return server
}

// send gives no length, so HTTP/1 sends the body in chunks.
func send(t *testing.T, to *Server, p post) reply {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, "http://"+to.Addresses()+p.path, io.MultiReader(bytes.NewReader(p.body)))
	Check(t, err)
	request.Header.Set("Content-Type", p.contentType)
	for i := 0; i < len(p.headers); i += 2 {
		request.Header.Set(p.headers[i], p.headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(p.contentType == grpcType)
	transport.Protocols.SetHTTP1(p.contentType != grpcType)
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Check(t, err)
	if p.contentType != grpcType {
		return reply{response.Status[:3], string(body), response.Header}
	}
	message, err := url.PathUnescape(response.Header.Get("Grpc-Message"))
	Check(t, err)
	return reply{"grpc " + response.Header.Get("Grpc-Status") + response.Trailer.Get("Grpc-Status"), string(body) + message, response.Header}
}

// received gives the replies to some requests, and the session that they leave.
func received(t *testing.T, posts ...post) (replies []reply, session Record) {
	in, err := inside.Of(sessionlog.Options{}).Listen(t.TempDir(), "here")
	Check(t, err)
	server := serve(t, in)
	for _, p := range posts {
		replies = append(replies, send(t, server, p))
	}
	server.Close()
	Check(t, in.Close())
	return replies, Read(t, in.Writer().Path())
}

func payloads(r Record) (all []string) {
	for _, e := range r.Events {
		all = append(all, e.Type+string(e.Extra))
	}
	return all
}

func TestEveryProtocolGivesWhatAFileDoes(t *testing.T) {
	odd := traces.New(11, 1, "odd", 5, 6, "share", 0.5, "is", true, "list", []any{-1, traces.Map{"k", []byte{0xff}}}).Threw("TypeError", "no").Failed("no")
	spans := traces.Of(append(traces.Turn(1), odd)...)
	logs := traces.Logs(traces.Log(5, 320, "cache", traces.Map{"hit", false}))
	want := payloads(sessionOf(t, logs.JSON()+spans.JSON()))
	Holds(t, want, `cache {\"hit\":false}`)

	asJSON := func(r traces.Request) []byte { return []byte(r.JSON()) }
	for name, c := range map[string]struct {
		contentType, status string
		encode              func(traces.Request) []byte
		headers             []string
	}{
		"protobuf":      {protobufType, "200", traces.Request.Protobuf, nil},
		"JSON":          {jsonType + "; charset=utf-8", "200", asJSON, nil},
		"protobuf gzip": {protobufType, "200", func(r traces.Request) []byte { return gzipped(t, r.Protobuf()) }, []string{"Content-Encoding", "gzip"}},
		"JSON gzip":     {jsonType, "200", func(r traces.Request) []byte { return gzipped(t, asJSON(r)) }, []string{"Content-Encoding", "gzip"}},
		"gRPC":          {grpcType, "grpc 0", func(r traces.Request) []byte { return framed(0, r.Protobuf()) }, nil},
		"gRPC gzip":     {grpcType, "grpc 0", func(r traces.Request) []byte { return framed(1, gzipped(t, r.Protobuf())) }, []string{"Grpc-Encoding", "gzip"}},
	} {
		t.Run(name, func(t *testing.T) {
			ofLogs := post{"/v1/logs", c.contentType, c.encode(logs), c.headers}
			ofSpans := post{"/v1/traces", c.contentType, c.encode(spans), c.headers}
			if c.contentType == grpcType {
				ofLogs.path = grpcLogs
				ofSpans.path = grpcTraces
			}
			replies, session := received(t, ofLogs, ofSpans, ofLogs, ofSpans)
			for _, r := range replies {
				Equal(t, r.status, c.status)
			}
			Equal(t, payloads(session), want)
		})
	}
}

func TestABadRequestGetsItsErrorAndHarmsNothing(t *testing.T) {
	lost := postOf(traces.Turn(2)...)
	cutOff := post{lost.path, protobufType, lost.body[:len(lost.body)-3], nil}
	bomb := gzipped(t, make([]byte, maxRequest+1))
	cases := []struct {
		post
		status, says string
	}{
		{cutOff, "400", "cannot be decoded"},
		{cutOff.overGRPC(), "grpc 3", "cannot be decoded"},
		{post{lost.path, jsonType, []byte(traces.Of(traces.Turn(2)...).JSON() + "{"), nil}, "400", "cut off"},
		{post{lost.path, jsonType, []byte(`{"resourceSpans":7}`), nil}, "400", "must be a list"},
		{lost.with("Content-Encoding", "gzip"), "400", "cannot be read"},
		{lost.with("Content-Encoding", "br"), "415", "neither gzip"},
		{post{lost.path, "text/plain", lost.body, nil}, "415", "Content-Type"},
		{post{"/", protobufType, lost.body, nil}, "404", "/v1/traces"},
		{post{"/v1/metrics", protobufType, nil, nil}, "404", "OTEL_METRICS_EXPORTER"},
		{post{"/other.Service/Export", grpcType, framed(0, nil), nil}, "grpc 12", "nothing at"},
		{post{lost.path, protobufType, bomb, []string{"Content-Encoding", "gzip"}}, "413", "64 MiB"},
		{post{grpcTraces, grpcType, framed(1, bomb), []string{"Grpc-Encoding", "gzip"}}, "grpc 8", "64 MiB"},
		{post{grpcTraces, grpcType, []byte{0, 0xff, 0, 0, 0}, nil}, "grpc 8", "64 MiB"},
		{lost.with("Origin", "https://shop.example"), "403", "web page"},
		{lost.with("Origin", "null"), "403", "web page"},
		{lost.with("Sec-Fetch-Site", "same-origin"), "403", "web page"},
		{lost.with("Host", "rebound.example:4318"), "403", "not this machine"},
	}
	var posts []post
	for _, c := range cases {
		posts = append(posts, c.post)
	}
	replies, session := received(t, append(posts, postOf(traces.Turn(1)...).with("Host", "localhost:4318"))...)
	for i, c := range cases {
		Equal(t, replies[i].status, c.status)
		Holds(t, replies[i].body, c.says)
		Equal(t, replies[i].header.Get("Access-Control-Allow-Origin"), "")
	}
	Equal(t, outline(session), outline(sessionOfSpans(t, traces.Turn(1)...)))
	Equal(t, strings.Count(session.JSONLines(), "a web page may not send here"), 1)
}

func TestASpanThatCannotBeReadIsAPartialSuccess(t *testing.T) {
	spans := []traces.Span{traces.New(1, 0, "good", 0, 1), traces.New(0, 0, "bad", 0, 1)}
	replies, session := received(t, postOf(spans...), post{"/v1/traces", jsonType, []byte(traces.Of(spans...).JSON()), nil})
	var response collectorpb.ExportTraceServiceResponse
	Check(t, proto.Unmarshal([]byte(replies[0].body), &response))
	Equal(t, response.GetPartialSuccess().GetRejectedSpans(), 1)
	Holds(t, response.GetPartialSuccess().GetErrorMessage(), "no span id")
	Holds(t, replies[1].body, `"rejectedSpans":"1"`)
	Equal(t, outline(session), []string{"wake 0–1 complete", " good 0–1 complete"})
}

// An idleInbox writes nothing unless the test does.
type idleInbox struct {
	*remote.Queue
	notices chan payload.Notice
}

func newIdleInbox(t testing.TB, dir string) idleInbox {
	in := idleInbox{remote.NewQueue(dir), make(chan payload.Notice, 16)}
	t.Cleanup(in.Close)
	return in
}

func (in idleInbox) Say(notice payload.Notice) { in.notices <- notice }

func TestWhenItCannotKeepUpItAsksForTheBatchAgain(t *testing.T) {
	const batch = 25_000
	in := newIdleInbox(t, t.TempDir())
	server := serve(t, in)
	defer server.Close()
	for trace := 1; !in.IsFull(); trace++ {
		spans := make([]traces.Span, batch)
		for i := range spans {
			spans[i] = traces.New(i+1, 0, "", 0, 1).In(trace)
		}
		Equal(t, send(t, server, postOf(spans...)).status, "200")
	}
	waiting := in.Waiting()
	late := postOf(traces.Turn(1000)...)
	refusal := send(t, server, late)
	Equal(t, refusal.status, "503")
	Equal(t, refusal.header.Get("Retry-After"), "1")
	Equal(t, send(t, server, late.overGRPC()).status, "grpc 14")
	Holds(t, <-in.notices, "asked to try again")
	Equal(t, in.Waiting(), waiting)

	in.Take(time.Now(), false).Done()
	Equal(t, send(t, server, late).status, "200")
	Equal(t, in.Waiting(), waiting-batch+traces.TurnSpans)
}

func TestWhatCannotBeStoredIsNotAcknowledged(t *testing.T) {
	server := serve(t, newIdleInbox(t, t.TempDir()+"/gone"))
	defer server.Close()
	refusal := send(t, server, postOf(traces.Turn(1)...))
	Equal(t, refusal.status, "503")
	Holds(t, refusal.body, "cannot be stored")
}

// FuzzProtobuf asks that whatever is acknowledged can be made into events.
func FuzzProtobuf(f *testing.F) {
	f.Add(traces.Of(traces.Turn(1)...).Protobuf())
	f.Add(traces.Of(traces.New(1, 1, "", 5, 0, "map", traces.Map{"k", []any{0.5}}).Threw("AbortError", "")).Protobuf())
	f.Fuzz(func(t *testing.T, body []byte) {
		in := newIdleInbox(t, t.TempDir())
		request := httptest.NewRequest(http.MethodPost, "http://localhost/v1/traces", bytes.NewReader(body))
		request.Header.Set("Content-Type", protobufType)
		newReceiver(in, true).ServeHTTP(httptest.NewRecorder(), request)
		delivery := in.Take(time.Now(), true)
		if delivery == nil {
			return
		}
		for e, err := range delivery.Events(&remote.Timeline{Seq: -1}) {
			Check(t, err)
			if len(e.Extra) > 0 && !json.Valid(e.Extra) {
				t.Errorf("%s has the payload %s", e.Type, e.Extra)
			}
		}
	})
}
