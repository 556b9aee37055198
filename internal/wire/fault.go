package wire

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// A Fault is an error that a server reported.
type Fault struct {
	Cause Cause
	// Status is that of HTTP or, for an error inside a reply, the one that it names or implies. It may be 0.
	Status int
	// Message is the server's own words, and Param the field that it blames, if any.
	Message, Param string
	// Wait is how long its body asks to be left alone.
	Wait time.Duration
	// Sent and Limit are in tokens, if the Cause is TooLarge and the server gives both.
	Sent, Limit int
}

func (f *Fault) Error() string { return f.Message }

// A Cause is what a fault comes down to.
type Cause int

// The causes.
const (
	Refused   Cause = iota // none of the others
	BadKey                 // the key is wrong or missing
	NoModel                // there is no such model, or path
	NoSuchAPI              // what answered does not speak the protocol
	NoCredit               // the account cannot pay
	Busy                   // it may pass
	TooLarge               // the request does not fit the model
)

// maxSaid bounds what is taken of a server's words. It leaves room to cut a key out before they are shortened.
const maxSaid = 8 << 10

// ReadFault reads the body of an error, which need not be JSON. status is 0 for one inside a reply.
func ReadFault(status int, body []byte) *Fault {
	if !json.Valid(body) {
		fault := &Fault{Status: status, Message: tidy(string(body))}
		fault.classify("")
		return fault
	}
	parsed := gjson.ParseBytes(body)
	if parsed.IsArray() {
		parsed = parsed.Get("0")
	}
	return faultIn(status, parsed)
}

// errorPaths are where a chunk may hold an error.
var errorPaths = []string{"error", "choices.0.error", "response.error", "errors.0"}

// holdsFault reports whether a chunk is or has an error, whatever its protocol.
func holdsFault(chunk gjson.Result) bool {
	inner := first(chunk, errorPaths...)
	if inner.Str != "" || len(fieldsOf(inner)) > 0 {
		return true
	}
	for _, path := range []string{"type", "object", "choices.0.finish_reason", "status", "response.status"} {
		word := chunk.Get(path).Str
		if word == "failed" || word == "response.failed" || strings.HasSuffix(strings.ToLower(word), "error") {
			return true
		}
	}
	// Some gateways answer 200 with a message of their own, and nothing of the protocol's.
	isReply := first(chunk, "choices.0", "usage", "type", "content", "output", "delta").Exists()
	return !isReply && (text(chunk, "message", "msg", "detail", "base_resp.status_msg") != "" || chunk.Get("detail").IsArray())
}

func faultIn(status int, body gjson.Result) *Fault {
	inner := first(body, errorPaths...)
	if !inner.IsObject() {
		inner = body
	}
	fault := &Fault{
		Status:  status,
		Message: tidy(cmp.Or(explanation(inner, 0), explanation(body, 0), body.Raw)),
		Param:   text(inner, "param"),
		Sent:    count(inner, "n_prompt_tokens"),
		Limit:   count(inner, "n_ctx"),
		Wait:    waitIn(inner),
	}
	named := count(inner, "code", "status", "status_code", "http_status_code")
	if status == 0 && named >= 400 && named < 600 {
		fault.Status = named
	}
	codes := []string{text(inner, "code"), text(inner, "type"), text(inner, "status"), text(inner, "error_type"), text(inner, "details.0.reason")}
	fault.classify(strings.Join(codes, " "))
	return fault
}

// explanation finds a server's words, wherever it has put them. A gateway may wrap those of the server behind it.
func explanation(value gjson.Result, depth int) string {
	if value.Type == gjson.String && strings.HasPrefix(value.Str, "{") && json.Valid([]byte(value.Str)) {
		return cmp.Or(explanation(gjson.Parse(value.Str), depth+1), value.Str)
	}
	if value.Type != gjson.JSON || depth > 6 {
		return value.Str
	}
	var said []string
	add := func(words string) {
		if words != "" && !slices.Contains(said, words) {
			said = append(said, words)
		}
	}
	if value.IsArray() {
		items := value.Array()
		for _, item := range items[:min(len(items), 8)] {
			add(explanation(item, depth+1))
		}
		return strings.Join(said, "; ")
	}
	if value.Get("loc").IsArray() { // a validator's complaint about one field
		return words(value.Get("loc"), ".") + ": " + text(value, "msg", "type")
	}
	for _, path := range []string{"error", "message", "msg", "detail", "error_description", "base_resp.status_msg", "metadata.raw", "metadata.reasons"} {
		add(explanation(value.Get(path), depth+1))
	}
	return strings.Join(said, ": ")
}

// tidy puts a server's words on one line.
func tidy(said string) string {
	said = strings.ToValidUTF8(said[:min(len(said), maxSaid)], "")
	return strings.Join(strings.Fields(said), " ")
}

