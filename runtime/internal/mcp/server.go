package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/brainflame/brainflame/internal/mcpconfig"
	"github.com/brainflame/brainflame/internal/payload"
)

// A server is one entry of the file, through all its connections.
type server struct {
	owner  *Servers
	config mcpconfig.Server
	log    *serverLog
	// isStale is set when the server says that its tools have changed.
	isStale atomic.Bool
	// working counts attempts and connections. It is added to under mu, or by one that it counts.
	working sync.WaitGroup

	mu         sync.Mutex
	attempt    *attempt    // the latest
	connection *connection // the latest that came to list its tools
	names      *toolNames
	// tools outlast a connection, so that a call can start the server again.
	tools    []payload.Tool
	ownNames map[string]string // what the server calls each of tools
	problems []error
	// listFailure is why the latest listing failed, which is not worth saying twice.
	listFailure string
}

// watch closes a connection when it ends, and tells of that if no call will.
func (s *server) watch(connection *connection) {
	<-connection.life.Done()
	wasIdle := connection.calls.Load() == 0
	connection.close()
	// HTTP servers drop idle sessions as a matter of course.
	if wasIdle && s.config.Transport == mcpconfig.Stdio {
		s.report(s.failure(connection.failure))
	}
}

func (s *server) call(ctx context.Context, name string, arguments json.RawMessage) (Result, error) {
	connection, ownName := s.find(name)
	if !connection.isOpen() || ownName == "" {
		attempt := s.update(true)
		attempt.wait(ctx)
		if ctx.Err() != nil {
			return Result{}, ctx.Err()
		}
		if attempt.err != nil {
			return Result{}, attempt.err
		}
		connection, ownName = s.find(name)
	}
	if ownName == "" {
		return Result{}, s.owner.unknownTool(name)
	}

	answer, err := connection.call(ctx, ownName, arguments)
	switch {
	case err == nil:
		return newResult(answer, s.owner.hiders().private), nil
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case errors.Is(err, errSessionLost):
		return Result{}, fmt.Errorf("%w (%w)", s.failure(err), errSessionLost)
	default:
		return Result{}, s.failure(err)
	}
}

func (s *server) find(name string) (latest *connection, ownName string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connection, s.ownNames[name]
}

func (s *server) knownTools() []payload.Tool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tools
}

// failure is the only way out for an error. It wraps nothing, since that would keep the secrets.
// The words of cause follow on from the server's name.
func (s *server) failure(cause error) error {
	return fmt.Errorf("MCP server %q %s", s.config.Name, s.owner.hiders().private.text(cause.Error()))
}

// report keeps a problem for Tools to return.
func (s *server) report(problem error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owner.life.Err() == nil {
		s.problems = append(s.problems, problem)
	}
}

func (s *server) takeProblems() []error {
	s.mu.Lock()
	defer s.mu.Unlock()
	problems := s.problems
	s.problems = nil
	return problems
}

// awaitEnd is for after the owner's life has ended, when update begins nothing more.
func (s *server) awaitEnd() {
	s.update(false) // waits for an update that is about to begin an attempt
	s.working.Wait()
	s.log.close()
}
