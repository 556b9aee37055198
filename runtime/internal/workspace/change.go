// Package workspace changes files and runs commands in a folder, for a coding agent's tools.
//
// A change is planned first, so that a person can approve its diff, and then applied.
// The errors are for a model to read, and so say what to do next.
package workspace

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// A Change is the new content of one file. Nothing is written before Apply.
type Change struct {
	place place
	// before is nil if the file is to be created.
	before *document
	after  document
	// summary is what Apply reports.
	summary string
}

// PlanEdit plans to replace old, which must occur exactly once unless all is set.
// Line ends in old and new stand for those of the file.
func PlanEdit(root, path, old, new string, all bool) (*Change, error) {
	if old == "" {
		return nil, errors.New("the old text is empty: quote the text to replace, or write the whole file")
	}
	change, err := begin(root, path)
	if err != nil {
		return nil, err
	}
	name := change.place.name
	if change.before == nil {
		return nil, fmt.Errorf("%s does not exist: check the path, or write the file to create it", name)
	}
	text, count, err := replace(change.before.text, old, new, all)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	change.summary = fmt.Sprintf("Edited %s: %s", change.place, english.Plural(count, "replacement", ""))
	return change.finish(text)
}

// PlanWrite plans to create a file, with its folders, or to replace one. A file that is
// replaced keeps its encoding, and also its line ends if content has only LF.
func PlanWrite(root, path, content string) (*Change, error) {
	change, err := begin(root, path)
	if err != nil {
		return nil, err
	}
	lines := english.Plural(countLines(content), "line", "")
	if change.before == nil {
		change.summary = fmt.Sprintf("Created %s: %s", change.place, lines)
		return change.finish(content)
	}
	if change.before.format.mark != "" {
		content = strings.TrimPrefix(content, utf8Mark)
	}
	if !strings.Contains(content, "\r") {
		content = strings.ReplaceAll(content, "\n", commonLineEnd(change.before.text))
	}
	change.summary = fmt.Sprintf("Replaced %s: %s", change.place, lines)
	return change.finish(content)
}

func begin(root, path string) (*Change, error) {
	place, err := locate(root, path)
	if err != nil {
		return nil, err
	}
	before, _, err := place.read()
	if err != nil {
		return nil, err
	}
	return &Change{place: place, before: before}, nil
}

func (c *Change) finish(text string) (*Change, error) {
	if strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("the new text of %s has a NUL byte: write it as an escape, or use the shell for a binary file", c.place.name)
	}
	c.after = document{text: text}
	if c.before != nil {
		c.after.format = c.before.format
	}
	size := len(c.after.encode())
	if size > fileLimit {
		return nil, fmt.Errorf("%s: %w", c.place.name, errTooLong)
	}
	return c, nil
}

func countLines(text string) int {
	count := 0
	for range strings.Lines(text) {
		count++
	}
	return count
}
