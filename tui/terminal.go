package tui

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
)

type terminal struct{ in, out *os.File }

// wholeSequences never ends a read inside an escape sequence or a character.
//
// Bubble Tea's parser has no timeout. It would take the first half of an arrow key
// for Escape, which aborts the wake, and the second half for typing. Embedding the
// file keeps Bubble Tea's cancellation working.
type wholeSequences struct {
	*os.File
	// onBackground is given the terminal's answer, which Bubble Tea would take for typing.
	onBackground func(background)
}

const (
	// firstRead leaves room in Bubble Tea's 256 bytes to finish a sequence.
	firstRead = 200
	// sequencePatienceMs is how long the rest may take. It also delays a real Escape.
	sequencePatienceMs = 25
)

// unfinished matches the start of an escape sequence at the end of the input.
var unfinished = regexp.MustCompile(`\x1b(O|\[[0-?]*[ -/]*|\[M(?s:.?.?)|\](1|11|11;[^\a\x1b]*)?)?$`)

func (w wholeSequences) Read(p []byte) (int, error) {
	n, err := w.File.Read(p[:min(len(p), firstRead)])
	for err == nil && n < len(p)-2 && (unfinished.Match(p[:n]) || endsInsideRune(p[:n])) && w.readable() {
		var more int
		more, err = w.File.Read(p[n : n+1])
		n += more
	}
	n, behind := cutBackground(p[:n])
	if behind != eitherBackground {
		w.onBackground(behind)
	}
	// Escape just before a mouse report would be parsed as alt+esc and then text.
	// One more Escape makes it alt+esc and then the report.
	if at := bytes.Index(p[:n], []byte("\x1b\x1b[<")); at >= 0 && n < len(p)-1 && (at == 0 || p[at-1] != ansi.ESC) {
		copy(p[at+1:], p[at:n])
		n++
	}
	return n, err
}

func endsInsideRune(b []byte) bool {
	for i := len(b) - 1; i >= max(len(b)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(b[i]) {
			return !utf8.FullRune(b[i:])
		}
	}
	return false
}

// readable uses select, since macOS cannot poll a terminal.
func (w wholeSequences) readable() bool {
	timeout := unix.NsecToTimeval(sequencePatienceMs * 1e6)
	for {
		var set unix.FdSet
		set.Set(int(w.Fd()))
		n, err := unix.Select(int(w.Fd())+1, &set, nil, nil, &timeout)
		if err != unix.EINTR {
			return n > 0
		}
	}
}

// guardScript saves the terminal's modes and waits for its input to end. Unless
// it is told that all went well, it restores them and prints the crash report.
const guardScript = `trap '' INT TERM HUP QUIT TTOU
modes=$(stty -g <&3)
echo
report=$(cat)
[ "$report" = done ] && exit
stty "$modes" <&3
printf '%s' "$1" >&2
[ -z "$report" ] || printf '%s\n' "$report" >&2`

// guard restores the terminal even if this process is killed, or a goroutine of the
// brain's own panics. Nothing inside a dying process can, so a shell stands by.
func guard(in, out *os.File) (dismiss func()) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	defer reader.Close() //nolint:errcheck // the shell has its own
	shell := exec.Command("/bin/sh", "-c", guardScript, "brainflame-guard", resetModes)
	shell.Stdin, shell.Stderr, shell.ExtraFiles = reader, out, []*os.File{in}
	ready, err := shell.StdoutPipe()
	if err != nil || shell.Start() != nil {
		_ = writer.Close()
		return func() {}
	}
	_, _ = ready.Read(make([]byte, 1))
	_ = debug.SetCrashOutput(writer, debug.CrashOptions{})
	return func() {
		if value := recover(); value != nil {
			panic(value) // the UI itself has crashed: leave the guard to tidy up after it
		}
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_, _ = writer.WriteString("done")
		_ = writer.Close()
		_ = shell.Wait()
	}
}
