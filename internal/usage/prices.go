package usage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/brainflame/brainflame/internal/textfile"
)

const (
	// maxFile is over twenty times the size of LiteLLM's own file.
	maxFile = 32 << 20
	// maxPrice keeps every cost finite.
	maxPrice = 1000

	inputField  = "input_cost_per_token"
	outputField = "output_cost_per_token"
	cachedField = "cache_read_input_token_cost"
	// sampleEntry describes the format in LiteLLM's own file, and is no model.
	sampleEntry = "sample_spec"

	entryExample = `{"` + inputField + `": 2e-6, "` + outputField + `": 8e-6}`
)

// ReadPrices reads a file in LiteLLM's format. It leaves out the models that lack a price for
// input or for output tokens, as those for images do.
func ReadPrices(path string) (Prices, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the prices in %s: %w", path, err)
	}
	prices, fault := parsePrices(text)
	if fault != nil {
		line, column := placeOf(text, fault.offset)
		return nil, fmt.Errorf("cannot read the prices in %s:%d:%d: %s", path, line, column, fault.what)
	}
	return prices, nil
}

func readText(path string) (string, error) {
	// Opening a FIFO would otherwise wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", failure.Err
	}
	return textfile.Read(file, maxFile)
}

// A fault is what is wrong at an offset in a file's text.
type fault struct {
	offset int
	what   string
}

// placeOf counts from 1, and columns in characters.
func placeOf(text string, offset int) (line, column int) {
	before := text[:offset]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[lineStart:]) + 1
}

func parsePrices(text string) (Prices, *fault) {
	if fault := checkSyntax(text); fault != nil {
		return nil, fault
	}
	whole := value{text: strings.TrimSpace(text), offset: strings.IndexFunc(text, isNotSpace)}
	if !whole.isObject() {
		return nil, &fault{whole.offset, `it must be an object such as {"MODEL": ` + entryExample + "}"}
	}
	prices := Prices{}
	for _, entry := range whole.members() {
		if entry.key == sampleEntry {
			continue
		}
		if fault := prices.add(entry); fault != nil {
			return nil, fault
		}
	}
	return prices, nil
}

func isNotSpace(r rune) bool { return r > ' ' }

func checkSyntax(text string) *fault {
	// With a space behind the text, a fault in its last character is not taken for an early end.
	err := json.Unmarshal([]byte(text+" "), new(json.RawMessage))
	syntax, isBad := errors.AsType[*json.SyntaxError](err)
	switch {
	case !isBad:
		return nil
	case int(syntax.Offset) > len(text):
		return &fault{len(text), "it is not JSON: it ends too soon"}
	default:
		return &fault{int(syntax.Offset) - 1, "it is not JSON: " + syntax.Error()}
	}
}

func (p Prices) add(entry member) *fault {
	model := shortened(entry.key)
	if !entry.isObject() {
		return &fault{entry.offset, fmt.Sprintf("model %q is %s, and must be an object such as %s", model, entry.excerpt(), entryExample)}
	}
	given := map[string]float64{}
	for _, field := range entry.members() {
		isPrice := field.key == inputField || field.key == outputField || field.key == cachedField
		if !isPrice || field.text == "null" {
			continue
		}
		dollars, ok := numberUpTo(maxPrice, field.text)
		if !ok {
			const wrong = "%s of model %q is %s, and must be a number of dollars from 0 to %d"
			return &fault{field.offset, fmt.Sprintf(wrong, field.key, model, field.excerpt(), maxPrice)}
		}
		given[field.key] = dollars
	}

	input, hasInput := given[inputField]
	output, hasOutput := given[outputField]
	cached, hasCached := given[cachedField]
	if !hasCached {
		cached = input
	}
	if hasInput && hasOutput {
		p[entry.key] = Price{Input: input, Output: output, Cached: cached}
	}
	return nil
}

// A value is valid JSON, and where in the file it begins.
type value struct {
	text   string
	offset int
}

type member struct {
	key string
	value
}

func (v value) isObject() bool { return v.text[0] == '{' }

// members returns those of an object, in order.
func (v value) members() []member {
	decoder := json.NewDecoder(strings.NewReader(v.text))
	_, _ = decoder.Token() // the syntax has been checked, so nothing here fails
	var members []member
	for decoder.More() {
		token, _ := decoder.Token()
		key, _ := token.(string)
		var raw json.RawMessage
		_ = decoder.Decode(&raw)
		end := int(decoder.InputOffset())
		start := end - len(raw)
		members = append(members, member{key, value{text: v.text[start:end], offset: v.offset + start}})
	}
	return members
}

// excerpt gives the value on one short line.
func (v value) excerpt() string {
	const most = 40
	line := strings.Join(strings.Fields(v.text), " ")
	if utf8.RuneCountInString(line) <= most {
		return line
	}
	return fmt.Sprintf("%.*s…", most, line)
}
