package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	sse "github.com/tmaxmax/go-sse"
)

// MaxLine bounds what a server may send without completing an event.
const MaxLine = 16 << 20

// done is the data of the last event in many streams.
const done = "[DONE]"

// A framer repairs a stream for the SSE parser. Servers leave out the blank line after an
// event, and send JSON with no "data:" before it, both of which that parser passes over. It
// also gives the parser whole events, since that scans an event anew after each read.
type framer struct {
	body *bufio.Reader
	// event is what the parser has yet to read.
	event bytes.Buffer
	// stray holds the lines that are no part of an event, such as an indented JSON body.
	stray []byte
	// unused counts the bytes since the last event.
	unused int
	err    error
}

func (f *framer) Read(p []byte) (int, error) {
	for f.event.Len() == 0 {
		if f.err != nil {
			return 0, f.err
		}
		f.nextEvent()
	}
	return f.event.Read(p)
}

func (f *framer) nextEvent() {
	hasData := false
	for f.err == nil {
		line := f.nextLine()
		name, value, _ := bytes.Cut(line, []byte(":"))
		switch {
		case len(line) == 0 && hasData:
			f.endEvent()
			return
		case len(name) == 0, string(name) == "id", string(name) == "retry":
		case string(name) == "event":
			f.add("event:", value)
		case string(name) == "data":
			f.add("data:", value)
			if !hasData && isWhole(value) {
				f.endEvent()
				return
			}
			hasData = true
		case len(f.stray) == 0 && line[0] == '{' && isWhole(line):
			f.add("data:", line)
			f.endEvent()
			return
		default:
			f.stray = append(append(f.stray, line...), '\n')
		}
	}
	if hasData && errors.Is(f.err, io.EOF) {
		f.endEvent()
	} else {
		f.event.Reset()
	}
}

func (f *framer) add(field string, value []byte) {
	f.event.WriteString(field)
	f.event.Write(value)
	f.event.WriteByte('\n')
}

func (f *framer) endEvent() {
	f.event.WriteByte('\n')
	f.unused = 0
	f.stray = nil
}

// nextLine gives what there is of the last line, and sets f.err.
func (f *framer) nextLine() (line []byte) {
	for {
		piece, err := f.body.ReadSlice('\n')
		line = append(line, piece...)
		f.unused += len(piece)
		if f.unused > MaxLine {
			f.err = ErrLongLine
			return nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			f.err = err
			return bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\uFEFF"))
		}
	}
}

func isWhole(data []byte) bool {
	return json.Valid(data) || string(bytes.TrimSpace(data)) == done
}

// A streamEvent is one event to write. Its data is an object, or done.
type streamEvent struct {
	name string
	data any
}

// typed makes an event that has its name in its data too.
func typed(name string, data object) streamEvent {
	data["type"] = name
	return streamEvent{name, data}
}

func writeEvents(w io.Writer, events []streamEvent) error {
	for _, event := range events {
		var message sse.Message
		if event.name != "" {
			message.Type = sse.Type(event.name)
		}
		if event.data == done {
			message.AppendData(done)
		} else {
			encoded, err := marshal(event.data)
			if err != nil {
				return err
			}
			message.AppendData(string(encoded))
		}
		if _, err := message.WriteTo(w); err != nil {
			return err
		}
	}
	return nil
}
