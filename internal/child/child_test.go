package child_test

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brainflame/brainflame/internal/child"
	. "github.com/brainflame/brainflame/internal/testkit"
)

const (
	parentVariable = "BRAINFLAME_TEST_CHILD_PARENT"
	// stubbornFamily is a child and a grandchild that only SIGKILL ends.
	stubbornFamily = `trap "" TERM HUP INT; sleep 120 & echo ready; wait`
)

func TestMain(m *testing.M) {
	if os.Getenv(parentVariable) != "" {
		beParent()
	}
	os.Exit(m.Run())
}

// beParent starts a family that shares its stdout, and waits to be killed.
func beParent() {
	command := exec.Command("/bin/sh", "-c", "read -r go; "+stubbornFamily)
	command.Stdout = os.Stdout
	goAhead, err := command.StdinPipe()
	if err != nil {
		panic(err)
	}
	if _, err := child.Start(command); err != nil {
		panic(err)
	}
	_ = goAhead.Close()
	panic(command.Wait())
}

// startReady calls start, and waits for the command's first line. The function that it returns
// gives the rest of the output, which ends only when every process that shares it has.
func startReady(t *testing.T, command *exec.Cmd, start func() error) (rest func() string) {
	t.Helper()
	reader, writer, err := os.Pipe()
	Check(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	Check(t, reader.SetReadDeadline(time.Now().Add(20*time.Second)))
	command.Stdout = writer
	Check(t, start())
	Check(t, writer.Close())
	output := bufio.NewReader(reader)
	_, err = output.ReadString('\n')
	Check(t, err)
	return func() string {
		t.Helper()
		text, err := io.ReadAll(output)
		if err != nil {
			t.Fatalf("a process of the group is still alive: %v", err)
		}
		return string(text)
	}
}

func startScript(t *testing.T, script string) (group *child.Group, rest func() string) {
	t.Helper()
	command := exec.Command("/bin/sh", "-c", script)
	rest = startReady(t, command, func() (err error) {
		group, err = child.Start(command)
		return err
	})
	t.Cleanup(func() {
		group.Close()
		_ = command.Wait()
	})
	return group, rest
}

func TestCloseKillsGrandchildrenAndTheWatchdog(t *testing.T) {
	group, rest := startScript(t, stubbornFamily)
	watchdog := group.WatchdogID()
	group.Close()
	Equal(t, rest(), "")
	if err := syscall.Kill(watchdog, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the watchdog is still there: %v", err)
	}
	group.Close()
	group.Signal(syscall.SIGTERM)
}

func TestSignalReachesGrandchildren(t *testing.T) {
	group, rest := startScript(t, `(trap "echo told; exit" TERM; echo ready; while :; do sleep 1; done) & wait`)
	group.Signal(syscall.SIGTERM)
	Equal(t, rest(), "told\n")
}

func TestACommandLeadsASessionOfItsOwn(t *testing.T) {
	group, _ := startScript(t, stubbornFamily)
	session, err := unix.Getsid(group.ID())
	Check(t, err)
	Equal(t, session, group.ID())
}

func TestAGroupDiesWhenItsParentsGroupIsKilled(t *testing.T) {
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), parentVariable+"=1")
	parent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	rest := startReady(t, parent, parent.Start)
	Check(t, syscall.Kill(-parent.Process.Pid, syscall.SIGKILL))
	Holds(t, parent.Wait(), "killed")
	Equal(t, rest(), "")
}

func TestAMissingCommandGivesItsOwnError(t *testing.T) {
	_, err := child.Start(exec.Command(t.TempDir() + "/missing"))
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the error does not say that the command is missing: %v", err)
	}
}
