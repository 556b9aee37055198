package remote

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/runtime/event"
)

// A verdict is how a span ended.
type verdict struct {
	outcome event.Outcome
	// failure is set if it failed. reason is why it was interrupted, if it says.
	failure *event.Error
	reason  string
}

const exceptionEvent = "exception"

func isException(e Event) bool { return e.Name == exceptionEvent }

// exceptionType goes by the stack where JavaScript's SDK has given a number, as it does for a DOMException.
func exceptionType(thrown Attributes) string {
	kind := thrown.Text("exception.type")
	isNumber := kind != "" && strings.Trim(kind, "0123456789") == ""
	name, _, isNamed := strings.Cut(firstLine(thrown.Text("exception.stacktrace")), ":")
	if isNumber && isNamed && !strings.Contains(name, " ") {
		return name
	}
	return kind
}

// takeVerdict takes the exception that a span ended with out of its events.
func takeVerdict(r *Record) verdict {
	for i, e := range slices.Backward(r.Events) {
		kind := exceptionType(e.Attributes)
		message := e.Attributes.Text("exception.message")
		if isException(e) && isCancellation(kind, message) {
			r.Attributes = withMore(r.Attributes, e.Attributes)
			r.Events = slices.Delete(r.Events, i, i+1)
			return interrupted(kind, message)
		}
	}
	kind := r.Attributes.Text("error.type")
	f := fields{attributes: r.Attributes}
	switch {
	case isCancellation(kind, r.Message):
		return interrupted(kind, r.Message)
	case f.find(ending).Text == "aborted":
		return interrupted("", "aborted")
	case r.IsError || slices.ContainsFunc(r.Events, isException):
		return takeFailure(r)
	default:
		return verdict{outcome: event.Complete}
	}
}

// takeFailure goes by the last exception, or else by the status.
func takeFailure(r *Record) verdict {
	kind := r.Attributes.Text("error.type")
	message := cmp.Or(r.Message, r.Attributes.Text("error.message"))
	last := len(r.Events) - 1
	for last >= 0 && !isException(r.Events[last]) {
		last--
	}
	var stack string
	if last >= 0 {
		thrown := r.Events[last].Attributes
		kind = cmp.Or(exceptionType(thrown), kind)
		message = cmp.Or(thrown.Text("exception.message"), message)
		stack = thrown.Text("exception.stacktrace")
		r.Events = slices.Delete(r.Events, last, last+1)
	}
	// LangSmith runs the traceback on from the message.
	said, traceback, hasTraceback := strings.Cut(message, "Traceback (most recent call last):")
	if hasTraceback && said != "" {
		message = strings.TrimSpace(said)
		stack = strings.TrimLeft(traceback, "\n")
	}
	failure := &event.Error{Code: codeOf(kind), Message: cut(message, maxValue), Stack: cut(stack, maxValue)}
	return verdict{outcome: event.Failed, failure: failure}
}

func interrupted(kind, message string) verdict {
	line, _, _ := strings.Cut(firstLine(message), "Traceback (")
	return verdict{outcome: event.Interrupted, reason: spanName(cmp.Or(line, kind))}
}

// codeOf gives an exception's type as an error's code, unless it says nothing.
func codeOf(kind string) string {
	switch kind {
	case "", "Error", "Exception", "unknown", "_OTHER":
		return "UNKNOWN"
	default:
		return spanName(kind)
	}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(line)
}

func isCancellation(kind, message string) bool {
	if kind == "" && message == "" {
		return false
	}
	line := firstLine(message)
	if slices.ContainsFunc(timeoutWords, func(words string) bool { return strings.Contains(line, words) }) {
		return false
	}
	// A message may begin with the type, before a bracket or a colon.
	leading := line
	at := strings.IndexAny(line, "(:")
	if at >= 0 {
		leading = line[:at]
	}
	return isCancellationType(kind) || isCancellationType(leading) ||
		slices.Contains(cancellationMessages, strings.TrimPrefix(line, "Error: ")) || strings.HasSuffix(line, ": context canceled")
}

func isCancellationType(name string) bool {
	return !strings.Contains(name, " ") && slices.Contains(cancellationTypes, name[strings.LastIndexByte(name, '.')+1:])
}

// addVerdict writes it into the payload of an end.
func (v verdict) addVerdict(end object) object {
	if v.failure == nil {
		return end.text("reason", v.reason)
	}
	failure, _ := v.failure.MarshalJSON() // an error always encodes
	return end.raw("error", failure)
}
