package cli_test

import (
	"errors"
	"io"
	"log"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	. "github.com/brainflame/brainflame/internal/testkit"
)

// refuseLinksAndFIFOs makes the kernel refuse this process the calls that make either.
func refuseLinksAndFIFOs() {
	const jumpIfEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: jumpIfEqual, K: unix.SYS_LINKAT, Jt: 2},
		{Code: jumpIfEqual, K: unix.SYS_MKNODAT, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		log.Fatal(err)
	}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		log.Fatal(errno)
	}
}

func TestAFilesystemWithoutLinksOrFIFOsWillDo(t *testing.T) {
	u := newUser(t)
	u.stunts = true
	u.env = []string{plainFilesOnly + "=1"}
	u.write("waits.ts", `loop(() => new Promise(() => {}))`)
	p := u.start("", "run", "waits.ts", "-m", "go")
	u.await("tick:start", 1)
	_, stderr := u.run(1, "interrupt", "last")
	Holds(t, stderr, "has no FIFO", "do that where it runs")

	Check(t, p.Process.Signal(syscall.SIGKILL))
	p.status()
	u.run(0, "run", "--resume", "last", "-m", "again", "--interrupt-after", "1ms")
	Holds(t, u.out("show", "last"), "░ wake 1", "■ wake 2")
}

func TestABrainThatReadsItsOwnSessionsFilesLosesNothing(t *testing.T) {
	u := newUser(t)
	u.stunts = true
	p, stdin := u.converse("run", "test")
	_, err := io.WriteString(stdin, "browse\n")
	Check(t, err)
	u.await("run:complete", 1)

	other := u.command(u.last().Path)
	other.Args[0] = "query"
	Check(t, other.Run())

	_, err = io.WriteString(stdin, "more\n")
	Check(t, errors.Join(err, stdin.Close()))
	if p.status() != 0 {
		t.Errorf("the run failed: %s", &p.stderr)
	}
	Equal(t, len(u.last().Find("run:complete")), 2)
}
