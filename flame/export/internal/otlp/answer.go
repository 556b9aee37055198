package otlp

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// maxAnswer is how much of an answer is read, and maxMessage how much of it is quoted.
	maxAnswer  = 4 << 20
	maxMessage = 400
)

// A Verdict says what is to become of a request's spans.
type Verdict int

// The verdicts. Only after the last two may spans be sent again.
const (
	Accepted Verdict = iota
	Refused
	TooLarge
	TryAgain
)

// An Answer is how a request has ended.
type Answer struct {
	Verdict Verdict
	// Cause is a status, or what became of the connection. Message is the server's own, even with Accepted.
	Cause, Message string
	// Rejected counts the spans that a partial success has left out.
	Rejected int64
	// Wait is from Retry-After.
	Wait time.Duration
}

// Reason gives the cause and the message.
func (a Answer) Reason() string {
	if a.Cause == "" || a.Message == "" {
		return a.Cause + a.Message
	}
	return a.Cause + ": " + a.Message
}

// answerToError takes all for a broken connection, other than TLS that the two sides cannot agree on.
func answerToError(err error) Answer {
	withURL, hasURL := errors.AsType[*url.Error](err)
	if hasURL { // which may hold a key
		err = withURL.Err
	}
	_, isDistrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNotTLS := errors.AsType[tls.RecordHeaderError](err)
	failure, isOp := errors.AsType[*net.OpError](err)
	isAlert := isOp && failure.Op == "remote error"
	switch {
	case isDistrusted: // whose text may have the time in it
		return Answer{Verdict: Refused, Cause: "its certificate is not trusted", Message: err.Error()}
	case isNotTLS, isAlert, errors.Is(err, http.ErrSchemeMismatch):
		return Answer{Verdict: Refused, Cause: err.Error()}
	case hasURL && withURL.Timeout():
		return Answer{Verdict: TryAgain, Cause: "it did not answer in time"}
	default:
		return Answer{Verdict: TryAgain, Cause: err.Error()}
	}
}

func answerIn(response *http.Response) Answer {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // the status stands, whatever becomes of the body
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	status := response.StatusCode
	if status/100 == 2 {
		return successIn(mediaType, body)
	}
	answer := Answer{
		Verdict: Refused,
		Cause:   strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status)),
		Message: excerpt(failureIn(mediaType, body)),
	}
	switch status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		answer.Verdict = TryAgain
		answer.Wait = retryAfter(response.Header)
	case http.StatusRequestEntityTooLarge:
		answer.Verdict = TooLarge
	}
	location, err := response.Location()
	if err == nil {
		answer.Message = excerpt("it points to " + location.Scheme + "://" + location.Host + location.Path)
	}
	return answer
}

// successIn reads an ExportTraceServiceResponse.
func successIn(mediaType string, body []byte) Answer {
	switch {
	case mediaType == "text/html" && strings.HasPrefix(strings.TrimSpace(string(body)), "<"):
		return Answer{Verdict: Refused, Cause: "it answers with a web page, so this is not its address for OTLP"}
	case mediaType == jsonType:
		partial := member(gjson.ParseBytes(body), "partialSuccess", "partial_success")
		return Answer{
			Rejected: member(partial, "rejectedSpans", "rejected_spans").Int(),
			Message:  excerpt(member(partial, "errorMessage", "error_message").Str),
		}
	case isProtobuf(mediaType):
		const partialSuccess, rejectedSpans, errorMessage = 1, 1, 2
		partial := bytesIn(body, partialSuccess)
		rejected, _ := protowire.ConsumeVarint(fieldIn(partial, rejectedSpans, protowire.VarintType))
		return Answer{Rejected: int64(rejected), Message: excerpt(string(bytesIn(partial, errorMessage)))}
	default:
		return Answer{}
	}
}

// failureIn reads a google.rpc.Status, or what a proxy sends in its place.
func failureIn(mediaType string, body []byte) string {
	switch {
	case isProtobuf(mediaType):
		const message = 2
		return string(bytesIn(body, message))
	case mediaType == "text/html":
		return ""
	default:
		return cmp.Or(gjson.GetBytes(body, "message").Str, string(body))
	}
}

func isProtobuf(mediaType string) bool { return strings.HasSuffix(mediaType, "protobuf") }

func excerpt(message string) string {
	return strings.Join(strings.Fields(Cut(message, maxMessage)), " ")
}

// member finds a field by either of the names that protobuf's JSON allows.
func member(object gjson.Result, name, protoName string) gjson.Result {
	if object.Get(name).Exists() {
		return object.Get(name)
	}
	return object.Get(protoName)
}

// fieldIn gives a protobuf message from the value of one of its fields on, or nil.
func fieldIn(message []byte, number protowire.Number, typ protowire.Type) []byte {
	for {
		foundNumber, foundType, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if foundNumber == number && foundType == typ {
			_, _, tagSize := protowire.ConsumeTag(message)
			return message[tagSize:]
		}
		message = message[size:]
	}
}

func bytesIn(message []byte, number protowire.Number) []byte {
	value, _ := protowire.ConsumeBytes(fieldIn(message, number, protowire.BytesType))
	return value
}

// retryAfter reads seconds or a date. A date goes by the server's own clock, if that is given.
func retryAfter(header http.Header) time.Duration {
	const longest = 24 * time.Hour
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseFloat(value, 64)
	if err == nil && seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(date.Sub(now), 0), longest)
}
