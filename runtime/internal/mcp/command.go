package mcp

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brainflame/brainflame/internal/mcpconfig"
	"github.com/brainflame/brainflame/internal/secret"
)

// A server inherits these variables, in either case, unless they are named as credentials are.
var (
	inheritedNames = []string{
		"HOME", "PATH", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "TZ", "TMPDIR",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
		"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_CERT",
	}
	inheritedPrefixes = []string{"LC_", "XDG_", "NPM_CONFIG_", "UV_"}
)

func isInherited(name string) bool {
	name = strings.ToUpper(name)
	for _, prefix := range inheritedPrefixes {
		rest, hasPrefix := strings.CutPrefix(name, prefix)
		if hasPrefix {
			// With its prefix, npm_config__authToken would pass for a mere setting.
			return !secret.IsName(rest)
		}
	}
	return slices.Contains(inheritedNames, name)
}

func environment(config mcpconfig.Server) map[string]string {
	variables := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if isInherited(name) {
			variables[name] = value
		}
	}
	maps.Copy(variables, config.Env)
	return variables
}

func newCommand(config mcpconfig.Server) (*exec.Cmd, error) {
	if config.Dir != "" {
		folder, err := os.Stat(config.Dir)
		if err != nil || !folder.IsDir() {
			return nil, faultf(`cannot start, since there is no folder %s; correct its "cwd"`, config.Dir)
		}
	}
	variables := environment(config)
	path, err := lookPath(config.Command, variables["PATH"])
	if err != nil {
		return nil, err
	}
	command := exec.Command(path, config.Args...)
	command.Dir = config.Dir
	command.Env = []string{} // nil would inherit everything
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		command.Env = append(command.Env, name+"="+variables[name])
	}
	return command, nil
}

// lookPath searches the server's PATH, which its entry may have set. Like [exec.LookPath],
// it takes nothing from a relative folder.
func lookPath(command, searchPath string) (string, error) {
	if strings.Contains(command, "/") {
		return command, nil
	}
	for _, dir := range filepath.SplitList(searchPath) {
		path, err := exec.LookPath(filepath.Join(dir, command))
		if err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", faultf(`cannot start, since %s is not in PATH; install it, or give its whole path as the "command"`, command)
}

func startFailure(command *exec.Cmd, err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) && pathErr.Path == command.Path {
		return faultf(`cannot start %s (%w); check its "command"`, command.Path, pathErr.Err)
	}
	return faultf("cannot start: %w", err)
}
