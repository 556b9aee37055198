package otlp_test

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/brainflame/brainflame/flame/export/internal/otlp"
	. "github.com/brainflame/brainflame/internal/testkit"
)

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func post(t *testing.T, address string) (answer otlp.Answer, warnings []string) {
	t.Helper()
	client, err := otlp.NewClient(address, []*otlp.Attribute{otlp.Text("service.name", "made")}, func(warning string) { warnings = append(warnings, warning) })
	Check(t, err)
	return client.Post(t.Context(), []*tracepb.Span{{Name: "one"}, {Name: "two"}}), warnings
}

func answerTo(t *testing.T, status int, body string, header ...string) otlp.Answer {
	t.Helper()
	answer, _ := post(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	return answer
}

func TestOnlyFourStatusesAreRetried(t *testing.T) {
	for verdict, statuses := range map[otlp.Verdict][]int{
		otlp.Accepted: {200, 202, 204},
		otlp.TryAgain: {429, 502, 503, 504},
		otlp.TooLarge: {413},
		otlp.Refused:  {400, 401, 403, 404, 408, 415, 500, 501},
	} {
		for _, status := range statuses {
			Equal(t, fmt.Sprint(status, answerTo(t, status, "").Verdict), fmt.Sprint(status, verdict))
		}
	}
}

func TestTheServersMessageIsFoundInEachEncoding(t *testing.T) {
	const contentType = "Content-Type"
	partial := otlp.Answer{Rejected: 2, Message: "too old"}
	Equal(t, answerTo(t, 200, "\x0a\x0b\x08\x02\x12\x07too old", contentType, "application/x-protobuf"), partial)
	Equal(t, answerTo(t, 200, `{"partialSuccess":{"rejectedSpans":"2","errorMessage":"too old"}}`, contentType, "application/json; charset=utf-8"), partial)
	Equal(t, answerTo(t, 200, `{"partial_success":{"rejected_spans":2,"error_message":"too old"}}`, contentType, "application/json"), partial)
	Equal(t, answerTo(t, 200, "\x0a\x00", contentType, "application/x-protobuf"), otlp.Answer{})
	Equal(t, answerTo(t, 200, "\x0a\x7f torn", contentType, "application/x-protobuf"), otlp.Answer{})
	Equal(t, answerTo(t, 200, "OK", contentType, "text/html"), otlp.Answer{})
	Equal(t, answerTo(t, 200, "<!doctype html>").Verdict, otlp.Refused)

	Equal(t, answerTo(t, 400, "\x08\x03\x12\x06bad id", contentType, "application/x-protobuf").Reason(), "400 Bad Request: bad id")
	Equal(t, answerTo(t, 400, `{"code":3,"message":"bad id"}`).Reason(), "400 Bad Request: bad id")
	Equal(t, answerTo(t, 401, "no\nkey\n").Reason(), "401 Unauthorized: no key")
	Equal(t, answerTo(t, 502, "<html>a proxy's page").Reason(), "502 Bad Gateway")
	Equal(t, answerTo(t, 500, strings.Repeat("x", 5<<20)).Message, strings.Repeat("x", 400)+"…")
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"7": 7 * time.Second, "-1": 0, "soon": 0, "NaN": 0, "99999999999999999999": 24 * time.Hour,
		"Mon, 02 Jan 2006 15:04:35 GMT": 30 * time.Second, "Mon, 02 Jan 2006 15:00:00 GMT": 0,
	} {
		Equal(t, answerTo(t, 503, "", "Retry-After", value, "Date", "Mon, 02 Jan 2006 15:04:05 GMT").Wait, want)
	}
}

func TestABrokenConnectionIsRetriedAndNamesNoKey(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "200")
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path == "/drops" {
			panic(http.ErrAbortHandler)
		}
		<-r.Context().Done()
	})
	gone := httptest.NewServer(nil)
	gone.Close()
	for address, cause := range map[string]string{address + "/drops": "", address + "/hangs": "did not answer in time", gone.URL: "refused"} {
		answer, _ := post(t, address+"?key=secret")
		Equal(t, answer.Verdict, otlp.TryAgain)
		Holds(t, answer.Cause, cause)
		Equal(t, strings.Contains(answer.Reason(), "secret"), false)
	}
}

