package main

import (
	"bytes"
	"net/http"
	"regexp"

	"github.com/brainflame/brainflame/internal/testkit/traces"
)

func (s *studio) listener() {
	s.start("listen", "--address", "127.0.0.1:0")
	s.press("", "Listening for OTLP")
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(s.Text())
	spans := traces.Turns(1, 3)
	for _, cancelled := range []int{26, 27, 28, 29} {
		spans[cancelled].Threw("AbortError", "This operation was aborted")
	}
	response, err := http.Post("http://"+address+"/v1/traces", "application/x-protobuf", bytes.NewReader(traces.Of(spans...).Protobuf()))
	check(err)
	check(response.Body.Close())
	s.press("", "wake 3 ■ interrupted")
	s.shoot("listen")
	s.quit()
}
