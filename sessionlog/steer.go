package sessionlog

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/steer"
)

// steering is a named pipe beside the session, which only its owner can open.
// A request is one line:
//
//	COMMAND            for the brain: see [steer.Lines]
//	reading NAME SEQ   a reader has the events up to there: see [holds]
//	leaving NAME
type steering struct {
	pipe     *os.File // nil where the filesystem has no named pipes
	commands chan steer.Command
	parser   steer.Parser
	mailbox  *journal.Mailbox
	holds    *holds
	audience journal.Audience
	closing  atomic.Bool
	done     chan struct{}
}

// listen does without the pipe if it cannot have one. Whoever misses it is told by [Reader.Interrupt].
func listen(path string, readers *holds, mailbox *journal.Mailbox) *steering {
	s := &steering{holds: readers, mailbox: mailbox, commands: make(chan steer.Command, 16), done: make(chan struct{})}
	_ = os.Remove(path)
	if unix.Mkfifo(path, 0o600) != nil {
		_ = os.Remove(path) // some filesystems make a plain file before they refuse
		return s
	}
	// Holding the writing end too keeps the pipe from ending each time a sender leaves.
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err == nil {
		s.pipe = pipe
		go s.read()
	}
	return s
}

func (s *steering) read() {
	defer close(s.done)
	lines := bufio.NewReader(s.pipe)
	for !s.closing.Load() {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		s.take(string(line))
	}
}

func (s *steering) take(request string) {
	command := s.parser.Take(request)
	var reader string
	var seq int64
	is := func(format string, into ...any) bool {
		_, err := fmt.Sscanf(request, format, into...)
		return err == nil
	}
	switch {
	case command == steer.Watching{}:
		s.audience.See()
	case command != nil:
		s.pass(command)
	case is("reading %s %d", &reader, &seq):
		s.holds.move(reader, seq)
	case is("leaving %s", &reader):
		s.holds.leave(reader)
	}
}

func (s *steering) pass(command steer.Command) {
	select {
	case s.commands <- command:
	default: // no brain is loaded to take it
		message, isMessage := command.(steer.Send)
		if isMessage {
			s.mailbox.Post(message.Text)
		}
	}
}

func (s *steering) close() {
	if s.pipe == nil {
		return
	}
	if isAt(s.pipe, s.pipe.Name()) {
		_ = os.Remove(s.pipe.Name())
	}
	s.closing.Store(true)
	// On macOS closing a named pipe does not wake its reader. If the pipe is full, the reader is awake.
	go func() { _, _ = s.pipe.WriteString("\n") }()
	<-s.done
	_ = s.pipe.Close()
}

// request sends a line to the process that writes the session at path. It never waits.
func request(path, line string) error {
	pipe, err := unix.Open(path+steerSuffix, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	_, err = unix.Write(pipe, []byte(line+"\n"))
	return errors.Join(err, unix.Close(pipe))
}

// requestAll waits a little for room for each line, since a long message is more than the pipe holds.
func requestAll(path string, lines []string) error {
	const patience = 2 * time.Second
	for _, line := range lines {
		began := time.Now()
		err := request(path, line)
		for errors.Is(err, unix.EAGAIN) && time.Since(began) < patience {
			time.Sleep(time.Millisecond)
			err = request(path, line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkWriterKnows refuses what the writer of a format 1 session would ignore: all but an interrupt.
func (r *Reader) checkWriterKnows(command steer.Command) error {
	_, isInterrupt := command.(steer.Interrupt)
	if isInterrupt {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.source.learnLayout()
	if err == nil && !r.source.isCompact {
		return fmt.Errorf("session %s is run by an older brainflame, which takes only interrupts from other processes", idOf(r.path))
	}
	return explain(r.path, err)
}

// Interrupt asks the process that writes the session to abort a wake, as Escape
// does there. It does not wait; a wake that has ended by then is left alone.
func (r *Reader) Interrupt(wake int) error { return inside.Of(r).Do(steer.Interrupt{Wake: wake}) }

// Do is how the UI steers a brain in another process.
func (r insideReader) Do(command steer.Command) error {
	lines, err := steer.Lines(command)
	if err != nil {
		return err
	}
	if err := r.checkWriterKnows(command); err != nil {
		return err
	}
	err = requestAll(r.path, lines)
	if !errors.Is(err, os.ErrNotExist) && !errors.Is(err, unix.ENXIO) {
		return err
	}
	if live, _ := health(r.path); live {
		return fmt.Errorf("session %s has no FIFO to take the request, as on a filesystem without them: do that where it runs", idOf(r.path))
	}
	return fmt.Errorf("session %s is not live", idOf(r.path))
}
