// Package textfile reads text as people save it.
package textfile

import (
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
