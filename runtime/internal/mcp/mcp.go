// Package mcp gives a brain the tools of MCP servers.
//
// The SDK speaks the protocol. This package adds what it takes to live with programs
// that are somebody else's: no server can hold up an interrupt, hide another server,
// outlive this process, or get a value from its mcp.json into a session.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/brainflame/brainflame/internal/mcpconfig"
	"github.com/brainflame/brainflame/internal/payload"
)

const (
	// startLimit is the time that a server has to start and list its tools, or to list them again.
	startLimit   = 30 * time.Second
	messageLimit = 64 << 20
)

// ErrUnknownTool is in the error of a Call whose name no server has.
var ErrUnknownTool = errors.New("no MCP server has a tool of that name")

var errClosed = faultf("was stopped, since its brain is being unloaded")

// Servers are the servers of one brain. They are safe for concurrent use.
type Servers struct {
	all []*server
	// StartLimit may be changed before the first use.
	StartLimit time.Duration

	hiders  func() hiders
	life    context.Context // ends at Close
	endLife context.CancelCauseFunc
}

// New starts nothing. Log, unless it is nil, gets what the servers write to stderr: from
// one goroutine for each, and with any control characters still in it.
func New(configs []mcpconfig.Server, log func(server, line string)) *Servers {
	s := &Servers{StartLimit: startLimit}
	s.life, s.endLife = context.WithCancelCause(context.Background())
	s.hiders = sync.OnceValue(func() hiders { return newHiders(configs) })
	prefixes := newPrefixes(configs)
	for i, config := range configs {
		s.all = append(s.all, &server{
			owner:  s,
			config: config,
			names:  newToolNames(prefixes[i], prefixes),
			log:    newServerLog(config.Name, log),
		})
	}
	return s
}

// Tools returns the tools of every server that could be started, and the problems that it
// has not returned before. If ctx ends first it returns the tools known so far, and the
// starting goes on. The caller must not change the bytes of an Input.
func (s *Servers) Tools(ctx context.Context) (tools []payload.Tool, problems []error) {
	var attempts []*attempt
	for _, server := range s.all {
		attempts = append(attempts, server.update(false))
	}
	for _, attempt := range attempts {
		// The tools of a server that is being started again are known already.
		if !attempt.isRestart {
			attempt.wait(ctx)
		}
	}
	for _, server := range s.all {
		tools = append(tools, server.knownTools()...)
		if ctx.Err() == nil {
			problems = append(problems, server.takeProblems()...)
		}
	}
	return tools, problems
}

// Call runs a tool, and first starts its server if that is not running. A failure
// that the tool itself reports is a Result. If ctx ends, the error is ctx.Err().
func (s *Servers) Call(ctx context.Context, name string, arguments json.RawMessage) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	server := s.serverOf(name)
	if server == nil {
		return Result{}, s.unknownTool(name)
	}
	result, err := server.call(ctx, name, arguments)
	if errors.Is(err, errSessionLost) {
		// The server turned the call away, so this does nothing twice.
		result, err = server.call(ctx, name, arguments)
	}
	return result, err
}

func (s *Servers) unknownTool(name string) error {
	return fmt.Errorf("cannot call %q: %w", s.hiders().secrets.text(name), ErrUnknownTool)
}

// MayHave reports whether name starts as the tools of some server do. It starts nothing.
func (s *Servers) MayHave(name string) bool {
	return s.serverOf(name) != nil
}

// serverOf goes by the longest prefix, as [toolNames] expects.
func (s *Servers) serverOf(name string) *server {
	var found *server
	for _, server := range s.all {
		if !strings.HasPrefix(name, server.names.prefix) {
			continue
		}
		if found == nil || len(server.names.prefix) > len(found.names.prefix) {
			found = server
		}
	}
	return found
}

// Close ends every server, and the calls under way, within about a second. It may be called again.
func (s *Servers) Close() {
	s.endLife(errClosed)
	var closing sync.WaitGroup
	for _, server := range s.all {
		closing.Go(server.awaitEnd)
	}
	closing.Wait()
}

// waitFor reports whether done was closed within the limit.
func waitFor(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
