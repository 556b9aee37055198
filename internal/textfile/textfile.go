// Package textfile reads text as people save it.
package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode gives r as UTF-8, going by its byte order mark if it has one.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, prompt{unicode.BOMOverride(unicode.UTF8.NewDecoder())})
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
		end := bytes.IndexAny(data[searched:], "\r\n")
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
