package launch

import (
	"cmp"
	"context"
	"os"

	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/event"
)

// withServer fills in the address and the key that belong to the options' protocol. An address
// that was recorded with another provider's key is not given this one.
func withServer(options runtime.Options, recorded payload.Options) (runtime.Options, error) {
	protocol, err := wire.Named(options.API)
	if err != nil {
		return options, err
	}
	options.BaseURL = cmp.Or(options.BaseURL, os.Getenv(protocol.URLVariable))
	options.APIKey = os.Getenv(protocol.KeyVariable)
	for _, other := range wire.Protocols {
		if other.KeyVariable != protocol.KeyVariable {
			inside.Edit(&options).OtherKey = os.Getenv(other.KeyVariable)
		}
	}
	before, err := wire.Named(recorded.API)
	if err == nil && before.KeyVariable == protocol.KeyVariable {
		options.BaseURL = cmp.Or(options.BaseURL, recorded.BaseURL)
	}
	return options, nil
}

// warningOfMissingModel has a brain's load say in the conversation what its first model call
// would fail with, before a message is spent on finding that out.
func warningOfMissingModel(brain runtime.Brain, options runtime.Options) runtime.Brain {
	protocol, missing := wire.Named(options.API)
	if missing == nil {
		_, missing = protocol.Base(options.Model, options.BaseURL, options.APIKey)
	}
	if missing == nil {
		return brain
	}
	load := brain.New
	brain.New = func(ctx context.Context) (runtime.Program, error) {
		_ = runtime.Emit(ctx, event.LogWarning, payload.Notice{Code: wire.CodeMissing, Value: missing.Error()}) // only an unload refuses it
		return load(ctx)
	}
	return brain
}
