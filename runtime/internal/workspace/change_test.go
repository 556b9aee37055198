package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

func contentOf(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	Check(t, err)
	return string(content)
}

func namesIn(t *testing.T, folder string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	Check(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func apply(t *testing.T, change *Change) string {
	t.Helper()
	summary, err := change.Apply()
	Check(t, err)
	return summary
}

func TestAnEditKeepsTheWayTheFileWasSaved(t *testing.T) {
	for _, c := range []struct{ name, before, old, new, after string }{
		{"LF", "a\nb\nc\n", "a\nb", "x\ny\nz", "x\ny\nz\nc\n"},
		{"CRLF", "a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"},
		{"CRLF, quoted", "a\r\nb\r\n", "a\r\nb\r", "x\r\ny\r", "x\r\ny\r\n"},
		{"CR", "a\rb\r", "a\nb", "x\ny", "x\ry\r"},
		{"mixed", "a\nb\r\nc\r\nd\r\n", "a\nb\nc", "a\nb\nx\ny", "a\nb\r\nx\r\ny\r\nd\r\n"},
		{"a mark", "\xef\xbb\xbfa\n", "a", "é", "\xef\xbb\xbfé\n"},
		{"UTF-16LE", "\xff\xfea\x00\r\x00\n\x00b\x00", "a\nb", "é\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00"},
		{"UTF-16BE", "\xfe\xff\x00a\x00\n", "a", "😀", "\xfe\xff\xd8\x3d\xde\x00\x00\n"},
		{"Latin-1", "caf\xe9\nb\n", "b", "x", "caf\xe9\nx\n"},
		{"no final newline", "a\nb", "a", "x", "x\nb"},
		{"no final newline, quoted with one", "a\r\nb", "b\n", "b\nc\n", "a\r\nb\r\nc"},
		{"no final newline, given one", "a\nb", "b", "b\n", "a\nb\n"},
		{"no final newline, last line removed", "a\nb", "b\n", "", "a\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := Files(t, map[string]string{"f": c.before})
			change, err := PlanEdit(root, "f", c.old, c.new, false)
			Check(t, err)
			Equal(t, contentOf(t, root, "f"), c.before)
			Equal(t, apply(t, change), "Edited f: 1 replacement")
			Equal(t, contentOf(t, root, "f"), c.after)
		})
	}
}

func TestAnEditOfAllReplacesEach(t *testing.T) {
	root := Files(t, map[string]string{"f": "a\r\nb a\r\na"})
	change, err := PlanEdit(root, "f", "a", "aa", true)
	Check(t, err)
	Equal(t, apply(t, change), "Edited f: 3 replacements")
	Equal(t, contentOf(t, root, "f"), "aa\r\nb aa\r\naa")
}

func TestAnEditThatCannotBeMadeSaysWhatToDo(t *testing.T) {
	root := Files(t, map[string]string{"f": "one\n\ttwo()\none\naaa\n", "latin": "caf\xe9 noir\n"})
	for _, c := range []struct{ path, old, new, want string }{
		{"f", "three", "x", "not found: read the file again"},
		{"f", "  two()", "x", "other white space"},
		{"f", "one", "x", "found 2 times, at lines 1, 3"},
		{"f", "aa", "x", "found 2 times, at lines 4, 4"},
		{"f", "", "x", "is empty"},
		{"f", "two", "two", "are the same"},
		{"f", "two", "\x00", "NUL"},
		{"f", "two", strings.Repeat("x", fileLimit), "over the limit"},
		{"latin", "caf\uFFFD", "x", "not UTF-8"},
		{"latin", "noir", "crème", "keep the new text to ASCII"},
		{"missing", "a", "b", "does not exist"},
	} {
		_, err := PlanEdit(root, c.path, c.old, c.new, false)
		Holds(t, err, c.want)
	}
}

func TestAWriteCreatesOrReplaces(t *testing.T) {
	root := Files(t, map[string]string{"script": "\xef\xbb\xbfa\r\n"})
	Check(t, os.Chmod(filepath.Join(root, "script"), 0o771))

	created, err := PlanWrite(root, filepath.Join(root, "new/deep/f"), "a\nb\n")
	Check(t, err)
	Equal(t, namesIn(t, root), []string{"script"})
	Equal(t, apply(t, created), "Created new/deep/f: 2 lines")
	Equal(t, contentOf(t, root, "new/deep/f"), "a\nb\n")

	replaced, err := PlanWrite(root, "script", "x\n")
	Check(t, err)
	Equal(t, apply(t, replaced), "Replaced script: 1 line")
	Equal(t, contentOf(t, root, "script"), "\xef\xbb\xbfx\r\n")
	info, err := os.Stat(filepath.Join(root, "script"))
	Check(t, err)
	Equal(t, info.Mode(), 0o771)
	Equal(t, namesIn(t, root), []string{"new", "script"})
}

func TestALinkInsideIsFollowedAndKept(t *testing.T) {
	root := Files(t, map[string]string{"real/f": "a\n"})
	Check(t, os.Symlink(filepath.Join(root, "real/f"), filepath.Join(root, "link")))
	change, err := PlanEdit(root, "link", "a", "b", false)
	Check(t, err)
	Holds(t, change.Diff(), "+++ b/real/f")
	apply(t, change)
	Equal(t, contentOf(t, root, "real/f"), "b\n")
	_, err = os.Readlink(filepath.Join(root, "link"))
	Check(t, err)
}

func TestSomePathsAreRefused(t *testing.T) {
	outer := Files(t, map[string]string{
		"outside": "a", "root/.env": "a", "root/folder/f": "a", "root/binary": "a\x00", "root/locked": "a",
		"root/large": strings.Repeat("a", fileLimit+1), "root/half": "\xff\xfe\x00\xd8",
	})
	root := filepath.Join(outer, "root")
	for link, target := range map[string]string{"out": "../outside", "up": "..", "env": ".env", "dangling": "../new", "loop": "loop"} {
		Check(t, os.Symlink(target, filepath.Join(root, link)))
	}
	Check(t, os.Chmod(filepath.Join(root, "locked"), 0o444))
	Check(t, syscall.Mkfifo(filepath.Join(root, "pipe"), 0o644))
	for path, want := range map[string]string{
		"../outside": "outside the workspace", outer + "/outside": "outside the workspace", root + "2/f": "outside the workspace",
		"out": "by a link", "up/new": "by a link", "env": "by a link", "dangling": "leads nowhere", "loop/f": "leads nowhere",
		".env": "dotfile", "folder/.git/config": "dotfile", "": "names no file", "new/": "names no file", "a\nb": "control character",
		"folder": "is a folder", ".": "is a folder", "folder/f/g": "needs a folder", "pipe": "not a regular file",
		"binary": "is binary", "half": "is binary", "locked": "read-only", "large": "over the limit",
	} {
		t.Run(path, func(t *testing.T) {
			_, err := PlanWrite(root, path, "b")
			Holds(t, err, want)
		})
	}
}

func TestAStalePlanIsRefused(t *testing.T) {
	for _, c := range []struct{ path, meanwhile, want string }{
		{"f", "echo b > f", "has changed"},
		{"f", "rm f", "has vanished"},
		{"new", "echo b > new", "has appeared"},
		{"link", "ln -sf twin link", "has been relinked"},
		{"f", "ln -sf twin f", "has been relinked"},
		{"f", "chmod a-w f", "read-only"},
	} {
		root := Files(t, map[string]string{"f": "a\n", "twin": "a\n"})
		Check(t, os.Symlink("f", filepath.Join(root, "link")))
		change, err := PlanWrite(root, c.path, "planned\n")
		Check(t, err)
		Equal(t, shell(t, root, c.meanwhile), Output{})
		_, err = change.Apply()
		Holds(t, err, c.want)
		Equal(t, shell(t, root, "grep -rls planned .").Text, "")
	}
}

func TestChangesAtOnceLoseNothing(t *testing.T) {
	root := Files(t, map[string]string{"f": "end\n"})
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			for {
				change, err := PlanEdit(root, "f", "end", fmt.Sprintf("%d\nend", i), false)
				if err != nil {
					t.Error(err)
					return
				}
				_, err = change.Apply()
				if !strings.Contains(fmt.Sprint(err), "has changed") {
					return
				}
			}
		})
	}
	writers.Wait()
	Holds(t, contentOf(t, root, "f"), "0", "1", "2", "3", "4", "5", "6", "7")
}
