// Package dotfile keeps brains and the capsule away from files such as .env and .git.
// os.Root keeps links inside a folder, but lets them lead to those.
package dotfile

import (
	"os"
	"path/filepath"
	"strings"
)

// InName reports whether any part of a path, with forward slashes, starts with a dot.
func InName(name string) bool {
	return name != "." && strings.Contains("/"+name, "/.")
}

// Reached reports whether a path in folder is or may be a dotfile, or lies in one or outside
// the folder, once links are followed. The path need not exist.
func Reached(folder, name string) bool {
	if InName(name) {
		return true
	}
	base, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return true
	}
	at := base
	parts := strings.Split(name, "/")
	for i, part := range parts {
		next := filepath.Join(at, part)
		at, err = filepath.EvalSymlinks(next)
		if err != nil {
			// Making a path's folders would follow a link that leads nowhere yet.
			_, err := os.Readlink(next)
			return err == nil && i < len(parts)-1
		}
		inside, err := filepath.Rel(base, at)
		if err != nil || InName(inside) {
			return true
		}
	}
	return false
}