func TestTheURLIsUsedAsItIsGiven(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		http.Error(w, r.RequestURI+" "+user+password, http.StatusBadRequest)
	})
	for given, want := range map[string]string{
		address:                 "/v1/traces",
		address + "/?key=a%26b": "/v1/traces?key=a%26b",
		address + "/a%2Fb/?k=1": "/a%2Fb/?k=1",
		strings.Replace(address, "//", "//me:pw@", 1): "/v1/traces mepw",
	} {
		answer, _ := post(t, given)
		Equal(t, answer.Message, want)
	}
}

func TestARedirectIsFollowedOnlyWithTheSpansAndOnTheSameHost(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/here", http.StatusPermanentRedirect)
		case "/login":
			http.Redirect(w, r, "/here?token=secret", http.StatusFound)
		case "/away":
			http.Redirect(w, r, "http://"+strings.Replace(r.Host, "127.0.0.1", "localhost", 1)+"/here", http.StatusTemporaryRedirect)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusTemporaryRedirect)
		}
	})
	for path, want := range map[string]otlp.Verdict{"/moved": otlp.Accepted, "/login": otlp.Refused, "/away": otlp.Refused, "/loop": otlp.Refused} {
		answer, _ := post(t, address+path)
		Equal(t, answer.Verdict, want)
	}
	answer, _ := post(t, address+"/login")
	Equal(t, answer.Reason(), "302 Found: it points to "+address+"/here")
}

func TestTheExportersVariablesApply(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var body io.Reader = r.Body
		if r.Header.Get("Content-Encoding") == "gzip" {
			body, _ = gzip.NewReader(body)
		}
		encoded, _ := io.ReadAll(body)
		unmarshal := map[string]func([]byte, proto.Message) error{"application/json": protojson.Unmarshal, "application/x-protobuf": proto.Unmarshal}
		var request tracepb.TracesData
		err := unmarshal[r.Header.Get("Content-Type")](encoded, &request)
		got := request.ResourceSpans[0]
		seen := fmt.Sprintln(err, r.Header["Content-Type"], r.Header["Content-Encoding"], r.Header["Authorization"], got.Resource.Attributes[0].Key, got.ScopeSpans[0].Spans[1].Name)
		http.Error(w, seen, http.StatusBadRequest)
	})
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Basic%20a+b==,")
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
	t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
	answer, warnings := post(t, address)
	Equal(t, answer.Message, "<nil> [application/json] [gzip] [Basic a+b==] service.name two")
	Equal(t, warnings, nil)

	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "Authorization: Basic secret==,a=%0Asecret,secret")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_COMPRESSION", "zstd")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", "5s")
	answer, warnings = post(t, address)
	Equal(t, answer.Message, "<nil> [application/x-protobuf] [] [] service.name two")
	Equal(t, len(warnings), 6)
	Holds(t, warnings, "TRACES_HEADERS", "TRACES_PROTOCOL", "TRACES_COMPRESSION", "TRACES_TIMEOUT")
	Equal(t, strings.Contains(fmt.Sprint(warnings), "secret"), false)
}

func TestTLSTakesItsFilesFromTheVariablesAndIsNotRetried(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprint(len(r.TLS.PeerCertificates), " shown"), http.StatusBadRequest)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	Check(t, err)
	dir := Files(t, map[string]string{
		"certificate": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"key":         string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})

	answer, _ := post(t, server.URL)
	Equal(t, []any{answer.Verdict, answer.Cause}, []any{otlp.Refused, "its certificate is not trusted"})
	answer, _ = post(t, strings.Replace(serve(t, http.NotFound), "http", "https", 1))
	Equal(t, answer.Verdict, otlp.Refused)

	t.Setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", filepath.Join(dir, "certificate"))
	t.Setenv("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", filepath.Join(dir, "certificate"))
	t.Setenv("OTEL_EXPORTER_OTLP_CLIENT_KEY", filepath.Join(dir, "key"))
	answer, _ = post(t, server.URL)
	Equal(t, answer.Message, "1 shown")

	t.Setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", filepath.Join(dir, "key"))
	_, err = otlp.NewClient(server.URL, nil, nil)
	Holds(t, err, "OTEL_EXPORTER_OTLP_CERTIFICATE", "holds no PEM certificate")
}
