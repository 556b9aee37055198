package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// codeUndelivered is the SDK's own mark on a request that HTTP did not deliver.
const codeUndelivered = -32005

// isFatal reports whether a request's error leaves its session of no use.
func isFatal(err error) bool {
	return errors.Is(err, sdk.ErrConnectionClosed) || errors.Is(err, errSessionLost)
}

// answerIn returns the error that the server answered with, or nil.
func answerIn(err error) *jsonrpc.Error {
	var answer *jsonrpc.Error
	if !errors.As(err, &answer) || answer.Code == codeUndelivered {
		return nil
	}
	return answer
}

// isRefusal reports whether a handshake failed as it does with a server of a later version.
func isRefusal(err error) bool {
	var status *statusError
	if errors.As(err, &status) {
		return status.isBadRequest()
	}
	answer := answerIn(err)
	return answer != nil && answer.Code != jsonrpc.CodeInternalError
}

// A fault is an error of this package, in words that follow on from a server's name.
type fault struct{ error }

func faultf(format string, args ...any) error { return fault{fmt.Errorf(format, args...)} }

func (f fault) Unwrap() error { return f.error }

// describe takes off what the SDK and net/http wrap an error in, the URL among it.
func describe(err error) error {
	var own fault
	var unsent *url.Error
	answer := answerIn(err)
	switch {
	case errors.As(err, &own):
		return own
	case errors.As(err, &unsent):
		return faultf("cannot be reached (%w); check its \"url\", and that it is running", unsent.Err)
	case answer != nil:
		return faultf("answered with error %d: %w", answer.Code, answer)
	case errors.Is(err, io.EOF):
		return faultf("closed the connection; check that it is running")
	default:
		return faultf("failed: %w", err)
	}
}

// causeOf prefers why ctx ended to what that led to.
func causeOf(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
