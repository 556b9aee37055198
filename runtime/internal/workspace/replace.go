package workspace

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// linesNamed is how many of the places of an ambiguous text its error gives.
const linesNamed = 5

var errTooLong = fmt.Errorf("the result would be over the limit of %d MiB: split the file, or use the shell", fileLimit>>20)

// replace looks for old in a clean copy of text, which has LF for its line ends and one
// at its end, and makes the same replacements in text itself.
func replace(text, old, new string, all bool) (result string, count int, err error) {
	lineEnd := commonLineEnd(text)
	// A model that splits CRLF text at LF quotes half of a line end.
	if lineEnd == "\r\n" && len(old) > 1 && strings.HasSuffix(old, "\r") {
		old = strings.TrimSuffix(old, "\r")
		new = strings.TrimSuffix(new, "\r")
	}
	old = withLF(old, lineEnd)
	new = withLF(new, lineEnd)
	if old == new {
		return "", 0, errors.New("the old and the new text are the same, line ends apart: give the text that you want instead")
	}
	clean := withLF(text, lineEnd)
	unfinished := clean != "" && !strings.HasSuffix(clean, "\n")
	if unfinished {
		clean += "\n"
	}
	starts, err := find(clean, old, all)
	if err != nil {
		return "", 0, err
	}
	if len(clean)+len(starts)*(len(new)-len(old)) > 2*fileLimit { // UTF-16 can be smaller than UTF-8
		return "", 0, errTooLong
	}

	// What old and new share is left alone, and so keeps line ends that differ from the rest.
	prefix, suffix := shared(old, new)
	inserted := new[prefix : len(new)-suffix]
	if !isASCII(inserted) && hasLegacyEncoding(text) {
		return "", 0, errors.New("the file is not in UTF-8: keep the new text to ASCII, or convert the file with iconv")
	}
	inserted = strings.ReplaceAll(inserted, "\n", lineEnd)

	source := cursor{rest: text}
	if unfinished {
		source.rest += lineEnd
	}
	var edited strings.Builder
	for _, start := range starts {
		edited.WriteString(source.takeUpTo(start + prefix))
		source.takeUpTo(start + len(old) - suffix)
		edited.WriteString(inserted)
	}
	edited.WriteString(source.rest)

	endReplaced := starts[len(starts)-1]+len(old) == len(clean)
	if unfinished && (!endReplaced || strings.HasSuffix(new, "\n")) {
		return strings.TrimSuffix(edited.String(), lineEnd), len(starts), nil
	}
	return edited.String(), len(starts), nil
}

// A cursor walks through text by the offsets of its clean copy.
type cursor struct {
	rest        string
	cleanOffset int
}

func (c *cursor) takeUpTo(cleanOffset int) string {
	end := 0
	for ; c.cleanOffset < cleanOffset; c.cleanOffset++ {
		if strings.HasPrefix(c.rest[end:], "\r\n") {
			end++
		}
		end++
	}
	taken := c.rest[:end]
	c.rest = c.rest[end:]
	return taken
}

// find gives the offsets of old: at least one, and only one unless all is set.
func find(text, old string, all bool) ([]int, error) {
	var starts []int
	for from := 0; ; {
		distance := strings.Index(text[from:], old)
		if distance < 0 {
			break
		}
		starts = append(starts, from+distance)
		from += distance + len(old)
	}
	if len(starts) == 0 {
		return nil, notFound(text, old)
	}
	if all {
		return starts, nil
	}
	if len(starts) == 1 {
		overlap := strings.Index(text[starts[0]+1:], old)
		if overlap < 0 {
			return starts, nil
		}
		starts = append(starts, starts[0]+1+overlap)
	}
	return nil, fmt.Errorf("the old text was found %d times, at lines %s: quote more of what surrounds the one you mean, or replace all", len(starts), lineNumbers(text, starts))
}

func notFound(text, old string) error {
	if strings.ContainsRune(old, utf8.RuneError) && !utf8.ValidString(text) {
		return errors.New("the old text was not found, since \uFFFD stands for bytes that are not UTF-8: quote text without it")
	}
	squeezed := strings.Join(strings.Fields(old), "")
	if squeezed != "" && strings.Contains(strings.Join(strings.Fields(text), ""), squeezed) {
		return errors.New("the old text was not found, except with other white space: read the file again, and copy its tabs, spaces and line breaks")
	}
	return errors.New("the old text was not found: read the file again, and quote it exactly")
}

func lineNumbers(text string, offsets []int) string {
	var numbers []string
	for _, offset := range offsets[:min(len(offsets), linesNamed)] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(text[:offset], "\n")))
	}
	if len(offsets) > linesNamed {
		numbers = append(numbers, "…")
	}
	return strings.Join(numbers, ", ")
}

// shared gives how many bytes a and b have in common at their start, and then at their end.
func shared(a, b string) (prefix, suffix int) {
	shorter := min(len(a), len(b))
	for prefix < shorter && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < shorter && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return prefix, suffix
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// hasLegacyEncoding tells text in Latin-1 or the like from UTF-8 with a stray byte.
func hasLegacyEncoding(text string) bool {
	return !utf8.ValidString(text) && isASCII(strings.ToValidUTF8(text, ""))
}
