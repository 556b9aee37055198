package wire_test

import (
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/wire"
)

func TestAFaultIsKnownByItsBodyAndItsStatus(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   wire.Cause
	}{
		{401, "", wire.BadKey},
		{403, "Forbidden", wire.BadKey},
		{400, `[{"error":{"message":"API key not valid."}}]`, wire.BadKey},
		{403, `{"error":{"message":"your text was flagged"}}`, wire.Refused},
		{403, `{"error":{"message":"no access from your country"}}`, wire.Refused},
		{404, `{"error":"model \"m\" not found"}`, wire.NoModel},
		{400, `{"message":"Invalid model: m"}`, wire.NoModel},
		{402, "", wire.NoCredit},
		{429, `{"error":{"message":"see your plan","code":"insufficient_quota"}}`, wire.NoCredit},
		{400, `{"error":{"message":"Your credit balance is too low"}}`, wire.NoCredit},
		{429, `{"error":{"message":"too many tokens, wait a little"}}`, wire.Busy},
		{529, "", wire.Busy},
		{0, `{"error":{"message":"x","code":"502"}}`, wire.Busy},
		{0, `{"type":"error","error":{"type":"overloaded_error","message":"x"}}`, wire.Busy},
		{0, `{"type":"error","code":"rate_limit_exceeded","message":"x"}`, wire.Busy},
		{0, `{"error":{"message":"x"}}`, wire.Refused},
		{413, "<html>", wire.TooLarge},
		{400, `{"error":{"message":"x","code":"context_length_exceeded"}}`, wire.TooLarge},
		{400, `{"error":{"message":"prompt is too long"}}`, wire.TooLarge},
		{400, `{"error":{"message":"The input token count (9) exceeds the maximum"}}`, wire.TooLarge},
		{500, `{"error":{"message":"the request exceeds the available context size"}}`, wire.TooLarge},
		{429, `{"error":{"message":"Request too large for m on tokens per min"}}`, wire.TooLarge},
		{500, `{"error":{"message":"context deadline exceeded"}}`, wire.Busy},
	} {
		got := wire.ReadFault(c.status, []byte(c.body)).Cause
		if got != c.want {
			t.Errorf("%d %s has the cause %d, not %d", c.status, c.body, got, c.want)
		}
	}
}

func TestAServersWordsAreFoundWhereverTheyAre(t *testing.T) {
	for body, want := range map[string]string{
		"plain\n  words":    "plain words",
		`{"error":"short"}`: "short",
		`{"error":{"message":"outer","metadata":{"raw":"{\"error\":{\"message\":\"inner\"}}"}}}`:    "outer: inner",
		`{"message":{"detail":[{"type":"extra_forbidden","loc":["body","seed"],"input":"tools"}]}}`: "body.seed: extra_forbidden",
		`{"error":"Bad Request","message":"why"}`:                                                   "Bad Request: why",
		`{"odd":1}`: `{"odd":1}`,
	} {
		Equal(t, wire.ReadFault(400, []byte(body)).Message, want)
	}
}

func TestAWaitInTheBodyIsRead(t *testing.T) {
	for body, want := range map[string]time.Duration{
		`{"error":{"details":[{"@type":"other"},{"retryDelay":"3s"}]}}`: 3 * time.Second,
		`{"error":{"retry_after":1.5}}`:                                 1500 * time.Millisecond,
		"Please try again in 250ms.":                                    250 * time.Millisecond,
		"Please try again in 1m2.5s.":                                   62500 * time.Millisecond,
		"Retry after 7 seconds.":                                        7 * time.Second,
		"Try again later.":                                              0,
	} {
		Equal(t, wire.ReadFault(429, []byte(body)).Wait, want)
	}
}

func TestTheSizesOfATooLargeRequestAreRead(t *testing.T) {
	for body, want := range map[string][2]int{
		`{"error":{"message":"context size","n_prompt_tokens":90,"n_ctx":64}}`: {90, 64},
		"prompt is too long: 210,000 tokens > 200,000 maximum":                 {210_000, 200_000},
		"the context length of m-2024-08 is 8000":                              {0, 0},
		"the context length is 4096, and you asked for 5000 (3000 + 2000)":     {0, 0},
	} {
		fault := wire.ReadFault(400, []byte(body))
		Equal(t, [2]int{fault.Sent, fault.Limit}, want)
	}
}
