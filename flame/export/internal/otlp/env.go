package otlp

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
)

// variable gives "" for one that is not set or is blank, which the specification takes for the same.
func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// IsDisabled reports whether the user has turned all of OpenTelemetry's senders off.
func IsDisabled() bool { return strings.EqualFold(variable("OTEL_SDK_DISABLED"), "true") }

// setting gives the name and the value of an exporter's variable. That for traces comes before that for all signals.
func setting(suffix string) (name, value string) {
	name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix
	if variable(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, variable(name)
}

// WantsContent reports whether the user has asked GenAI instrumentations for prompts and
// replies on spans. Some take a boolean, and some the place where content is to go.
func WantsContent() bool {
	value := variable("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
	return slices.Contains([]string{"true", "span_only", "span_and_event"}, strings.ToLower(value))
}

// Resource describes the sender by the defaults, and over those by the OTEL_ variables.
func Resource(defaults map[string]string, warn func(string)) (resource []*Attribute) {
	values := maps.Clone(defaults)
	maps.Copy(values, pairsIn("OTEL_RESOURCE_ATTRIBUTES", warn))
	service := variable("OTEL_SERVICE_NAME")
	if service != "" {
		values["service.name"] = service
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != "" {
			resource = append(resource, Text(Cut(key, MaxText), values[key]))
		}
	}
	return resource
}

// pairsIn reads a variable such as "a=1,b=two%20words". A warning quotes none of it, since it may hold a key.
func pairsIn(name string, warn func(string)) map[string]string {
	pairs := map[string]string{}
	for i, entry := range strings.Split(variable(name), ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		key, value, isPair := strings.Cut(entry, "=")
		key = unescaped(key)
		if !isPair || key == "" {
			warn(fmt.Sprintf("entry %d of %s is not KEY=VALUE, and is left out", i+1, name))
			continue
		}
		pairs[key] = unescaped(value)
	}
	return pairs
}

// unescaped leaves a text such as "100%" as it is.
func unescaped(text string) string {
	text = strings.TrimSpace(text)
	decoded, err := url.PathUnescape(text)
	if err != nil {
		return text
	}
	return decoded
}
