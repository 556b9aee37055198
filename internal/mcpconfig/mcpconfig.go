// Package mcpconfig reads an mcp.json, as any of the common MCP clients writes it.
//
// Such a file holds credentials, so no error of this package quotes a value. Nor does
// anything in it allow a tool: autoApprove, alwaysAllow and trust are unknown fields.
package mcpconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"

	"github.com/brainflame/brainflame/internal/textfile"
)

const fileLimit = 16 << 20

// A Transport is the way to a server.
type Transport string

const (
	Stdio Transport = "stdio"
	HTTP  Transport = "http" // streamable HTTP
	SSE   Transport = "sse"  // what came before it
)

// A Server is one entry of the file, with its variables filled in.
type Server struct {
	Name      string
	Transport Transport

	// Command is an absolute path, or a name to look up in PATH.
	Command string
	Args    []string
	// Env is what the entry and its envFile set, and nothing inherited.
	Env map[string]string
	// Dir is the working folder, as an absolute path.
	Dir string

	URL     string
	Headers map[string]string

	// Problem says why the server cannot be used, and names it and the file.
	Problem error

	// credentials are the values that were filled in from variables named as credentials are.
	credentials []string
}

// Read returns the servers of a file that are not disabled, in the order of their names.
// The error for a missing file is an [os.ErrNotExist].
func Read(path string) ([]Server, error) {
	entries, err := readEntries(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the MCP servers of %s: %w", path, err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("cannot find the folder of %s: %w", path, err)
	}

	var servers []Server
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var written entry
		decodeErr := decodeEntry(entries[name], &written)
		if written.isDisabled() {
			continue
		}
		server, err := written.resolve(dir)
		if decodeErr != nil {
			err = decodeErr
		}
		server.Name = name
		if err != nil {
			server.Problem = fmt.Errorf("MCP server %q in %s: %w", name, path, err)
		}
		servers = append(servers, server)
	}
	return servers, nil
}

func readText(path string) (string, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	return textfile.Read(file, fileLimit)
}

func readEntries(path string) (map[string]json.RawMessage, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	// hujson needs the end of a last comment's line.
	standard, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return nil, syntaxError(err, text)
	}

	var file struct {
		MCPServers map[string]json.RawMessage
		Servers    map[string]json.RawMessage
		// MCP is where VS Code's settings have them.
		MCP struct{ Servers map[string]json.RawMessage }
	}
	err = json.Unmarshal(standard, &file)
	var mismatch *json.UnmarshalTypeError
	if errors.As(err, &mismatch) {
		line := lineCount(string(standard[:mismatch.Offset]))
		return nil, fmt.Errorf(`line %d: an object is needed here; write {"mcpServers": {"NAME": {…}}}`, line)
	}
	if err != nil {
		return nil, errors.New("it is nested too deeply")
	}

	hasServers := file.MCPServers != nil || file.Servers != nil || file.MCP.Servers != nil
	isEmpty := strings.Trim(string(standard), "{} \t\r\n") == ""
	if !hasServers && !isEmpty {
		return nil, errors.New(`it has no "mcpServers"; write {"mcpServers": {"NAME": {…}}}`)
	}
	entries := map[string]json.RawMessage{}
	maps.Copy(entries, file.MCP.Servers)
	maps.Copy(entries, file.Servers)
	maps.Copy(entries, file.MCPServers)
	return entries, nil
}

func lineCount(text string) int { return strings.Count(text, "\n") + 1 }

// syntaxError says in other words what hujson did, since that quotes the file.
func syntaxError(err error, text string) error {
	var line, column int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column) // the tests hold it to this form
	_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
	place := fmt.Sprintf("line %d, column %d", line, column)
	switch {
	case strings.HasPrefix(cause, "invalid literal"):
		return fmt.Errorf(`%s: this is not JSON; put text in double quotes, on one line, and write \\ for a backslash`, place)
	case strings.HasSuffix(cause, "unexpected EOF"):
		lastLine := lineCount(strings.TrimSpace(text))
		return fmt.Errorf("line %d: the file ends too soon; close every bracket, string and comment", lastLine)
	default:
		return fmt.Errorf("%s: this is not JSON; look for a missing or extra comma, colon, quote or bracket", place)
	}
}
