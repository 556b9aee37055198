package mcp

import (
	"context"

	"github.com/brainflame/brainflame/internal/plain"
)

// An attempt starts a server or lists its tools again, on a goroutine of its own.
type attempt struct {
	isRestart bool
	done      chan struct{}
	err       error // why there is no connection, once done
}

func (a *attempt) wait(ctx context.Context) {
	select {
	case <-a.done:
	case <-ctx.Done():
	}
}

func (a *attempt) isDone() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// update begins an attempt if one is needed and none is under way. It returns the latest.
func (s *server) update(mayRestart bool) *attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	connection := s.connection
	switch {
	case s.owner.life.Err() != nil:
		closed := &attempt{done: make(chan struct{}), err: s.failure(errClosed)}
		close(closed.done)
		return closed
	case s.attempt == nil:
		s.begin(&attempt{}, s.startFirst)
	case !s.attempt.isDone():
	case !connection.isOpen() && mayRestart:
		s.begin(&attempt{isRestart: true}, func(ctx context.Context) error {
			connection.awaitClosed()
			return s.start(ctx)
		})
	case connection.isOpen() && s.isStale.Load():
		s.begin(&attempt{}, func(ctx context.Context) error {
			s.listAgain(ctx, connection)
			return nil
		})
	}
	return s.attempt
}

func (s *server) begin(next *attempt, work func(context.Context) error) {
	next.done = make(chan struct{})
	s.attempt = next
	s.isStale.Store(false)
	s.working.Go(func() {
		limit := s.owner.StartLimit
		tooSlow := faultf("did not answer within %s; try it by hand, to see what it waits for", plain.Round(limit))
		ctx, cancel := context.WithTimeoutCause(s.owner.life, limit, tooSlow)
		defer cancel()
		next.err = work(ctx)
		close(next.done)
	})
}

// startFirst is the start whose problems Tools returns. Those of later ones go to a call.
func (s *server) startFirst(ctx context.Context) error {
	if err := s.start(ctx); err != nil {
		s.report(err)
		return err
	}
	connection, _ := s.find("")
	stray := connection.link.strayLine()
	if stray != "" {
		s.report(s.failure(faultf("works, but its stdout had what is not MCP, and belongs on stderr: %s", stray)))
	}
	return nil
}

func (s *server) start(ctx context.Context) error {
	if s.config.Problem != nil {
		return s.config.Problem
	}
	connection, listed, err := s.connect(ctx)
	if err != nil {
		return s.failure(err)
	}
	s.adopt(connection, listed)
	s.working.Go(func() { s.watch(connection) })
	return nil
}

// listAgain leaves the tools as they were if it fails.
func (s *server) listAgain(ctx context.Context, connection *connection) {
	listed, err := listTools(ctx, connection.session)
	if err == nil {
		s.adopt(connection, listed)
		return
	}
	if isFatal(err) {
		connection.end(err)
		return
	}
	problem := s.failure(faultf("keeps its old tools, since on being asked for the new it %w", describe(causeOf(ctx, err))))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listFailure != problem.Error() && s.owner.life.Err() == nil {
		s.listFailure = problem.Error()
		s.problems = append(s.problems, problem)
	}
}
