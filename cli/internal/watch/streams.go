package watch

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"

	"github.com/brainflame/brainflame/internal/payload"
)

// drainGrace is how long the program's output is awaited after its end. A daemon that it has left may hold the pipe for ever.
const drainGrace = time.Second

// streams are the program's stdin, stdout and stderr.
//
// Under the UI each is a pipe. Otherwise it has our own stdin and stdout, and only stderr passes
// through this process, so that a crash can be shown with its last words.
type streams struct {
	isAttended bool
	input      *input
	printed    *printed
	stderr     tail
	reading    sync.WaitGroup
}

func newStreams(p *Program) *streams {
	s := &streams{isAttended: p.options.Attended, printed: newPrinted(p.load, p.recorder.queue)}
	s.input = newInput(p.options, s.printed, p.recorder)
	return s
}

// attach gives the command its files. Call handedOver once it has started, or has failed to.
func (s *streams) attach(command *exec.Cmd) (handedOver func(), err error) {
	var theirs []*os.File
	handedOver = func() {
		for _, file := range theirs {
			_ = file.Close() // the program has its own
		}
	}
	connect := func(makePair func() (ours, theirs *os.File, err error), use func(*os.File)) *os.File {
		ours, other, failure := makePair()
		if failure != nil {
			err = failure
			return nil
		}
		theirs = append(theirs, other)
		use(ours)
		return other
	}
	command.Stdin = os.Stdin
	if s.input.isPiped {
		command.Stdin = connect(reversedPipe, s.input.feed)
	}
	switch {
	case s.isAttended:
		command.Stdout = connect(os.Pipe, s.recording(payload.Stdout, io.Discard))
		command.Stderr = connect(os.Pipe, s.recording(payload.Stderr, &s.stderr))
	case term.IsTerminal(int(os.Stderr.Fd())):
		command.Stdout = os.Stdout
		command.Stderr = connect(terminalLikeStderr, s.passingOn)
	default:
		command.Stdout = os.Stdout
		command.Stderr = connect(os.Pipe, s.passingOn)
	}
	return handedOver, err
}

func reversedPipe() (writer, reader *os.File, err error) {
	reader, writer, err = os.Pipe()
	return writer, reader, err
}

// terminalLikeStderr lets the program find a terminal of the same size there. It changes no byte.
func terminalLikeStderr() (ours, theirs *os.File, err error) {
	ours, theirs, err = pty.Open()
	if err != nil {
		return nil, nil, err
	}
	_ = pty.InheritSize(os.Stderr, ours) // a terminal need not have one
	_, err = term.MakeRaw(int(theirs.Fd()))
	return ours, theirs, err
}

func (s *streams) recording(stream string, also io.Writer) func(*os.File) {
	return func(from *os.File) {
		wholeCharacters := unicode.UTF8.NewDecoder().Reader(from)
		s.read(from, wholeCharacters, io.MultiWriter(also, s.printed.writer(stream)))
	}
}

func (s *streams) passingOn(from *os.File) { s.read(from, from, io.MultiWriter(&s.stderr, os.Stderr)) }

// read closes the file at an error, so that the program meets a closed stderr as it would without us.
func (s *streams) read(file *os.File, from io.Reader, to io.Writer) {
	s.reading.Go(func() {
		_, _ = io.Copy(to, from) // a terminal ends with an error
		_ = file.Close()
	})
}

// close is for when the program has ended.
func (s *streams) close() {
	s.input.close()
	drained := make(chan struct{})
	go func() {
		s.reading.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(drainGrace):
	}
	s.printed.end()
}
