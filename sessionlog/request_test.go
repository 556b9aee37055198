package sessionlog

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brainflame/brainflame/internal/steer"
)

// requestOfSlowReader sends a message of many pipes' worth to a process that reads only so often.
func requestOfSlowReader(t *testing.T, readsEvery time.Duration) (sendErr error) {
	path := filepath.Join(t.TempDir(), "session.db")
	if err := unix.Mkfifo(path+steerSuffix, 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := unix.Open(path+steerSuffix, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pipe)
	lines, err := steer.Lines(steer.Send{Text: strings.Repeat("x", 300_000)})
	if err != nil {
		t.Fatal(err)
	}

	synctest.Test(t, func(*testing.T) {
		sent := make(chan error)
		go func() { sent <- requestAll(path, lines) }()
		for {
			select {
			case sendErr = <-sent:
				return
			case <-time.After(readsEvery):
				_, _ = unix.Read(pipe, make([]byte, 64<<10))
			}
		}
	})
	return sendErr
}

func TestALongMessageWaitsForAsLongAsItIsBeingRead(t *testing.T) {
	t.Parallel()
	if err := requestOfSlowReader(t, time.Second); err != nil {
		t.Errorf("a message that was being read has failed: %v", err)
	}
	if err := requestOfSlowReader(t, time.Hour); !errors.Is(err, unix.EAGAIN) {
		t.Errorf("a message that nobody read gave %v, and not a full pipe", err)
	}
}
