package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/brainflame/brainflame/internal/child"
	"github.com/brainflame/brainflame/internal/secret"
)

// pipeCapacity is the most that a pipe can be made to hold.
const pipeCapacity = 1 << 20

// Output is what a command printed, and how it ended.
type Output struct {
	// Text is stdout and stderr, in valid UTF-8. Of a long one it has the start and the end.
	Text string
	// Status is 128 plus the signal's number if a signal ended the command.
	Status int
}

// Shell runs a command in root, with bash if there is one, and kills all that it leaves running.
// The command gets no input, and no variable that is named as a credential or holds one of hidden.
//
// When ctx is done, Shell returns the output so far and the context's cause. A status
// other than 0 is no error.
func Shell(ctx context.Context, root, command string, hidden []string) (Output, error) {
	if ctx.Err() != nil {
		return Output{}, context.Cause(ctx)
	}
	if strings.Contains(command, "\x00") {
		return Output{}, errors.New("the command has a NUL byte: write it as an escape")
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return Output{}, fmt.Errorf("the command cannot be started: %w", err)
	}
	defer reader.Close() //nolint:errcheck // read only

	process := exec.Command(shellPath(), "-c", command)
	process.Dir = root
	process.Env = withoutSecrets(process.Environ(), hidden)
	process.Stdout = writer
	process.Stderr = writer
	group, err := child.Start(process)
	_ = writer.Close() // the command has its own copies
	if errors.Is(err, syscall.E2BIG) {
		return Output{}, errors.New("the command is too long: write it to a file, and run that")
	}
	if err != nil {
		return Output{}, fmt.Errorf("the command cannot be started in %s: %w", root, err)
	}
	defer group.Close()

	stopCollecting := collect(reader)
	exited := make(chan int, 1)
	go func() {
		_ = process.Wait() // the status tells
		exited <- statusOf(process.ProcessState)
	}()
	var output Output
	select {
	case output.Status = <-exited:
	case <-ctx.Done():
		// There is no waiting for it: a process that is stuck on a disk dies late.
		output.Status = 128 + int(syscall.SIGKILL)
		err = context.Cause(ctx)
	}
	group.Signal(syscall.SIGKILL)
	output.Text = stopCollecting()
	return output, err
}

func shellPath() string {
	path, err := exec.LookPath("bash")
	if err != nil {
		return "/bin/sh"
	}
	return path
}

func withoutSecrets(environment, hidden []string) []string {
	return slices.DeleteFunc(environment, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		isInValue := func(text string) bool { return text != "" && strings.Contains(value, text) }
		return secret.IsName(name) || slices.ContainsFunc(hidden, isInValue)
	})
}

func statusOf(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	status, ok := state.Sys().(syscall.WaitStatus)
	if ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// collect reads a pipe until stop is called, which returns all that was written by then.
// That does not wait for the pipe's end, which a daemon may hold open for ever.
func collect(pipe *os.File) (stop func() string) {
	var printed excerpt
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(&printed, pipe) // ends at the deadline
	}()
	return func() string {
		_ = pipe.SetReadDeadline(time.Now()) // a pipe has deadlines
		<-copied
		_, _ = printed.Write(readWaiting(pipe))
		return printed.String()
	}
}

// readWaiting gives what a pipe holds now. Go's pipes do not block, so one read does it.
func readWaiting(pipe *os.File) []byte {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return nil
	}
	waiting := make([]byte, pipeCapacity)
	count := 0
	_ = raw.Control(func(fd uintptr) {
		count, _ = syscall.Read(int(fd), waiting) // fails if it is empty
	})
	return waiting[:max(count, 0)]
}
