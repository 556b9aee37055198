package mcpconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"
)

// An entry is a server as it is written.
type entry struct {
	Type      string `json:"type"`
	Transport string `json:"transport"`
	// TransportType is Cline's word.
	TransportType string `json:"transportType"`
	Disabled      bool   `json:"disabled"`
	Enabled       *bool  `json:"enabled"`

	Command string             `json:"command"`
	Args    []scalar           `json:"args"`
	Env     map[string]*scalar `json:"env"`
	EnvFile string             `json:"envFile"`
	Cwd     string             `json:"cwd"`

	URL       string             `json:"url"`
	ServerURL string             `json:"serverUrl"`
	HTTPURL   string             `json:"httpUrl"`
	Headers   map[string]*scalar `json:"headers"`
}

// A scalar is a string, or a number or boolean as it was written.
type scalar struct {
	text string
	// isNested marks an object or a list. An error would end the decoding, and
	// leave unread the fields that say what is secret or disabled.
	isNested bool
}

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return json.Unmarshal(data, &s.text)
	case '{', '[':
		s.isNested = true
	default:
		s.text = string(data)
	}
	return nil
}

// decodeEntry fills in all that it can, even if it fails.
func decodeEntry(data json.RawMessage, written *entry) error {
	err := json.Unmarshal(data, written)
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) {
		return err
	}
	switch mismatch.Field {
	case "":
		return errors.New(`it must be an object, with a "command" or a "url"`)
	case "args":
		return errors.New(`"args" must be a list of strings`)
	case "env", "headers":
		return fmt.Errorf("%q must be an object of names and strings", mismatch.Field)
	case "disabled", "enabled":
		return fmt.Errorf("%q must be true or false", mismatch.Field)
	default:
		return fmt.Errorf("%q must be a string", mismatch.Field)
	}
}

func (e entry) isDisabled() bool {
	return e.Disabled || e.Enabled != nil && !*e.Enabled
}

// resolve goes on after a problem, so that the server's secrets are known all the same.
func (e entry) resolve(dir string) (Server, error) {
	variables := &expander{dir: dir}
	var server Server

	fromFile, envFileErr := readEnvFile(variables.path(`"envFile"`, e.EnvFile), dir)
	variables.own = fromFile
	server.Env = map[string]string{}
	maps.Copy(server.Env, fromFile)
	maps.Copy(server.Env, variables.values("env", e.Env))
	variables.own = server.Env

	server.Dir = within(dir, variables.path(`"cwd"`, e.Cwd))
	server.Command = variables.path(`"command"`, e.Command)
	for _, arg := range e.Args {
		server.Args = append(server.Args, variables.scalar(`"args"`, arg))
	}
	server.Command, server.Args = locate(server.Command, server.Args, dir)
	server.URL = variables.text(`"url"`, cmp.Or(e.HTTPURL, e.URL, e.ServerURL))
	server.Headers = variables.values("headers", e.Headers)
	server.credentials = variables.credentials

	transport, transportErr := e.transport(server)
	server.Transport = transport
	return server, cmp.Or(variables.problem, envFileErr, transportErr, server.checkAddress())
}

func (e entry) transport(server Server) (Transport, error) {
	switch strings.ToLower(cmp.Or(e.Type, e.Transport, e.TransportType)) {
	case "stdio":
		return Stdio, nil
	case "http", "streamable-http", "streamable_http", "streamablehttp":
		return HTTP, nil
	case "sse":
		return SSE, nil
	case "":
		return e.impliedTransport(server), nil
	default:
		return "", errors.New(`its "type" is not known; use "stdio", "http" or "sse"`)
	}
}

func (e entry) impliedTransport(server Server) Transport {
	if server.Command != "" || server.URL == "" {
		return Stdio
	}
	// Cursor, Windsurf and Gemini CLI give an SSE server no type.
	address, _, _ := strings.Cut(server.URL, "?")
	if e.HTTPURL == "" && strings.HasSuffix(strings.TrimSuffix(address, "/"), "/sse") {
		return SSE
	}
	return HTTP
}

func (s Server) checkAddress() error {
	if s.Transport == Stdio {
		if s.Command == "" {
			return errors.New(`it has no "command"; give it one, or a "url" and the type "http"`)
		}
		return nil
	}
	address, err := url.Parse(s.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New(`it needs a valid "url", which starts with http:// or https://`)
	}
	return nil
}

// locate makes a relative command absolute, and splits a whole command line as Cursor does.
func locate(command string, args []string, dir string) (string, []string) {
	words := strings.Fields(command)
	if len(words) > 1 && len(args) == 0 && !strings.ContainsAny(command, `"'`) && !exists(within(dir, command)) {
		command = words[0]
		args = slices.Clone(words[1:])
	}
	if strings.Contains(command, "/") {
		command = within(dir, command)
	}
	return command, args
}

func readEnvFile(path, dir string) (map[string]string, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readText(within(dir, path))
	if err != nil {
		return nil, fmt.Errorf(`its "envFile" cannot be read (%w); correct the path`, err)
	}
	variables, err := godotenv.Unmarshal(text)
	if err != nil { // it quotes the file
		return nil, errors.New(`its "envFile" is malformed; write NAME=value on each line, and close every quote`)
	}
	delete(variables, "") // godotenv's name for a last line with no "="
	return variables, nil
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
