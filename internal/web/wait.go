package web

import (
	"net/http"
	"strconv"
	"time"

	"github.com/brainflame/brainflame/internal/wire"
)

// WaitIn returns how long a response asks its client to wait before it tries again, or 0.
func WaitIn(header http.Header) time.Duration {
	milliseconds, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64)
	if err == nil {
		return wire.Seconds(milliseconds / 1000)
	}
	seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64)
	if err == nil {
		return wire.Seconds(seconds)
	}
	date, err := http.ParseTime(header.Get("Retry-After"))
	if err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}
