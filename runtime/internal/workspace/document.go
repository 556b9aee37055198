package workspace

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const utf8Mark = "\xef\xbb\xbf"

// A format is how text is saved. The zero one is plain UTF-8.
type format struct {
	// mark is the byte order mark.
	mark string
	// encoding is nil for UTF-8, so that bytes which are not valid in it stay as they are.
	encoding encoding.Encoding
}

// markedFormats are those that textfile.Decode knows.
var markedFormats = []format{
	{mark: utf8Mark},
	{mark: "\xff\xfe", encoding: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{mark: "\xfe\xff", encoding: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// A document is a file's content, as text with the file's own line ends.
type document struct {
	format format
	text   string
}

// decode takes as text only what encode gives back byte for byte.
func decode(content string) (d document, isText bool) {
	for _, format := range markedFormats {
		if strings.HasPrefix(content, format.mark) {
			d.format = format
		}
	}
	d.text = content[len(d.format.mark):]
	if d.format.encoding != nil {
		d.text, _ = d.format.encoding.NewDecoder().String(d.text) // it replaces what it cannot read
	}
	return d, !strings.Contains(d.text, "\x00") && d.encode() == content
}

func (d document) encode() string {
	if d.format.encoding == nil {
		return d.format.mark + d.text
	}
	encoded, _ := d.format.encoding.NewEncoder().String(d.text) // UTF-16 has every character
	return d.format.mark + encoded
}

// commonLineEnd gives the line end that text has most. CR is one only in text that has no LF.
func commonLineEnd(text string) string {
	lines := strings.Count(text, "\n")
	switch {
	case lines == 0 && strings.Contains(text, "\r"):
		return "\r"
	case 2*strings.Count(text, "\r\n") > lines:
		return "\r\n"
	}
	return "\n"
}

// withLF gives text with LF for its line ends, of which common is the usual one.
func withLF(text, common string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if common == "\r" {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return text
}
