package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	. "github.com/brainflame/brainflame/internal/testkit"
)

func shell(t *testing.T, root, command string, hidden ...string) Output {
	t.Helper()
	output, err := Shell(t.Context(), root, command, hidden)
	Check(t, err)
	return output
}

func awaitDeath(t *testing.T, pid string) {
	t.Helper()
	Eventually(t, "the end of process "+pid, func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(pid)).Output()
		return len(state) == 0 || strings.Contains(string(state), "Z")
	})
}

func TestACommandGivesItsOutputAndStatus(t *testing.T) {
	root := Files(t, nil)
	Equal(t, shell(t, root, "pwd; echo 1 >&2; cat; echo 2; exit 3"), Output{Text: root + "\n1\n2\n", Status: 3})
	Equal(t, shell(t, root, "kill -TERM $$"), Output{Status: 143})
	Equal(t, shell(t, root, `printf 'a\377b'`).Text, "a\uFFFDb")
}

func TestACommandGetsNoSecrets(t *testing.T) {
	t.Setenv("SOME_API_KEY", "named")
	t.Setenv("SOME_URL", "x?k=hunter2")
	t.Setenv("SOME_COLOUR", "red")
	Equal(t, shell(t, t.TempDir(), "env | grep ^SOME_", "hunter2", "").Text, "SOME_COLOUR=red\n")
}

func TestLongOutputKeepsItsStartAndEnd(t *testing.T) {
	text := "a" + strings.Repeat("€", 300_000) + "z"
	root := Files(t, map[string]string{"text": text, "binary": strings.Repeat("a\xff", 19_000)})
	kept := strings.Repeat("€", 6666)
	Equal(t, shell(t, root, "cat text").Text, fmt.Sprintf("a%s\n[… %d bytes left out …]\n%sz", kept, len(text)-2-2*len(kept), kept))

	binary := shell(t, root, "cat binary").Text
	if len(binary) > outputLimit+50 || !utf8.ValidString(binary) {
		t.Errorf("binary output gave %d bytes, or bytes that are not UTF-8", len(binary))
	}
}

func TestWhatACommandLeavesIsKilled(t *testing.T) {
	awaitDeath(t, shell(t, t.TempDir(), "sleep 1000 & echo $!").Text)
}

func TestAProcessOutsideTheGroupHoldsNothingUp(t *testing.T) {
	if filepath.Base(shellPath()) != "bash" {
		t.Skip("job control without a terminal needs bash")
	}
	output := shell(t, t.TempDir(), "set -m; sleep 1000 & echo $!")
	pid, err := strconv.Atoi(strings.TrimSpace(output.Text))
	Check(t, err)
	Check(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestCancellingKillsTheGroupAndKeepsTheOutput(t *testing.T) {
	root := t.TempDir()
	cause := errors.New("out of time")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var output Output
	returned := make(chan error)
	go func() {
		var err error
		output, err = Shell(ctx, root, "trap '' TERM; sleep 1000 & echo $!; touch ready; wait", nil)
		returned <- err
	}()
	Eventually(t, "the command start", func() bool {
		_, err := os.Stat(filepath.Join(root, "ready"))
		return err == nil
	})
	cancel(cause)
	if err := <-returned; !errors.Is(err, cause) {
		t.Errorf("the error is %v, and not the context's cause", err)
	}
	_, err := strconv.Atoi(strings.TrimSpace(output.Text))
	Check(t, err)
	awaitDeath(t, output.Text)
}
