package usage_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/usage"
)

// savings gives the paths of a text as different editors save it.
func savings(t *testing.T, text string) (paths []string) {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("\n" + windows)
	Check(t, err)
	for _, saved := range []string{"\n" + text, "\ufeff\n" + windows, wide} {
		paths = append(paths, filepath.Join(Files(t, map[string]string{"prices.json": saved}), "prices.json"))
	}
	return paths
}

func TestPricesAreReadAsLiteLLMWritesThem(t *testing.T) {
	for _, path := range savings(t, `{
		"sample_spec": {"input_cost_per_token": "dollars", "max_tokens": "LEGACY"},
		"plain": {"input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6, "cache_read_input_token_cost": null, "mode": "chat"},
		"host/cached": {"input_cost_per_token": 2e-6, "output_cost_per_token": 0, "cache_read_input_token_cost": 0},
		"painter": {"output_cost_per_image": 0.04, "tiers": [{"input_cost_per_token": -1}]},
		"half": {"input_cost_per_token": 1e-6}
	}`) {
		prices, err := usage.ReadPrices(path)
		Check(t, err)
		Equal(t, prices, usage.Prices{"plain": {Input: 2e-6, Output: 8e-6, Cached: 2e-6}, "host/cached": {Input: 2e-6}})
	}
}

func TestAFaultInThePricesIsNamedWithItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"{\n \"荷\": {},}": `:3:10: it is not JSON: invalid character '}'`,
		"{\"a\": {}":      ":2:9: it is not JSON: it ends too soon",
		"{} {}":           ":2:4: it is not JSON",
		"":                ":2:1: it is not JSON: it ends too soon",
		" []":             ":2:2: it must be an object",
		`{"a": 0.5}`:      `:2:7: model "a" is 0.5, and must be an object`,
		"{\"a\": {\n\"input_cost_per_token\": \"1\"}}": `:3:25: input_cost_per_token of model "a" is "1", and must be a number`,
		`{"a\u001b": {"output_cost_per_token":-1}}`:    `:2:38: output_cost_per_token of model "a\x1b" is -1,`,
		`{"a": {"cache_read_input_token_cost":1e999}}`: `:2:38: cache_read_input_token_cost of model "a" is 1e999,`,
	} {
		for _, path := range savings(t, text) {
			_, err := usage.ReadPrices(path)
			Holds(t, err, path+want)
		}
	}
}

func TestWhatIsNoFileOfPricesIsRefused(t *testing.T) {
	dir := Files(t, map[string]string{"huge": "", "folder/file": ""})
	Check(t, os.Truncate(filepath.Join(dir, "huge"), 1<<30))
	Check(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	for name, want := range map[string]string{"missing": "no such file", "folder": "not a file", "pipe": "not a file", "huge": "limit of 32 MiB"} {
		path := filepath.Join(dir, name)
		_, err := usage.ReadPrices(path)
		Holds(t, err, path, want)
	}
}
