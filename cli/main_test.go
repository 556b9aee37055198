package cli_test

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brainflame/brainflame/cli"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/pilot"
	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/sessionlog"
)

// plainFilesOnly is the variable that makes "stunts" find every filesystem like FAT.
const plainFilesOnly = "PLAIN_FILES_ONLY"

// binary is the real program, built for these tests.
var binary string

// TestMain is also a user's own program, with the brain below, when it is run as "stunts".
func TestMain(m *testing.M) {
	switch os.Args[0] {
	case "query":
		query(os.Args[1])
		return
	case "stunts":
		if os.Getenv(plainFilesOnly) != "" {
			refuseLinksAndFIFOs()
		}
		cli.Main(stunts)
	case "./chatter":
		chatter()
		return
	case "weigh":
		weigh(os.Args[1:])
		return
	}
	// Under nohup the programs started here would inherit an ignored SIGHUP, and keep it so.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	dir, err := os.MkdirTemp("", "brainflame-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "brainflame")
	if output, err := exec.Command("go", "build", "-o", binary, "..").CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, output)
	}
	OverlapWaits()
	m.Run()
}

// stunts does what no built-in brain does.
var stunts = Brain(func(ctx context.Context, tick *runtime.Tick) error {
	tick.Stop()
	switch word, rest, _ := strings.Cut(tick.Text(), " "); word {
	case "print":
		fmt.Println("to stdout")
		fmt.Fprintln(os.Stderr, "to stderr")
	case "crash":
		go panic("on a goroutine of its own")
		select {}
	case "fill":
		// The spool is there already, so only the database runs out of room.
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20}); err != nil {
			return err
		}
		for range 40 {
			runtime.Logf(ctx, "%s", strings.Repeat("x", 100_000))
		}
		return runtime.Say(ctx, "still thinking")
	case "browse":
		files, err := filepath.Glob(filepath.Join(sessionlog.DefaultDir(), "sessions", "*.db*"))
		for _, file := range files {
			if !strings.HasSuffix(file, "-steer") {
				_, _ = os.ReadFile(file)
			}
		}
		return err
	case "die":
		return dieAtRandom(ctx, rest)
	}
	return nil
})

// query is another program that looks at a session with SQL, and could write to it.
func query(path string) {
	db, err := sql.Open("sqlite3", path)
	if err == nil {
		_, err = db.Exec("SELECT count(*) FROM events")
	}
	if err := cmp.Or(err, db.Close()); err != nil {
		log.Fatal(err)
	}
}

// dieAtRandom tells stderr of each span that has ended, until the process does.
func dieAtRandom(ctx context.Context, how string) error {
	var seed uint64
	_, _ = fmt.Sscan(how, &seed)
	return runtime.RunPhase(ctx, "mortal", func(ctx context.Context) error {
		time.AfterFunc(time.Duration(rand.New(rand.NewPCG(seed, 0)).Int64N(120e6)), []func(){
			func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) },
			func() { os.Exit(3) },
			func() { _ = syscall.Kill(os.Getpid(), syscall.SIGSEGV) },
			func() { panic("fatal") },
		}[seed%4])
		for {
			_ = runtime.RunSystem(ctx, "step", func(context.Context) error { return nil })
			fmt.Fprint(os.Stderr, "\x01")
		}
	})
}

// A user has a data folder, and an environment with nothing of this machine's but PATH.
type user struct {
	t      testing.TB
	dir    string
	env    []string
	stunts bool
}

func newUser(t testing.TB) *user {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	return &user{t: t, dir: t.TempDir()}
}

func (u *user) command(args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	if u.stunts {
		self, err := os.Executable()
		Check(u.t, err)
		command.Path, command.Args[0] = self, "stunts"
	}
	command.Dir = u.dir
	command.Env = append([]string{
		"BRAINFLAME_DATA=" + u.data(), "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "COLORTERM=truecolor", "GORACE=atexit_sleep_ms=0",
		"GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), // without which "stunts" warns, under go test -cover
	}, u.env...)
	return command
}

