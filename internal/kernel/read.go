package kernel

import (
	"encoding/json"
	"hash/maphash"
	"sync"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/runtime/event"
)

// A Reading is a request for something that the brain keeps across sessions.
type Reading struct {
	// From is "store", "knowledge" or "catalogue".
	From string `json:"from"`
	// Name is a key, a file's name, or what a list has to match.
	Name  string `json:"name"`
	Limit int    `json:"limit,omitempty"`
}

// A readRecord is the payload of kernel:read.
type readRecord struct {
	Reading
	Result json.RawMessage `json:"result,omitempty"`
	Error  *event.Error    `json:"error,omitempty"`
	// Same stands for the result of the load's latest read of the same thing.
	Same bool `json:"same,omitempty"`
}

// maxRemembered bounds the results that a load knows to be on record. A full table is emptied.
const maxRemembered = 4096

// reads keeps a loop that reads a large value at each tick from filling the log with it.
type reads struct {
	mu     sync.Mutex
	latest map[Reading]uint64
}

var resultSeed = maphash.MakeSeed()

// Read is the seam for an effect that takes no time and changes nothing. A log that can grow
// no more does not hold it up: it is then counted as shed.
func Read[T any](s *Span, request Reading, read func() (T, error)) (T, error) {
	if s.Load().Rerun != nil {
		match := s.match(event.Read, s.Load().Payload(request))
		s.Report(match.Difference)
		if !match.IsReal {
			defer s.Load().Rerun.Done(match)
			return readAgain[T](s, match)
		}
	}
	result, err := read()
	record := readRecord{Reading: request}
	if err == nil {
		record.Result = s.Load().payloadUpTo(maxEffect, result)
	} else {
		failure := Describe(err)
		record.Error = &event.Error{Code: failure.Code, Message: failure.Message}
	}
	s.recordRead(record)
	return result, err
}

func (s *Span) recordRead(record readRecord) {
	l := s.Load()
	hash := maphash.Bytes(resultSeed, record.Result)
	l.reads.mu.Lock()
	defer l.reads.mu.Unlock()
	if record.Error == nil && l.reads.latest[record.Reading] == hash {
		record.Result = nil
		record.Same = true
	}
	if l.reads.latest == nil || len(l.reads.latest) >= maxRemembered {
		l.reads.latest = map[Reading]uint64{}
	}
	kept, _ := l.append(s, event.Label{Type: event.Read}, l.payloadUpTo(maxEffect, record), journal.Read) // only an unload refuses it
	if kept {
		l.reads.latest[record.Reading] = hash
	}
}
