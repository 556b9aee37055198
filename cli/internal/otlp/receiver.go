package otlp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/remote"
	"github.com/brainflame/brainflame/internal/textfile"
)

// An inbox keeps what has been accepted.
type inbox interface {
	Add(b *remote.Batch, body []byte, now time.Time) error
	IsFull() bool
	Say(payload.Notice)
}

// A receiver answers export requests, over HTTP and gRPC alike.
type receiver struct {
	inbox inbox
	// isLoopback means that it can be reached only from this machine.
	isLoopback bool
	// held counts the bytes of the requests that are being read or decoded.
	held atomic.Int64
	// decoding has a place for each request that may be decoded at once.
	decoding chan struct{}

	mu sync.Mutex
	// said has when each kind of complaint was last made.
	said map[string]time.Time
}

const decodersAtOnce = 2

func newReceiver(in inbox, isLoopback bool) *receiver {
	return &receiver{inbox: in, isLoopback: isLoopback, decoding: make(chan struct{}, decodersAtOnce), said: map[string]time.Time{}}
}

// An encoding is how a request and its answer are written.
type encoding int

const (
	asJSON encoding = iota
	asProtobuf
	asGRPC
)

var encodings = map[string]encoding{
	"application/json": asJSON, "application/x-protobuf": asProtobuf, "application/protobuf": asProtobuf,
	"application/grpc": asGRPC, "application/grpc+proto": asGRPC,
}

// An exchange is one request.
type exchange struct {
	http.ResponseWriter
	request  *http.Request
	encoding encoding
	signal   signal
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	contentType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type")) // one that is wrong is none that we know
	encoding, isKnown := encodings[contentType]
	x := &exchange{ResponseWriter: w, request: request, encoding: encoding}
	var left rejections
	failure := r.admit(x, isKnown)
	if failure == nil {
		left, failure = r.take(x)
	}
	if failure != nil {
		r.complainOf(failure)
		x.refuse(failure)
		return
	}
	var message string
	if left.rejected > 0 {
		message = fmt.Sprintf("%s cannot be read; of the first, %v", plain.Count(left.rejected, "record"), left.reason)
		r.complain("rejected", "Part of a request was refused: "+message+".")
	}
	x.accept(left.rejected, message)
}

var (
	httpPaths = map[string]signal{"/v1/traces": traceSignal, "/v1/logs": logSignal}
	grpcPaths = map[string]signal{
		"/opentelemetry.proto.collector.trace.v1.TraceService/Export": traceSignal,
		"/opentelemetry.proto.collector.logs.v1.LogsService/Export":   logSignal,
	}
)

// admit looks at all but the body.
func (r *receiver) admit(x *exchange, isKnownType bool) *refusal {
	paths := httpPaths
	if x.encoding == asGRPC {
		paths = grpcPaths
	}
	path := x.request.URL.Path
	signal, isKnownPath := paths["/"+strings.Trim(path, "/")]
	x.signal = signal
	switch {
	case isFromBrowser(x.request):
		return refuse(forbidden, "a web page may not send here")
	case r.isLoopback && !isLocalName(x.request.Host):
		return refuse(forbidden, "the host %.100q is not this machine; send to localhost, or listen on another --address", x.request.Host)
	case strings.Contains(path, "metrics"):
		return refuse(noMetrics, "brainflame takes traces and logs, and no metrics; set OTEL_METRICS_EXPORTER=none")
	case !isKnownPath:
		return refuse(notFound, "there is nothing at %.100q; send to /v1/traces or /v1/logs", path)
	case x.request.Method != http.MethodPost:
		x.Header().Set("Allow", http.MethodPost)
		return refuse(notPost, "%.20s is not allowed; use POST", x.request.Method)
	case !isKnownType:
		return refuse(unsupported, "the Content-Type %.100q is neither application/x-protobuf nor application/json", x.request.Header.Get("Content-Type"))
	default:
		return nil
	}
}

// isFromBrowser goes by the headers that a browser adds to a POST, and that no script can take off.
func isFromBrowser(request *http.Request) bool {
	site := request.Header.Get("Sec-Fetch-Site")
	return len(request.Header.Values("Origin")) > 0 || site != "" && site != "none"
}

// isLocalName refuses a name that anyone could have pointed at loopback.
func isLocalName(host string) bool {
	name, _, err := net.SplitHostPort(host)
	if err != nil {
		name = strings.Trim(host, "[]")
	}
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	cut := strings.LastIndexByte(name, '.')
	domain := name[cut+1:]
	return cut < 0 || net.ParseIP(name) != nil || domain == "localhost" || domain == "internal" || domain == "local"
}

// take returns once the request's records would outlive the process.
func (r *receiver) take(x *exchange) (rejections, *refusal) {
	if r.inbox.IsFull() {
		return rejections{}, refuse(busy, "%v", remote.ErrFull)
	}
	body := &body{held: &r.held}
	defer body.release()
	failure := body.read(x)
	if failure != nil {
		return rejections{}, failure
	}

	r.decoding <- struct{}{}
	defer func() { <-r.decoding }()
	c := collectors.Get().(*collector)
	defer recycle(c)
	if err := decode(c, body.bytes, x); err != nil {
		return rejections{}, refuse(malformed, "the request cannot be decoded: %v", err)
	}
	err := r.inbox.Add(&c.batch, body.bytes, time.Now())
	switch {
	case errors.Is(err, remote.ErrFull):
		return rejections{}, refuse(busy, "%v", err)
	case err != nil:
		return rejections{}, refuse(failing, "the spans cannot be stored: %v", err)
	default:
		return c.rejections, nil
	}
}

var collectors = sync.Pool{New: func() any { return new(collector) }}

func recycle(c *collector) {
	if c.batch.Size() <= usualSize {
		c.batch.Clear()
		c.rejections = rejections{}
		collectors.Put(c)
	}
}

func decode(c *collector, body []byte, x *exchange) error {
	if x.encoding != asJSON {
		return decodeProtobuf(c, body, x.signal)
	}
	var text io.Reader = bytes.NewReader(body)
	if !bytes.HasPrefix(body, []byte("{")) { // it may have a byte order mark
		text = textfile.Decode(text)
	}
	d := newJSONDecoder(c, text)
	for {
		err := d.next()
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("its JSON is cut off")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return d.explain(err)
		}
	}
}

// complainEvery is how often the user hears of one kind of trouble.
const complainEvery = time.Minute

func (r *receiver) complainOf(failure *refusal) {
	switch failure.cause {
	case noMetrics, notPost: // most SDKs send metrics unasked, and a GET is someone looking
	case busy:
		r.complain(failure.name, "Senders are being asked to try again: "+failure.message+".")
	default:
		r.complain(failure.name, "A request was refused: "+failure.message+".")
	}
}

// complain tells the user, since most SDKs keep an export's failure to themselves.
func (r *receiver) complain(kind, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.said[kind]) > complainEvery {
		r.said[kind] = time.Now()
		r.inbox.Say(payload.Notice{Code: "refused", Value: text})
	}
}
