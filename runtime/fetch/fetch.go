// Package fetch makes HTTP requests that show in a brain's trace, and end with its wake.
package fetch

import (
	"net/http"

	"github.com/brainflame/brainflame/internal/web"
)

// Do is [http.Client.Do] as a kernel:fetch span, for a request whose context is the brain's.
//
// The span holds the method, the address, the status and the first 4 MiB of the response's
// body, and neither headers nor the secrets in the address. A body over 64 MiB is an error.
func Do(request *http.Request) (*http.Response, error) {
	begun, err := web.Begin(request, "follow")
	if err != nil {
		return nil, err
	}
	return begun.Do()
}
