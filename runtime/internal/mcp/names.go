package mcp

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brainflame/brainflame/internal/mcpconfig"
)

const (
	// nameLimit is the least that any model's API allows.
	nameLimit       = 64
	serverNameLimit = 32
)

// fit puts an underscore for each character that a model's API refuses.
func fit(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

// digest tells apart names that are alike once they are made to fit.
func digest(name string, round int) string {
	sum := sha256.Sum256(fmt.Append(nil, round, " ", name))
	return fmt.Sprintf("%x", sum[:3])
}

// withSuffix cuts name so that, with the suffix, it has at most limit bytes.
func withSuffix(name, suffix string, limit int) string {
	return name[:min(len(name), limit-len(suffix))] + suffix
}

// newPrefixes gives each server a different SERVER_. Names that fit as they are choose first.
func newPrefixes(configs []mcpconfig.Server) []string {
	prefixes := make([]string, len(configs))
	for i, config := range configs {
		prefix := config.Name + "_"
		if fit(config.Name) == config.Name && len(config.Name) <= serverNameLimit && !slices.Contains(prefixes, prefix) {
			prefixes[i] = prefix
		}
	}
	for i, config := range configs {
		if prefixes[i] != "" {
			continue
		}
		name := fit(config.Name)
		for round := 0; len(name) > serverNameLimit || slices.Contains(prefixes, name+"_"); round++ {
			name = withSuffix(fit(config.Name), "-"+digest(config.Name, round), serverNameLimit)
		}
		prefixes[i] = name + "_"
	}
	return prefixes
}

// toolNames names the tools of one server. A name belongs to the server with the longest
// prefix of it, so none depends on which other servers have started. Once given, it never
// passes to another tool, which would inherit its approval.
type toolNames struct {
	prefix string
	// longer are other servers' prefixes that start with this one.
	longer []string
	given  map[string]string // by the server's own name for the tool
	taken  map[string]bool
}

func newToolNames(prefix string, all []string) *toolNames {
	names := &toolNames{prefix: prefix, given: map[string]string{}, taken: map[string]bool{}}
	for _, other := range all {
		if other != prefix && strings.HasPrefix(other, prefix) {
			names.longer = append(names.longer, other)
		}
	}
	return names
}

func (n *toolNames) of(ownName string) string { return n.given[ownName] }

// assign names the tools that are new, whatever order they come in. Those that fit as they are choose first.
func (n *toolNames) assign(tools []*sdk.Tool, secrets *hider) {
	var fitting, others []string
	for _, tool := range tools {
		if fit(tool.Name) == tool.Name {
			fitting = append(fitting, tool.Name)
		} else {
			others = append(others, tool.Name)
		}
	}
	slices.Sort(fitting)
	slices.Sort(others)
	for _, ownName := range append(fitting, others...) {
		if n.given[ownName] == "" {
			name := n.choose(ownName, fit(secrets.text(ownName)))
			n.given[ownName] = name
			n.taken[name] = true
		}
	}
}

func (n *toolNames) choose(ownName, fitted string) string {
	name := n.prefix + fitted
	for round := 0; len(name) > nameLimit || n.taken[name] || n.isAnothers(name); round++ {
		name = withSuffix(n.prefix+fitted, "_"+digest(ownName, round), nameLimit)
		if n.isAnothers(name) {
			name = withSuffix(n.prefix+digest(ownName, round)+"_"+fitted, "", nameLimit)
		}
	}
	return name
}

func (n *toolNames) isAnothers(name string) bool {
	return slices.ContainsFunc(n.longer, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
