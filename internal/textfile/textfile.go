// Package textfile reads text as people save it.
package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode gives r as UTF-8, going by its byte order mark if it has one.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, prompt{unicode.BOMOverride(copyIfValid{unicode.UTF8.NewDecoder()})})
}

// copyIfValid spares UTF-8's decoder the text that it would not change, which is nearly all.
type copyIfValid struct{ transform.Transformer }

func (c copyIfValid) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if len(src) <= len(dst) && utf8.Valid(src) {
		return copy(dst, src), len(src), nil
	}
	return c.Transformer.Transform(dst, src, atEOF)
}

// prompt keeps the decoder from waiting for a third byte when it has a whole line of two.
type prompt struct{ transform.Transformer }

func (p prompt) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	wholeLine := len(src) == 2 && (src[1] == '\n' || src[1] == '\r')
	return p.Transformer.Transform(dst, src, atEOF || wholeLine)
}

// Lines scans r for lines of at most limit bytes, which end in LF, CRLF or CR. It gives
// each as soon as it has ended.
func Lines(r io.Reader, limit int) *bufio.Scanner {
	lines := bufio.NewScanner(Decode(r))
	lines.Buffer(make([]byte, 64<<10), limit+len("\r\n"))
	searched := 0 // a long line comes in many reads, and is searched only once
	afterCR := false
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		start := 0
		if afterCR && bytes.HasPrefix(data, []byte("\n")) {
			start = 1
		}
		searched = max(searched, start)
		end := lineEnd(data[searched:])
		if end < 0 && atEOF && len(data) > start {
			return len(data), data[start:], bufio.ErrFinalToken
		}
		if end < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end += searched
		searched = 0
		afterCR = data[end] == '\r'
		return end + 1, data[start:end], nil
	})
	return lines
}

// lineEnd returns the place of the first CR or LF, or -1. bytes.IndexAny would look at a byte at a time.
func lineEnd(text []byte) int {
	line, _, hasLF := bytes.Cut(text, []byte("\n"))
	cr := bytes.IndexByte(line, '\r')
	if cr < 0 && hasLF {
		return len(line)
	}
	return cr
}

// Read returns the text of a regular file of at most limit bytes, a whole number of MiB, and closes it.
func Read(file *os.File, limit int64) (string, error) {
	defer file.Close() //nolint:errcheck // read only
	switch stat, err := file.Stat(); {
	case err != nil:
		return "", err
	case !stat.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a file", stat.Name())
	case stat.Size() > limit:
		return "", fmt.Errorf("%s is %d bytes, over the limit of %d MiB", stat.Name(), stat.Size(), limit>>20)
	}
	text, err := io.ReadAll(Decode(io.LimitReader(file, limit)))
	return string(text), err
}
