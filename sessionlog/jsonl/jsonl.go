// Package jsonl imports JSON Lines: what `brainflame events` prints, and the
// session files of Axon, the TypeScript runtime.
package jsonl

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/brainflame/brainflame/internal/textfile"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

const lineLimit = 16 << 20

// Import makes a session of r in the data folder dir, and returns its path. The
// session is named after the brain that it loads, or else name.
//
// A last line that was cut off is left out, and torn is its number; else torn is 0.
// Any other bad line is an error that gives its number, and leaves no session.
//
// report, unless it is nil, is told how far the work has come: first in bytes read, with a
// whole of 0, and then in events stored.
func Import(ctx context.Context, dir, name string, r io.Reader, report func(done, whole int64)) (path string, torn int, err error) {
	// Lines may come in any order, so they wait in a file, and only their places are sorted.
	file, err := os.CreateTemp("", "brainflame-import-*")
	if err != nil {
		return "", 0, err
	}
	defer file.Close()         //nolint:errcheck // temporary
	_ = os.Remove(file.Name()) // it lasts while it is open
	s := &spill{file: file, pace: func(step int, done, whole int64) error {
		if step%1024 == 0 && report != nil {
			report(done, whole)
		}
		return context.Cause(ctx)
	}}
	if err := s.fill(r); err != nil {
		return "", 0, err
	}
	slices.SortStableFunc(s.places, func(a, b place) int { return cmp.Compare(a.seq, b.seq) })
	path, err = sessionlog.Import(dir, cmp.Or(s.brain, name), s.events)
	return path, s.torn, err
}

type spill struct {
	file   *os.File
	places []place
	brain  string
	torn   int
	// pace is called at each line, and may stop the import.
	pace func(step int, done, whole int64) error
}

type place struct {
	seq, offset  int64
	length, line int32
}

func (s *spill) fill(r io.Reader) error {
	out, lines := bufio.NewWriterSize(s.file, 1<<20), textfile.Lines(r, lineLimit)
	var offset int64
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if err := s.pace(number, offset, 0); err != nil {
			return err
		}
		if s.torn > 0 {
			return fmt.Errorf("line %d is cut off", s.torn)
		}
		seq, err := s.glance(line)
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			s.torn = number
		case err != nil:
			return fmt.Errorf("line %d is no event: %w", number, err)
		case seq != event.None:
			s.places = append(s.places, place{seq, offset, int32(len(line)), int32(number)})
			if _, err := out.Write(line); err != nil {
				return err
			}
			offset += int64(len(line))
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is over the limit of 16 MiB", number)
	case errors.Is(err, io.ErrUnexpectedEOF): // a compressed file that was cut off
		s.torn = cmp.Or(s.torn, number)
	case err != nil:
		return err
	}
	return out.Flush()
}

// glance returns a line's seq, or event.None for a header.
func (s *spill) glance(line []byte) (int64, error) {
	if line[0] == '[' {
		return 0, errors.New("it begins a JSON array, and the file must have one event a line")
	}
	var head struct {
		Type string
		Time struct{ Seq *int64 }
	}
	err := json.Unmarshal(line, &head)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		// Only a Decoder tells a value that stops short from one that is wrong.
		return 0, cmp.Or(json.NewDecoder(bytes.NewReader(line)).Decode(new(any)), err)
	}
	if head.Type == "session:header" {
		return event.None, nil
	}
	if head.Type == "cognet:load:start" && s.brain == "" {
		var load struct{ Data struct{ Name string } }
		_ = json.Unmarshal(line, &load) // without a name, the file's will do
		s.brain = fmt.Sprintf("%.256s", load.Data.Name)
	}
	if err != nil || head.Time.Seq == nil || *head.Time.Seq < 0 {
		var e event.Event
		err := e.UnmarshalJSON(line) // it reads more forms of number, or says what is wrong
		return e.Seq, err
	}
	return *head.Time.Seq, nil
}

func (s *spill) events(yield func(event.Event, error) bool) {
	n := newNester()
	var line []byte
	for i, at := range s.places {
		var e event.Event
		line = slices.Grow(line[:0], int(at.length))[:at.length]
		_, err := s.file.ReadAt(line, at.offset)
		if i > 0 && at.seq == s.places[i-1].seq {
			err = fmt.Errorf("line %d has the same seq", s.places[i-1].line)
		}
		if err == nil {
			err = e.UnmarshalJSON(line)
		}
		if err == nil {
			err = n.place(&e, line)
		}
		if err != nil {
			err = fmt.Errorf("line %d is no event: %w", at.line, err)
		}
		if err = cmp.Or(err, s.pace(i, int64(i), int64(len(s.places)))); !yield(e, err) || err != nil {
			return
		}
	}
}
