package sessionlog

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// steering is a named pipe beside the session, which only its owner can open.
// A request is one line, "interrupt WAKE". It names its wake so that a late one
// cannot hit the next.
type steering struct {
	pipe  *os.File
	wakes chan int
	done  chan struct{}
}

func listen(path string) (*steering, error) {
	_ = os.Remove(path)
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, fmt.Errorf("make %s: %w", path, err)
	}
	// Holding the writing end too keeps the pipe from ending each time a sender leaves.
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	s := &steering{pipe: pipe, wakes: make(chan int, 16), done: make(chan struct{})}
	go s.read()
	return s, nil
}

func (s *steering) read() {
	defer close(s.done)
	for lines := bufio.NewScanner(s.pipe); lines.Scan() && lines.Text() != "stop"; {
		var wake int
		if _, err := fmt.Sscanf(lines.Text(), "interrupt %d", &wake); err == nil && wake > 0 {
			select {
			case s.wakes <- wake:
			default: // no brain is loaded to take it
			}
		}
	}
}

func (s *steering) close() {
	_ = os.Remove(s.pipe.Name())
	// On macOS closing a named pipe does not wake its reader.
	_, _ = s.pipe.WriteString("\nstop\n")
	<-s.done
	_ = s.pipe.Close()
}

// Interrupt asks the process that writes the session to abort a wake, as Escape
// does there. It does not wait; a wake that has ended by then is left alone.
func (r *Reader) Interrupt(wake int) error {
	pipe, err := os.OpenFile(r.path+steerSuffix, os.O_WRONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ENXIO) {
		return fmt.Errorf("session %s is not live", idOf(r.path))
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(pipe, "interrupt %d\n", wake)
	return errors.Join(err, pipe.Close())
}
