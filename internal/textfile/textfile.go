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
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Lines scans r for lines of at most limit bytes, which end in LF, CRLF or CR.
func Lines(r io.Reader, limit int) *bufio.Scanner {
	lines := bufio.NewScanner(Decode(r))
	lines.Buffer(make([]byte, 64<<10), limit+len("\r\n"))
	seen := 0 // a long line comes in many reads, and is searched only once
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		at := bytes.IndexAny(data[seen:], "\r\n")
		if at < 0 && !atEOF {
			seen = len(data)
			return 0, nil, nil
		}
		if at, seen = at+seen, 0; at >= 0 && data[at] == '\r' && at+1 < len(data) && data[at+1] != '\n' {
			return at + 1, data[:at], nil
		}
		return bufio.ScanLines(data, atEOF)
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