// pattern compiles a case-blind expression when it is first used, which most runs never do.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + expression) })
}

var (
	saysTooLarge = pattern(`context.(length|size|window|limit)|(than|exceeds?|overflows?|fit( in)?) (the |its |model's )*context|max(imum)?.(model.len|(prompt|input|sequence).(length|tokens))|` +
		`(prompt|input|request|messages?|conversation|history|payload).{0,30}too.(long|large|big)|too.many.(input.|prompt.)?tokens|reduce.the.length|` +
		`(token.count|input.length|number of tokens|total length).{0,60}(exceed|greater)|exceed.{0,40}token.limit|range of input length|inputs?.{0,3}tokens.{0,60}must (be <|have less)`)
	saysNoCredit = pattern(`insufficient.(quota|balance|credits?|funds)|billing_|credit balance|(no|out of|enough) credit|spending limit|payment required`)
	saysBadKey   = pattern(`(invalid|incorrect|wrong|missing|expired).{0,12}api.?key|api.?key.{0,12}(invalid|not valid|expired|missing)|authentication_error|unauthenticated`)
	saysAccess   = pattern(`^\s*$|key|auth|credential|token|permission|forbidden|access|denied`)
	saysContent  = pattern(`flagged|moderat|policy|safety|guardrail|region|country|territory`)
	saysNoModel  = pattern(`model_not_found|(invalid|unknown|no such|not a valid) model|model\W.{0,80}(not found|not exist)`)
	saysLimited  = pattern(`rate.?limit|resource.exhausted|too.many.requests`)
	saysBusy     = pattern(`overloaded|server_error|api_error|internal.(server.)?error|unavailable|time.?out|timed out|try again`)
	saysWait     = pattern(`(?:again|retry) (?:in|after) ([\d.hms]*\d) ?(ms|milli|s|m|h)`)
	saysNumber   = pattern(`(?:^|[^\w.-])(\d{1,3}(?:,\d{3})+|\d{3,9})\b`)
)

// classify goes by the words before the status, since servers agree less on that.
func (f *Fault) classify(codes string) {
	said := codes + " " + f.Message
	f.Wait = cmp.Or(f.Wait, waitSaid(f.Message))
	if f.Status == 0 && saysLimited().MatchString(said) {
		f.Status = 429
	}
	switch {
	case f.Status == 413, f.Status == 429 && hasAny(said, "too large"), f.Status != 429 && saysTooLarge().MatchString(said):
		f.Cause = TooLarge
		f.readSizes()
	case f.Status == 402, f.Wait == 0 && saysNoCredit().MatchString(said):
		f.Cause = NoCredit
	case f.Status == 401, f.Status < 500 && saysBadKey().MatchString(said):
		f.Cause = BadKey
	case f.Status == 403 && saysAccess().MatchString(f.Message) && !saysContent().MatchString(said):
		f.Cause = BadKey
	case f.Status == 404, f.Status < 429 && saysNoModel().MatchString(said), hasAny(codes, "model_not_found"):
		f.Cause = NoModel
	case f.Status == 408, f.Status == 429, f.Status >= 500, f.Status == 0 && saysBusy().MatchString(said):
		f.Cause = Busy
	}
}

// readSizes takes the numbers in the message for the size and the limit, if there are just two.
func (f *Fault) readSizes() {
	if f.Sent > 0 && f.Limit > 0 {
		return
	}
	f.Sent, f.Limit = 0, 0
	numbers := f.Numbers()
	if len(numbers) == 2 {
		f.Limit, f.Sent = numbers[0], numbers[1]
	}
}

// Numbers returns the distinct numbers of three digits or more in the message, least first.
func (f *Fault) Numbers() (numbers []int) {
	for _, found := range saysNumber().FindAllStringSubmatch(f.Message, 16) {
		n, err := strconv.Atoi(strings.ReplaceAll(found[1], ",", ""))
		if err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func waitIn(fault gjson.Result) time.Duration {
	delay, err := time.ParseDuration(text(fault, "details.#.retryDelay|0"))
	if err == nil {
		return max(delay, 0)
	}
	seconds, _ := finite(first(fault, "retry_after", "retry_after_seconds", "metadata.retry_after_seconds"))
	return Seconds(seconds)
}

func waitSaid(message string) time.Duration {
	found := saysWait().FindStringSubmatch(strings.ToLower(message))
	if found == nil {
		return 0
	}
	wait, _ := time.ParseDuration(found[1] + strings.Replace(found[2], "milli", "ms", 1))
	return wait
}

// Seconds makes a wait of any number that a server gives.
func Seconds(seconds float64) time.Duration {
	if !(seconds > 0) {
		return 0
	}
	return time.Duration(min(seconds, 1e6) * float64(time.Second))
}
