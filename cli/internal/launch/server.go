package launch

import (
	"cmp"
	"os"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime"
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
			options.OtherKey = os.Getenv(other.KeyVariable)
		}
	}
	before, err := wire.Named(recorded.API)
	if err == nil && before.KeyVariable == protocol.KeyVariable {
		options.BaseURL = cmp.Or(options.BaseURL, recorded.BaseURL)
	}
	return options, nil
}
