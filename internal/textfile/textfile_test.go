package textfile_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/textfile"
)

// A silence stands for a writer who has nothing more to say for now.
type silence struct{ waitedFor bool }

func (s *silence) Read([]byte) (int, error) {
	s.waitedFor = true
	return 0, io.EOF
}

func TestALineIsGivenWithoutWaitingForMore(t *testing.T) {
	for _, typed := range []string{"y\n", "y\r", "y\r\n", "\uFEFFy\n", "\xff\xfey\x00\n\x00", "\xfe\xff\x00y\x00\r"} {
		rest := new(silence)
		lines := textfile.Lines(io.MultiReader(strings.NewReader(typed), rest), 100)
		lines.Scan()
		if lines.Text() != "y" {
			t.Errorf("%q was read as %q", typed, lines.Text())
		}
		if rest.waitedFor {
			t.Errorf("%q was held back until more came", typed)
		}
	}
}

func TestLinesEndInAnyWayHoweverTheyArrive(t *testing.T) {
	const text = "a\r\nb\rc\n\r\n\né\r\rlast"
	for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		var got []string
		lines := textfile.Lines(r, 100)
		for lines.Scan() {
			got = append(got, lines.Text())
		}
		Check(t, lines.Err())
		Equal(t, got, []string{"a", "b", "c", "", "", "é", "", "last"})
	}
}

func TestOnlyInvalidBytesAreReplacedWhereverAReadEnds(t *testing.T) {
	long := strings.Repeat("é€", 5000)
	for _, r := range []io.Reader{strings.NewReader(long + "\xff."), iotest.OneByteReader(strings.NewReader(long + "\xff."))} {
		got, err := io.ReadAll(textfile.Decode(r))
		Check(t, err)
		Equal(t, string(got) == long+"\uFFFD.", true)
	}
}