func (u *user) data() string { return filepath.Join(u.dir, "data") }

// A process is a command without a terminal.
type process struct {
	*exec.Cmd
	stdout, stderr transcript
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (u *user) start(stdin string, args ...string) *process {
	p := &process{Cmd: u.command(args...)}
	p.Stdin, p.Stdout, p.Stderr = strings.NewReader(stdin), &p.stdout, &p.stderr
	Check(u.t, p.Start())
	u.t.Cleanup(func() { _ = p.Process.Kill() })
	return p
}

// converse starts a command whose stdin stays open, and returns that.
func (u *user) converse(args ...string) (*process, io.WriteCloser) {
	p := &process{Cmd: u.command(args...)}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	stdin, err := p.StdinPipe()
	Check(u.t, err)
	Check(u.t, p.Start())
	u.t.Cleanup(func() { _ = p.Process.Kill() })
	return p, stdin
}

func (p *process) status() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

// run checks a command's exit status, and returns what it printed.
func (u *user) run(status int, args ...string) (stdout, stderr string) {
	u.t.Helper()
	p := u.start("", args...)
	if got := p.status(); got != status {
		u.t.Fatalf("%q exited with %d, not %d:\n%.3000s", args, got, status, p.stderr.String())
	}
	return p.stdout.String(), p.stderr.String()
}

func (u *user) out(args ...string) string {
	u.t.Helper()
	stdout, _ := u.run(0, args...)
	return stdout
}

func (u *user) decode(into any, args ...string) {
	u.t.Helper()
	Check(u.t, json.Unmarshal([]byte(u.out(args...)), into))
}

func (u *user) last() Record {
	u.t.Helper()
	path, err := sessionlog.Find(u.data(), "last")
	Check(u.t, err)
	return Read(u.t, path)
}

// await waits until the latest session has n lines that start with prefix.
func (u *user) await(prefix string, n int) {
	u.t.Helper()
	Eventually(u.t, prefix, func() bool {
		_, err := sessionlog.Find(u.data(), "last")
		return err == nil && len(u.last().Find(prefix)) >= n
	})
}

// A screen is a command on a pseudo-terminal.
type screen struct {
	*pilot.Terminal
	t testing.TB
}

func (u *user) show(args ...string) screen { return u.showAt(110, 32, args...) }

func (u *user) showAt(width, height int, args ...string) screen {
	terminal, err := pilot.Start(u.command(args...), width, height)
	Check(u.t, err)
	u.t.Cleanup(terminal.Close)
	return screen{terminal, u.t}
}

// press types keys, and waits for the texts.
func (s screen) press(keys string, texts ...string) {
	s.t.Helper()
	s.Type(keys)
	Check(s.t, s.See(texts...))
}

func (s screen) gone(text string) {
	s.t.Helper()
	Check(s.t, s.Until("the end of "+text, func() bool { return !strings.Contains(s.Text(), text) }))
}

// ends checks the exit status, and that the terminal is left as it was found.
func (s screen) ends(status int) {
	s.t.Helper()
	got, err := s.Wait()
	Check(s.t, cmp.Or(err, s.Until("a restored terminal", s.Restored)))
	Equal(s.t, got, status)
}

// hues counts the cells whose text or background is red, and those that are amber.
func (s screen) hues() (red, amber int) {
	for _, row := range s.Cells() {
		for _, cell := range row {
			if colour := cmp.Or(cell.Style.Bg, cell.Style.Fg); colour != nil {
				switch r, g, b, _ := colour.RGBA(); {
				case r > 2*g && r > 2*b:
					red++
				case r > g && g > 2*b:
					amber++
				}
			}
		}
	}
	return red, amber
}

// optIn returns the setting that turns on a test which needs more than Go.
func optIn(t testing.TB, name string) string {
	if os.Getenv(name) == "" {
		t.Skip("set " + name + " to run this: see docs/architecture.md")
	}
	return os.Getenv(name)
}
