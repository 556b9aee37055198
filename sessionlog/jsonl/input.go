package jsonl

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/textfile"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	// maxSeq is what a session's rollups have room for, and maxMs what its nanoseconds have.
	maxSeq = 1<<53 - 1
	maxMs  = 1 << 42
)

// An input reads a file's events. Lines may come in any order, so it keeps each in a
// temporary file, and sorts only their places.
type input struct {
	lines  *bufio.Scanner
	number int // of the latest line
	ended  bool
	// torn is the number of a line that was cut off, and brain the name in the first load.
	torn  int
	brain string

	spill    *os.File
	spilling *bufio.Writer
	spilled  int64
	buffer   []byte

	places     []place
	disordered bool
	// checked is how many places there were at the latest look for a repeated seq.
	checked int
}

type place struct {
	seq, offset  int64
	length, line int32
}

// A line is an event as the file has it. Its text is good until the next is read.
type line struct {
	event.Event
	text   []byte
	number int
}

var errHeader = errors.New("the line is a header")

func newInput(r io.Reader, spill *os.File) *input {
	return &input{lines: textfile.Lines(r, payload.MaxLine), spill: spill, spilling: bufio.NewWriterSize(spill, 1<<20)}
}

func refuse(number int, why error) error {
	if errors.Is(why, errTooDeep) {
		return fmt.Errorf("line %d %w", number, why)
	}
	return fmt.Errorf("line %d is no event: %w", number, why)
}

// next reads on to the next event. After the last it returns io.EOF.
func (in *input) next() (line, error) {
	for !in.ended && in.lines.Scan() {
		in.number++
		text := bytes.TrimSpace(in.lines.Bytes())
		if len(text) == 0 {
			continue
		}
		if in.torn > 0 {
			return line{}, fmt.Errorf("line %d is cut off", in.torn)
		}
		e, err := parse(text)
		switch {
		case errors.Is(err, errHeader):
		case errors.Is(err, io.ErrUnexpectedEOF):
			in.torn = in.number
		case err != nil:
			return line{}, refuse(in.number, err)
		default:
			l := line{e, text, in.number}
			return l, in.keep(&l)
		}
	}
	in.ended = true
	err := in.lines.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return line{}, fmt.Errorf("line %d is over the limit of %d MiB", in.number+1, payload.MaxLine>>20)
	case errors.Is(err, io.ErrUnexpectedEOF): // a compressed file that was cut off
		in.torn = cmp.Or(in.torn, in.number+1)
	case err != nil:
		return line{}, err
	}
	return line{}, io.EOF
}

func (in *input) keep(l *line) error {
	if l.Type == "cognet:load:start" && in.brain == "" {
		var load struct{ Name string }
		_ = l.Decode(&load) // without a name, the file's will do
		in.brain = fmt.Sprintf("%.256s", load.Name)
	}
	if len(in.places) > 0 && l.Seq <= in.places[len(in.places)-1].seq {
		in.disordered = true
	}
	in.places = append(in.places, place{l.Seq, in.spilled, int32(len(l.text)), int32(l.number)})
	in.spilled += int64(len(l.text))
	if _, err := in.spilling.Write(l.text); err != nil {
		return err
	}
	if in.disordered && len(in.places) >= 2*in.checked {
		return in.checkSeqs()
	}
	return nil
}

// checkSeqs sorts the places so far, and refuses a seq that two lines have.
func (in *input) checkSeqs() error {
	in.checked = len(in.places)
	slices.SortFunc(in.places, func(a, b place) int { return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.line, b.line)) })
	for i := 1; i < len(in.places); i++ {
		if in.places[i].seq == in.places[i-1].seq {
			return refuse(int(in.places[i].line), fmt.Errorf("line %d has the same seq", in.places[i-1].line))
		}
	}
	return nil
}

// sort puts the places in order, once the whole file has been read.
func (in *input) sort() error {
	in.disordered = false
	return in.checkSeqs()
}

// again returns the line at one of the places.
func (in *input) again(i int) (line, error) {
	if err := in.spilling.Flush(); err != nil {
		return line{}, err
	}
	at := in.places[i]
	in.buffer = slices.Grow(in.buffer[:0], int(at.length))[:at.length]
	if _, err := in.spill.ReadAt(in.buffer, at.offset); err != nil {
		return line{}, fmt.Errorf("cannot read line %d again: %v", at.line, err) //nolint:errorlint // this EOF is not the input's
	}
	e, err := parse(in.buffer)
	return line{e, in.buffer, int(at.line)}, err
}

// parse makes every check that needs no other line.
func parse(text []byte) (event.Event, error) {
	var e event.Event
	if text[0] == '[' {
		return e, errors.New("it begins a JSON array, and the file must have one event a line")
	}
	err := e.UnmarshalJSON(text)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		// Only a Decoder tells a value that stops short from one that is wrong.
		return e, cmp.Or(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), err)
	}
	if err != nil {
		var head struct{ Type string }
		_ = json.Unmarshal(text, &head) // err says what is wrong
		e.Type = head.Type
	}
	switch {
	case e.Type == "session:header":
		return e, errHeader
	case err != nil:
		return e, err
	case e.Seq > maxSeq || e.Ms < 0 || e.Ms > maxMs || e.Ns > maxMs*1e6:
		return e, errors.New(`its "time" is out of range`)
	case e.Ref >= e.Seq || e.Ref < event.None:
		return e, errors.New(`its "context" refers to no earlier event`)
	}
	journal.CutNames(&e.Label)
	return e, nil
}
