package launch

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/internal/textfile"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// An origin is a session's file, or one that `events` wrote.
type origin struct {
	path string
	// name is the session's id, or the file's name.
	name   string
	isText bool
	// isForeign means that anyone may have written it, so that it chooses no code, path or server.
	isForeign bool
}

func originAt(path string) (origin, error) {
	info, err := sessionlog.Stat(path)
	switch {
	case err == nil && inside.Of(info).Addresses != "":
		return origin{}, fmt.Errorf("session %s holds the traces of another program, and has no brain here", info.ID)
	case err == nil:
		return origin{path: info.Path, name: info.ID, isForeign: info.Status == sessionlog.Imported}, nil
	case strings.HasSuffix(path, ".db") || errors.Is(err, os.ErrNotExist):
		return origin{}, err
	default:
		return origin{path: path, name: filepath.Base(path), isText: true, isForeign: true}, nil
	}
}

// record refuses a file that stops short, since a test that has lost its end would pass.
func (o origin) record(ctx context.Context) (*rerun.Record, error) {
	record, err := rerun.Read(o.events(ctx))
	if err == nil && o.isText && record.Loads[len(record.Loads)-1].IsCutShort {
		return nil, errors.New("it ends before the brain is unloaded: it is cut short, or its session was still live or had died. " +
			"Quit the brain, and save the events again")
	}
	return record, err
}

// inherited yields the events up to a seq.
func (o origin) inherited(ctx context.Context, last int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for e, err := range o.events(ctx) {
			if !yield(e, err) || err != nil || e.Seq == last {
				return
			}
		}
		yield(event.Event{}, errors.New("a fork's events are read twice, and were not there the second time: save them in a file"))
	}
}

func (o origin) events(ctx context.Context) iter.Seq2[event.Event, error] {
	read := o.readSession
	if o.isText {
		read = o.readText
	}
	return func(yield func(event.Event, error) bool) {
		wantsMore := true
		err := read(func(e event.Event) bool {
			wantsMore = yield(e, context.Cause(ctx))
			return wantsMore
		})
		if err != nil && wantsMore {
			yield(event.Event{}, err)
		}
	}
}

func (o origin) readSession(take func(event.Event) bool) error {
	reader, err := sessionlog.Open(o.path)
	if err != nil {
		return err
	}
	defer reader.Close() //nolint:errcheck // read only
	for e, err := range reader.Events(event.None) {
		if err != nil || !take(e) {
			return err
		}
	}
	return nil
}

func (o origin) readText(take func(event.Event) bool) error {
	file, err := os.Open(o.path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // read only
	var text io.Reader = file
	if strings.HasSuffix(strings.ToLower(o.path), ".gz") {
		if text, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	lines := textfile.Lines(text, payload.MaxLine)
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		var e event.Event
		if err := e.UnmarshalJSON(line); err != nil {
			return badLine(number, line, err)
		}
		if !take(e) {
			return nil
		}
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return fmt.Errorf("line %d is over the limit of %d MiB", number, payload.MaxLine>>20)
	case errors.Is(lines.Err(), io.ErrUnexpectedEOF):
		return errors.New("it is cut short")
	default:
		return lines.Err()
	}
}

func badLine(number int, line []byte, why error) error {
	// Only a Decoder tells a value that stops short from one that is wrong.
	syntax := json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage))
	if errors.Is(syntax, io.ErrUnexpectedEOF) {
		return fmt.Errorf("line %d is cut short: the file must have a whole event on each line, as `brainflame events` writes it", number)
	}
	return fmt.Errorf("line %d is no event: %w", number, why)
}
