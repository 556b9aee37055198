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
