package mcp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brainflame/brainflame/internal/child"
	"github.com/brainflame/brainflame/internal/mcpconfig"
)

const (
	// graceTime is what a server gets after its stdin is closed, and again after SIGTERM.
	graceTime = 400 * time.Millisecond
	// An error quotes at most this much of the end of stderr.
	tailLines = 20
	tailBytes = 2 * logLineLimit
)

// A process is the link to a stdio server.
type process struct {
	command *exec.Cmd
	group   *child.Group
	// Its pipes are not exec's, whose Wait would close them with the last words unread.
	stdin, stdout, stderr *os.File
	stream                *stream
	log                   *serverLog
	private               *hider

	exited      chan struct{}
	stderrEnded chan struct{}
	tail        []string // belongs to readStderr until stderrEnded

	stopping     sync.Once
	wasSignalled bool
}

func startProcess(config mcpconfig.Server, log *serverLog, private *hider) (link, error) {
	command, err := newCommand(config)
	if err != nil {
		return nil, err
	}
	p := &process{command: command, log: log, private: private, exited: make(chan struct{}), stderrEnded: make(chan struct{})}
	if err := p.start(); err != nil {
		closeFiles(p.stdin, p.stdout, p.stderr)
		return nil, startFailure(command, err)
	}
	p.stream = newStream(p.stdout, p.stdin, log, private)
	go p.readStderr()
	go p.awaitExit()
	return p, nil
}

func (p *process) start() (err error) {
	var stdin, stdout, stderr *os.File // the server's ends
	defer func() { closeFiles(stdin, stdout, stderr) }()
	stdin, p.stdin, err = os.Pipe()
	if err != nil {
		return err
	}
	p.stdout, stdout, err = os.Pipe()
	if err != nil {
		return err
	}
	p.stderr, stderr, err = os.Pipe()
	if err != nil {
		return err
	}
	p.command.Stdin = stdin
	p.command.Stdout = stdout
	p.command.Stderr = stderr
	p.group, err = child.Start(p.command)
	return err
}

func closeFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // fails only for nil, or a second time
	}
}

func (p *process) awaitExit() {
	_ = p.command.Wait() // ProcessState says how
	p.group.Close()
	close(p.exited)
	// A daemon that has left the group may hold stdout open for ever.
	_ = p.stdout.SetReadDeadline(time.Now().Add(time.Second))
}

func (p *process) readStderr() {
	defer close(p.stderrEnded)
	reader := bufio.NewReaderSize(p.stderr, max(64<<10, p.private.excerptSize(logLineLimit)))
	for {
		start, err := reader.ReadSlice('\n')
		line := strings.TrimRight(p.private.excerpt(string(start), logLineLimit), " \t\r\n")
		if line != "" {
			p.log.add(line)
			p.tail = append(p.tail[max(0, len(p.tail)+1-tailLines):], line)
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n')
		}
		if err != nil {
			return
		}
	}
}

// Connect implements [sdk.Transport].
func (p *process) Connect(context.Context) (sdk.Connection, error) { return p.stream, nil }

// shutDown leaves the session to end by itself, which it does when its stream has.
func (p *process) shutDown(*sdk.ClientSession) {
	p.stopping.Do(func() {
		p.stream.fail(io.ErrClosedPipe)
		closeFiles(p.stdin)
		if !waitFor(p.exited, graceTime) {
			p.wasSignalled = true
			p.group.Signal(syscall.SIGTERM)
			waitFor(p.exited, graceTime)
		}
		p.group.Close()
		<-p.exited
		waitFor(p.stderrEnded, drainTime)
		closeFiles(p.stdout, p.stderr)
		<-p.stderrEnded
	})
}

func (p *process) strayLine() string { return p.stream.firstJunk() }

func (p *process) explain(cause error) error {
	explanation := describe(cause)
	if errors.Is(cause, errPipeClosed) && !p.wasSignalled {
		explanation = faultf("ended (%s)", p.command.ProcessState)
	}
	junk := p.strayLine()
	if junk != "" {
		explanation = faultf("%w\nIts stdout had what is not MCP, and belongs on stderr: %s", explanation, junk)
	}
	tail := p.tail
	for len(strings.Join(tail, "\n")) > tailBytes {
		tail = tail[1:]
	}
	if len(tail) == 0 {
		return explanation
	}
	return faultf("%w\nIts stderr ended with:\n%s", explanation, strings.Join(tail, "\n"))
}
