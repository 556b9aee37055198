package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime/debug"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brainflame/brainflame/internal/mcpconfig"
)

// handshakeVersion is the last of the protocol's versions that opens with a handshake.
// Later ones open with a request that older servers may ignore or die of, so they are
// tried only on a server that refuses this one.
const handshakeVersion = "2025-11-25"

// A link is a process, or the way to an HTTP server.
type link interface {
	sdk.Transport
	// shutDown ends it promptly, and makes all that waits for it return. It may be called again.
	// Session is nil if there was no handshake.
	shutDown(session *sdk.ClientSession)
	// strayLine returns the first thing that it sent that was no message, or "".
	strayLine() string
	// explain words why it ended, after shutDown.
	explain(cause error) error
}

// A connection is one MCP session, on a link of its own.
type connection struct {
	link    link
	session *sdk.ClientSession
	calls   atomic.Int32 // under way

	life context.Context
	end  context.CancelCauseFunc
	// failure is set when closed is.
	closed  chan struct{}
	failure error
}

// connect starts the server and lists its tools. If it fails it leaves nothing running.
func (s *server) connect(ctx context.Context) (*connection, []*sdk.Tool, error) {
	connection, err := s.open(ctx, handshakeVersion)
	if isRefusal(err) {
		connection, err = s.open(ctx, "")
	}
	if err != nil {
		return nil, nil, err
	}
	listed, err := listTools(ctx, connection.session)
	if err != nil {
		connection.end(causeOf(ctx, err))
		connection.close()
		return nil, nil, connection.failure
	}
	return connection, listed, nil
}

func (s *server) newLink() (link, error) {
	if s.config.Transport == mcpconfig.Stdio {
		return startProcess(s.config, s.log, s.owner.hiders().private)
	}
	return newRemote(s.config, s.owner.hiders().private)
}

func (s *server) open(ctx context.Context, version string) (*connection, error) {
	link, err := s.newLink()
	if err != nil {
		return nil, err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "brainflame", Version: ownVersion()}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{}, // no roots, sampling or elicitation
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { s.isStale.Store(true) },
	})
	// Parts of the SDK's handshake do not heed ctx.
	keepLink := context.AfterFunc(ctx, func() { link.shutDown(nil) })
	session, err := client.Connect(ctx, link, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if !keepLink() || err != nil {
		cause := causeOf(ctx, err)
		link.shutDown(session)
		return nil, link.explain(cause)
	}

	c := &connection{link: link, session: session, closed: make(chan struct{})}
	c.life, c.end = context.WithCancelCause(s.owner.life)
	go func() { c.end(cmp.Or(session.Wait(), io.EOF)) }()
	return c, nil
}

func ownVersion() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "" {
		return "(devel)"
	}
	return info.Main.Version
}

func (c *connection) isOpen() bool {
	return c != nil && c.life.Err() == nil
}

// close is called once, after life has ended.
func (c *connection) close() {
	c.link.shutDown(c.session)
	c.failure = c.link.explain(context.Cause(c.life))
	close(c.closed)
}

func (c *connection) awaitClosed() {
	if c != nil {
		<-c.closed
	}
}

func (c *connection) call(ctx context.Context, name string, arguments json.RawMessage) (*sdk.CallToolResult, error) {
	c.calls.Add(1)
	defer c.calls.Add(-1)
	callCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()

	params := &sdk.CallToolParams{Name: name}
	if len(arguments) > 0 && string(arguments) != "null" {
		params.Arguments = arguments
	}
	answer, err := c.session.CallTool(callCtx, params)
	if err == nil || ctx.Err() != nil {
		return answer, err
	}
	if isFatal(err) {
		c.end(err)
	}
	if c.isOpen() || errors.Is(err, errSessionLost) {
		return nil, describe(err)
	}
	select {
	case <-c.closed:
		// Another call may have ended it, and that one's cause must not have this one sent again.
		return nil, errors.New(c.failure.Error())
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
