package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
)

// playBack answers a request from a rerun's record.
func (f *Fetch) playBack(playback *kernel.Playback) (*http.Response, error) {
	fetched, _ := payload.FetchedOf(playback.End()) // a fetch that has no end gave nothing
	finish := func() error {
		err := playback.Finish()
		if playback.WasCancelled() {
			return cmp.Or(context.Cause(f.effect.Context()), err)
		}
		return err
	}
	isStreamed := fetched.Pieces != nil
	if fetched.Bytes == nil || isStreamed && !playback.Begin(0) {
		return nil, cmp.Or(finish(), kernel.ErrDismissed)
	}
	content := append([]byte(fetched.Body), fetched.BodyBase64...)
	buffered := newBody(f.effect)
	fill := func() {
		rest := content
		for _, size := range fetched.Pieces {
			piece := rest[:min(max(size, 0), len(rest))]
			rest = rest[len(piece):]
			_, _ = buffered.Write(piece) // it takes all
		}
		_, _ = buffered.Write(rest)
		buffered.finish(finish())
	}
	if isStreamed {
		buffered.stream(f.effect.Worked())
		go fill()
	} else {
		fill()
	}
	return &http.Response{
		Status: fmt.Sprint(fetched.Status, " ", http.StatusText(fetched.Status)), StatusCode: fetched.Status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: http.Header{"Content-Type": {typeOf(content)}}, ContentLength: int64(len(content)),
		Body: buffered, Request: f.request,
	}, nil
}

// typeOf stands in for the one header that clients commonly go by. No header is recorded.
func typeOf(content []byte) string {
	if json.Valid(content) {
		return "application/json"
	}
	return http.DetectContentType(content)
}
