package watch

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/brainflame/brainflame/internal/payload"
)

// maxUnread is how many lines may wait behind a full pipe.
const maxUnread = 1024

var (
	errOwnStdin   = errors.New("the program reads the stdin that watch was given")
	errInputEnded = errors.New("the program's stdin is closed")
	errRerunning  = errors.New("a rerun has only the recorded lines")
	errUnread     = errors.New("the program is not reading its stdin")
)

// An input is the program's stdin, if lines are typed into that, or come from a record.
type input struct {
	isPiped  bool
	printed  *printed
	recorder *recorder

	mu sync.Mutex
	// isRecorded means that the lines are a rerun's.
	isRecorded bool
	// lines is nil once it is closed.
	lines chan string
}

func newInput(options Options, printed *printed, recorder *recorder) *input {
	i := &input{printed: printed, recorder: recorder, lines: make(chan string, maxUnread)}
	i.isRecorded = options.Record != nil && options.Record.HasLines
	i.isPiped = i.isRecorded || options.Attended && term.IsTerminal(int(os.Stdin.Fd()))
	return i
}

func (i *input) feed(pipe *os.File) {
	lines := i.lines
	go func() {
		for line := range lines {
			_, _ = io.WriteString(pipe, line) // the program may have closed its end
		}
		_ = pipe.Close()
	}()
}

// refusal says why no line can be typed, if none can.
func (i *input) refusal() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	switch {
	case !i.isPiped:
		return errOwnStdin
	case i.lines == nil:
		return errInputEnded
	case i.isRecorded:
		return errRerunning
	default:
		return nil
	}
}

// typed is send for a person.
func (i *input) typed(line payload.Printed) error {
	if err := i.refusal(); err != nil {
		return err
	}
	return i.send(line)
}

// send records a line, or the end of them, before the program can act on it.
func (i *input) send(line payload.Printed) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	switch {
	case i.lines == nil:
		return errInputEnded
	case len(i.lines) == maxUnread:
		return errUnread
	}
	i.printed.addTyped(line)
	i.recorder.queue.add(i.recorder.noteWork)
	i.lines <- line.Value
	if line.Ends {
		close(i.lines)
		i.lines = nil
	}
	return nil
}

// handOver lets a person type, once a rerun has gone live.
func (i *input) handOver() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.isRecorded = false
}

func (i *input) close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.lines != nil {
		close(i.lines)
	}
	i.lines = nil
}
