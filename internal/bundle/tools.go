package bundle

import (
	"crypto/rand"
	"os"
	"regexp"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

var callsDefineTool = regexp.MustCompile(`\bdefineTool\s*[(<]`)

// definesTool reports whether a script uses the global defineTool. A comment, a string or a function
// of its own by that name does not count. One that does not compile counts if it seems to, so that its error is seen.
func definesTool(path string) bool {
	stat, err := os.Stat(path)
	if err != nil || !stat.Mode().IsRegular() {
		return false
	}
	loaded, err := load(api.OnLoadArgs{Path: path})
	if err != nil || !strings.Contains(*loaded.Contents, "defineTool") {
		return false
	}
	marker := "marker" + rand.Text()
	built := api.Transform(*loaded.Contents, api.TransformOptions{
		Loader: loaded.Loader,
		Define: map[string]string{"defineTool": marker, "globalThis.defineTool": marker},
	})
	if len(built.Errors) > 0 {
		return callsDefineTool.MatchString(*loaded.Contents)
	}
	return strings.Contains(string(built.Code), marker)
}
