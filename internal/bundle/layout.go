// Package bundle finds a TypeScript brain's files and compiles them into one script.
package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Layout is where a brain's files are. Its paths are absolute.
type Layout struct {
	// Source is the file or folder that the user named, and Name its name without an extension.
	Source, Name string
	// Dir is the folder that errors give paths from.
	Dir string
	// Config may be empty.
	Main, Config string
	Plugins      []string
	// Tools are those scripts in tools/ that call defineTool.
	Tools []string
}

// IsScript reports whether a file's name is that of code to run. Declarations and editors' leavings are not.
func IsScript(path string) bool {
	name := filepath.Base(path)
	return slices.Contains([]string{".ts", ".js", ".mts", ".mjs"}, strings.ToLower(filepath.Ext(name))) &&
		!strings.HasSuffix(name, ".d.ts") && !strings.HasPrefix(name, ".")
}

// Find returns the layout of the brain at path: a single file, or a folder.
func Find(path string) (Layout, error) {
	source, err := filepath.Abs(path)
	if err != nil {
		return Layout{}, err
	}
	l := Layout{Source: source, Name: filepath.Base(source), Dir: source}
	switch stat, err := os.Stat(source); {
	case errors.Is(err, fs.ErrNotExist):
		return l, fmt.Errorf("there is no file or folder %s", path)
	case err != nil:
		return l, err
	case !stat.IsDir() && !IsScript(source):
		return l, fmt.Errorf("%s is no brain: a brain is a .ts or .js file, or a folder with src/main.ts. "+
			"For any other agent, use `brainflame watch -- COMMAND`", path)
	case !stat.IsDir():
		l.Name, l.Dir, l.Main = strings.TrimSuffix(l.Name, filepath.Ext(source)), filepath.Dir(source), source
		return l, nil
	}
	first := func(names ...string) string {
		for _, name := range names {
			if _, err := os.Stat(filepath.Join(source, name)); err == nil {
				return filepath.Join(source, name)
			}
		}
		return ""
	}
	if l.Main = first("src/main.ts", "main.ts", "src/main.js", "main.js"); l.Main == "" {
		return l, fmt.Errorf("%s is no brain: it has no src/main.ts or main.ts. `brainflame init DIR` writes one", path)
	}
	l.Config = first("cognet.config.ts", "cognet.config.js")
	l.Plugins, err = scriptsIn(filepath.Join(source, "plugins"))
	if err != nil {
		return l, err
	}
	others, _ := scriptsIn(filepath.Join(source, "tools")) // a brain may keep anything by that name
	l.Tools = slices.DeleteFunc(others, func(path string) bool { return !definesTool(path) })
	return l, nil
}

func scriptsIn(folder string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if IsScript(entry.Name()) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths, nil
}
