package otlp

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// A cause is a kind of refusal, with its status in each protocol. Of these statuses, a client
// tries again only after 503 and UNAVAILABLE.
type cause struct {
	name       string
	http, grpc int
}

// gRPC's codes.
const (
	invalidArgument   = 3
	permissionDenied  = 7
	resourceExhausted = 8 // which without a RetryInfo is final
	unimplemented     = 12
	unavailable       = 14
)

var (
	malformed   = cause{"malformed", http.StatusBadRequest, invalidArgument}
	forbidden   = cause{"forbidden", http.StatusForbidden, permissionDenied}
	notFound    = cause{"not found", http.StatusNotFound, unimplemented}
	noMetrics   = cause{"metrics", http.StatusNotFound, unimplemented}
	notPost     = cause{"method", http.StatusMethodNotAllowed, unimplemented}
	tooLarge    = cause{"too large", http.StatusRequestEntityTooLarge, resourceExhausted}
	unsupported = cause{"unsupported", http.StatusUnsupportedMediaType, unimplemented}
	busy        = cause{"busy", http.StatusServiceUnavailable, unavailable}
	failing     = cause{"failing", http.StatusServiceUnavailable, unavailable}
)

// retrySeconds is how long a client is asked to wait.
const retrySeconds = 1

// A refusal turns a whole request down.
type refusal struct {
	cause
	message string
}

func refuse(why cause, format string, args ...any) *refusal {
	return &refusal{why, strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD")}
}

func appendNumber(b []byte, field protowire.Number, n int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), uint64(n))
}

func appendBytes(b []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), value)
}

// status is a google.rpc.Status.
func (r *refusal) status() []byte {
	status := appendBytes(appendNumber(nil, 1, r.grpc), 2, []byte(r.message))
	if r.grpc != unavailable {
		return status
	}
	retryInfo := appendBytes(nil, 1, appendNumber(nil, 1, retrySeconds))
	detail := appendBytes(appendBytes(nil, 1, []byte("type.googleapis.com/google.rpc.RetryInfo")), 2, retryInfo)
	return appendBytes(status, 3, detail)
}

func (x *exchange) refuse(r *refusal) {
	// A client that is cut off while it sends sees a broken connection, and not why.
	if r.cause == busy {
		_, _ = io.CopyN(io.Discard, x.request.Body, maxRequest)
	}
	if x.encoding == asGRPC {
		x.grpcHeaders()
		x.Header().Set("Grpc-Status", strconv.Itoa(r.grpc))
		x.Header().Set("Grpc-Message", url.PathEscape(r.message))
		x.Header().Set("Grpc-Status-Details-Bin", base64.RawStdEncoding.EncodeToString(r.status()))
		x.WriteHeader(http.StatusOK)
		return
	}
	if r.http == http.StatusServiceUnavailable {
		x.Header().Set("Retry-After", strconv.Itoa(retrySeconds))
	}
	x.answer(r.http, r.status(), map[string]any{"code": r.grpc, "message": r.message})
}

var rejectedKeys = map[signal]string{traceSignal: "rejectedSpans", logSignal: "rejectedLogRecords"}

// accept answers with a partial success if any records were rejected.
func (x *exchange) accept(rejected int, message string) {
	var response []byte
	object := map[string]any{}
	if rejected > 0 {
		response = appendBytes(nil, 1, appendBytes(appendNumber(nil, 1, rejected), 2, []byte(strings.ToValidUTF8(message, "\uFFFD"))))
		object["partialSuccess"] = map[string]string{rejectedKeys[x.signal]: strconv.Itoa(rejected), "errorMessage": message}
	}
	if x.encoding != asGRPC {
		x.answer(http.StatusOK, response, object)
		return
	}
	x.grpcHeaders()
	x.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	_, _ = x.Write(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(response))), response...)) // the client may have gone
}

func (x *exchange) grpcHeaders() {
	x.Header().Set("Content-Type", "application/grpc")
	x.Header().Set("Grpc-Accept-Encoding", "identity,gzip,deflate")
	x.Header()["Content-Length"] = nil // with one, some clients take the call for ended before its trailers
}

// answer writes whichever of the two forms the request came in.
func (x *exchange) answer(status int, protobuf []byte, object any) {
	contentType, content := "application/x-protobuf", protobuf
	if x.encoding == asJSON {
		contentType = "application/json"
		content, _ = json.Marshal(object) // strings and numbers always encode
	}
	x.Header().Set("Content-Type", contentType)
	x.WriteHeader(status)
	_, _ = x.Write(content) // the client may have gone
}
