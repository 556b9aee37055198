package cli_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/brainflame/brainflame/internal/testkit"
)

// write saves a file in the user's folder.
func (u *user) write(name, text string) {
	u.t.Helper()
	path := filepath.Join(u.dir, name)
	Check(u.t, os.MkdirAll(filepath.Dir(path), 0o755))
	Check(u.t, os.WriteFile(path, []byte(text), 0o644))
}

// startSlowToUnload runs a brain whose shutdown hook takes that many milliseconds.
func (u *user) startSlowToUnload(ms string) *process {
	u.write("slow/main.ts", `loop(({ signal }) => new Promise((_, fail) => signal.addEventListener("abort", fail)))`)
	u.write("slow/plugins/save.ts", `export default definePlugin(({ hooks }) => {
		hooks.on("shutdown", () => new Promise(done => setTimeout(done, `+ms+`)))
	})`)
	p := u.start("", "run", "./slow", "-m", "go")
	u.await("tick:start", 1)
	return p
}

// It is not parallel, so that other tests do not come between the two signals.
func TestASignalSentTwiceAtOnceIsOneRequest(t *testing.T) {
	u := &user{t: t, dir: t.TempDir()}
	p := u.startSlowToUnload("300")
	Check(t, p.Process.Signal(syscall.SIGINT))
	time.Sleep(5 * time.Millisecond) // or the system would merge them
	Check(t, p.Process.Signal(syscall.SIGINT))
	Equal(t, p.status(), 130)
	Equal(t, u.sessions()[0].Status, "closed")
	Equal(t, u.last().Lines("run:i", "unload:c"), []string{"run:interrupted", "unload:complete"})
}

func TestASecondCtrlCDoesNotWaitForTheUnload(t *testing.T) {
	u := newUser(t)
	p := u.startSlowToUnload("60000")
	Check(t, p.Process.Signal(syscall.SIGINT))
	u.await("unload:start", 1)
	time.Sleep(200 * time.Millisecond) // a person's pace
	Check(t, p.Process.Signal(syscall.SIGINT))
	Equal(t, p.status(), 130)
	Equal(t, u.last().Lines("unload"), []string{"unload:start"})
}

func TestATerminalThatStopsReadingKeepsNothingFromStopping(t *testing.T) {
	for name, limit := range map[string]string{"--for": "10s", "SIGTERM": "1h"} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			s := u.showAt(200, 60, "run", "flock", "--for", limit)
			s.press("", "Timeline")
			resume, err := s.Stall()
			defer resume()
			Check(t, err)
			if name == "SIGTERM" {
				Check(t, s.Command.Process.Signal(syscall.SIGTERM))
			}
			status, err := s.Wait()
			Check(t, err)
			Equal(t, status, 0)
			Equal(t, u.sessions()[0].Status, "closed")
			Equal(t, u.last().Lines("unload"), []string{"unload:start", "unload:complete"})
		})
	}
}

// fullPipe returns a pipe that nobody reads, and that takes no more.
func fullPipe(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	Check(t, err)
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	Check(t, writer.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
	for err == nil {
		_, err = writer.Write([]byte{0})
	}
	return writer
}

func TestOutputThatNobodyReadsHoldsUpNeitherTheBrainNorASignal(t *testing.T) {
	u := newUser(t)
	startUnread := func(args ...string) *process {
		p := &process{Cmd: u.command(args...)}
		p.Stdout, p.Stderr = fullPipe(t), fullPipe(t)
		Check(t, p.Start())
		t.Cleanup(func() { _ = p.Process.Kill() })
		return p
	}
	run := startUnread("run", "faulty", "-m", "caught", "-m", "caught", "-m", "hang")
	u.await("system:start wait-for-ever", 1)
	Check(t, run.Process.Signal(syscall.SIGTERM))
	Equal(t, run.status(), 0)
	Equal(t, u.sessions()[0].Status, "closed")

	u.run(0, "run", "flock", "--for", "1s")
	events := u.command("events", "last")
	stdout, err := events.StdoutPipe()
	Check(t, err)
	Check(t, events.Start())
	defer events.Process.Kill()
	_, err = stdout.Read(make([]byte, 1))
	Check(t, err)
	Check(t, events.Process.Signal(syscall.SIGINT))
	Equal(t, (&process{Cmd: events}).status(), 130)
}
