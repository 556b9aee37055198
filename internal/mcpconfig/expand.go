package mcpconfig

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/brainflame/brainflame/internal/secret"
)

var (
	// reference is ${NAME}, ${KIND:NAME} or either with :-DEFAULT. A shell's other forms,
	// such as ${1} and ${NAME%.*}, are left for the shell.
	reference = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\{(?:(\w+):)?([A-Za-z_][\w.-]*|/)(:-[^}]*)?\}`)
	})
	// bareReference is Gemini CLI's $NAME. It counts only as a value's last word, since passwords have dollars too.
	bareReference = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\w+ )?\$([A-Za-z_]\w*)$`)
	})
)

// editorFolders hold a workspace's settings, and lie directly in it.
var editorFolders = []string{".vscode", ".cursor", ".gemini", ".windsurf", ".claude"}

// An expander fills in the variables of one entry. Each method takes the place of its text, for errors.
type expander struct {
	dir string
	// own are the entry's variables, which come before this process's.
	own map[string]string

	credentials []string
	problem     error // the first
}

func (e *expander) fail(format string, args ...any) {
	if e.problem == nil {
		e.problem = fmt.Errorf(format, args...)
	}
}

// values expands "env" or "headers". A null sets nothing.
func (e *expander) values(field string, written map[string]*scalar) map[string]string {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if written[name] == nil {
			continue
		}
		value := *written[name]
		value.text = e.addBraces(value.text)
		values[name] = e.scalar(fmt.Sprintf("%s in %q", name, field), value)
	}
	return values
}

// addBraces leaves alone what names no variable, which may be a password.
func (e *expander) addBraces(text string) string {
	parts := bareReference().FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	_, isSet := e.lookUp(parts[2])
	if !isSet {
		return text
	}
	return parts[1] + "${" + parts[2] + "}"
}

func (e *expander) scalar(place string, value scalar) string {
	if value.isNested {
		e.fail("%s has an object or a list; write a string there", place)
	}
	return e.path(place, value.text)
}

// path is text, with ~ for the home folder.
func (e *expander) path(place, text string) string {
	if text == "~" || strings.HasPrefix(text, "~/") {
		text = "${userHome}" + text[1:]
	}
	return e.text(place, text)
}

func (e *expander) text(place, text string) string {
	return reference().ReplaceAllStringFunc(text, func(match string) string {
		parts := reference().FindStringSubmatch(match)
		kind, name := parts[1], parts[2]
		if kind != "" && kind != "env" {
			e.fail("%s uses ${%s:%s}, which only an editor can fill in; use ${NAME}, and set that variable", place, kind, name)
			return ""
		}
		value, isSet := e.lookUp(name)
		fallback, hasFallback := strings.CutPrefix(parts[3], ":-")
		if value == "" && hasFallback {
			value = fallback
		}
		if !isSet && !hasFallback {
			e.fail("%s uses the variable %s, which is not set; set it, or write ${%[2]s:-DEFAULT}", place, name)
		}
		if secret.IsName(name) {
			e.credentials = append(e.credentials, value)
		}
		return value
	})
}

func (e *expander) lookUp(name string) (value string, isSet bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot":
		return e.workspace(), true
	case "workspaceFolderBasename":
		return filepath.Base(e.workspace()), true
	case "pathSeparator", "/":
		return "/", true
	case "userHome":
		return os.LookupEnv("HOME")
	}
	value, isSet = e.own[name]
	if isSet {
		return value, true
	}
	return os.LookupEnv(name)
}

func (e *expander) workspace() string {
	if slices.Contains(editorFolders, filepath.Base(e.dir)) {
		return filepath.Dir(e.dir)
	}
	return e.dir
}
