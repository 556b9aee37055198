package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
)

// CodeMissing is the code of the errors of [Protocol.Base].
const CodeMissing = "ENGINE_MISSING"

// Base returns the address that a user's settings name. If they are not enough for a call, the error says what to set.
func (p *Protocol) Base(model, baseURL, key string) (*url.URL, error) {
	const local = "--base-url http://localhost:11434/v1"
	choices := local + " for Ollama, or set " + p.KeyVariable + " for " + p.Provider
	base, err := url.Parse(cmp.Or(baseURL, p.DefaultURL))
	switch {
	case model == "":
		return nil, errors.New("no model is set. Run with --model NAME, or set BRAINFLAME_MODEL; then add " + choices)
	case baseURL == "" && key == "":
		return nil, fmt.Errorf("no server is set for %s. Add %s", model, choices)
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, errors.New("the base URL is not an http or https address, as in " + local)
	default:
		return base, nil
	}
}
