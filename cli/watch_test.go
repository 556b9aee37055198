package cli_test

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/term"

	"github.com/brainflame/brainflame/internal/payload"
	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/testkit/pilot"
	"github.com/brainflame/brainflame/internal/wire"
)

const watchedKey = "sk-watched-0123456789abcdef"

// chatter is a program to watch. It sends each line of stdin to a model, but for a few commands.
func chatter() {
	var messages []payload.Message
	fmt.Print("ask> ")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Print("ask> ") {
		switch lines.Text() {
		case "/crash":
			log.Panic("out of stock")
		case "/stubborn":
			signal.Ignore(os.Interrupt, syscall.SIGTERM)
			fmt.Println("I am", os.Getpid(), "and stay")
		case "/touchy":
			interrupted := make(chan os.Signal, 1)
			signal.Notify(interrupted, os.Interrupt)
			go func() { log.Fatal("Aborted by ", <-interrupted) }()
			fmt.Println("do not touch")
		case "/twice":
			for range 2 {
				askModel([]payload.Message{{Role: "user", Content: "the same"}})
			}
		case "/terminals":
			fmt.Println("terminals:", term.IsTerminal(0), term.IsTerminal(1), term.IsTerminal(2))
		default:
			messages = append(messages, payload.Message{Role: "user", Content: lines.Text()})
			messages = append(messages, payload.Message{Role: "assistant", Content: askModel(messages)})
		}
	}
	fmt.Println("goodbye")
}

func askModel(messages []payload.Message) string {
	body, _ := wire.Chat.WriteRequest(wire.Request{ModelCall: payload.ModelCall{Model: "m", Messages: messages}, Stream: true})
	response, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", strings.NewReader(string(body)))
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	reply, _ := wire.Chat.ReadReply(response.Body, func(piece wire.Piece) error {
		fmt.Print(strings.ToUpper(piece.Text))
		return nil
	})
	fmt.Println()
	return reply.Text
}

// withChatter gives the user ./chatter, and a server for it.
func (u *user) withChatter(replies ...http.HandlerFunc) *model.Server {
	self, err := os.Executable()
	Check(u.t, err)
	Check(u.t, os.Symlink(self, filepath.Join(u.dir, "chatter")))
	server := model.Serve(replies...)
	u.t.Cleanup(server.Close)
	u.env = []string{"OPENAI_BASE_URL=" + server.URL + "/v1", "ANTHROPIC_BASE_URL=" + server.URL, "OPENAI_API_KEY=" + watchedKey}
	return server
}

func awaitEnd(t *testing.T, printed string) {
	t.Helper()
	_, rest, _ := strings.Cut(printed, "I am ")
	pid, err := strconv.Atoi(strings.Fields(rest)[0])
	Check(t, err)
	Eventually(t, "the program's end", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z")
	})
}

func TestAHeadlessProgramKeepsItsStreamsAndItsStatus(t *testing.T) {
	u := newUser(t)
	u.withChatter(model.Says("hello there", 0))
	p := u.start("hi\n/crash\n", "watch", "--", "./chatter", "--api-key", "a-key-in-a-flag")
	Equal(t, p.status(), 2)
	Equal(t, p.stdout.String(), "ask> HELLO THERE\nask> ")
	Holds(t, p.stderr.String(), "session ", "panic: out of stock", "goroutine 1")
	Holds(t, u.out("show", "last"), "chatter", "hello there", "status 2: panic: out of stock", "cli_test.chatter()")
	Holds(t, u.out("sessions", "--failed"), "chatter")
	Holds(t, u.out("stats", "last", "--json"), `"input": 412`)
	mustLack(t, u.out("events", "last"), "a-key-in-a-flag")
	Equal(t, strings.Count(u.out("search", "hello there", "--json"), `"seq"`), 1)
	mustLack(t, u.out("search", "H4sI", "--json"), "seq") // the reply as it is kept for a rerun

	stdout, stderr := u.run(5, "watch", "sh", "-c", `printf '\033[1m\377'; printf 'raw\r\033[0m' >&2; exit 5`)
	Equal(t, stdout, "\x1b[1m\xff")
	Holds(t, stderr, "raw\r\x1b[0m", "none of the program's calls came through")
}

func TestWatchSaysWhatIsWrongWithACommand(t *testing.T) {
	u := newUser(t)
	u.write("agent.py", "print(1)")
	for said, c := range map[string]struct {
		status int
		args   []string
	}{
		"watch needs a command":              {2, []string{"--"}},
		`"pyhton": there is no such command`: {127, []string{"--", "pyhton", "agent.py"}},
		"without quotes":                     {127, []string{"--", "python agent.py"}},
		"Write ./agent.py":                   {127, []string{"--", "agent.py"}},
		"there is no such file":              {127, []string{"--", "./nothing"}},
		"it is not executable":               {126, []string{"--", "./agent.py"}},
		"--base-url is not an http":          {1, []string{"--base-url", "localhost:1", "--", "true"}},
	} {
		_, stderr := u.run(c.status, append([]string{"watch"}, c.args...)...)
		Holds(t, stderr, said)
	}
	Equal(t, len(u.sessions()), 0)

	Check(t, os.Chmod(filepath.Join(u.dir, "agent.py"), 0o755))
	_, stderr := u.run(1, "watch", "--", "./agent.py")
	Holds(t, stderr, "cannot run ./agent.py: exec format error")

	u.write(".env", "\uFEFFOPENAI_BASE_URL=http://127.0.0.1:1/v1\r\n")
	_, stderr = u.run(0, "watch", "--", "true")
	Holds(t, stderr, ".env sets OPENAI_BASE_URL", "calls go to api.openai.com")
	for _, args := range [][]string{{"run", "--resume", "last"}, {"fork", "last", "--wake", "1"}} {
		u.run(1, args...)
	}
}

func TestWatchGoesThroughTheUsersProxyAndTheProgramDoesNot(t *testing.T) {
	u := newUser(t)
	u.withChatter()
	asked := make(chan string, 10)
	corporate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.Host
		http.Error(w, "not allowed", http.StatusForbidden)
	}))
	defer corporate.Close()
	u.env = append(u.env, "HTTPS_PROXY="+corporate.URL, "HTTP_PROXY="+corporate.URL)
	Equal(t, u.start("hi\n", "watch", "--base-url", "https://models.invalid/v1", "./chatter").status(), 0)
	Equal(t, <-asked, "CONNECT models.invalid:443")
	Equal(t, len(asked), 0)
	Holds(t, u.last().Find("engine:failed")[0].Failure().Message, "cannot reach models.invalid", "Forbidden")
	Equal(t, u.out("watch", "sh", "-c", "echo $NO_PROXY $no_proxy"), "127.0.0.1 127.0.0.1\n")
}

func TestKillingWatchLeavesTheCallAndNoProgram(t *testing.T) {
	u := newUser(t)
	u.withChatter(model.Says("first", 0), model.Hangs("half a reply", func() {}))
	p, stdin := u.converse("watch", "./chatter")
	_, _ = io.WriteString(stdin, "/stubborn\none\ntwo\n")
	u.await("output:text half a reply", 1)
	Check(t, p.Process.Kill())
	awaitEnd(t, p.stdout.String())

	s := u.show("open", "last")
	s.press("", "died", "engine · wake 2", "unfinished")
	s.press(enter, "model call 2 of 2", "Sent: 3 messages, 2 new", "half a reply")
}

func TestSignalsAndInterruptsReachAHeadlessProgram(t *testing.T) {
	for how, want := range map[string]int{"interrupt": 0, "--interrupt-after": 0, "SIGINT": 130, "SIGTERM": 143} {
		t.Run(how, func(t *testing.T) {
			u := newUser(t)
			closed := make(chan struct{})
			u.withChatter(model.Hangs("half", func() { close(closed) }))
			limit := "1h"
			if how == "--interrupt-after" {
				limit = "1s"
			}
			p, stdin := u.converse("watch", "--interrupt-after", limit, "./chatter")
			_, _ = io.WriteString(stdin, "one\n")
			u.await("output:text half", 1)
			switch how {
			case "interrupt":
				u.run(0, "interrupt", "last")
			case "SIGINT":
				Check(t, p.Process.Signal(syscall.SIGINT))
			case "SIGTERM":
				Check(t, p.Process.Signal(syscall.SIGTERM))
			}
			<-closed
			Equal(t, p.status(), want)
			Equal(t, u.last().Lines("engine:", "run:i", "run:f", "unload:"), []string{"engine:start", "engine:interrupted", "run:interrupted", "unload:start", "unload:complete"})
		})
	}
}

func TestAHeadlessProgramHasTheTerminalAsAJobWould(t *testing.T) {
	u := newUser(t)
	u.withChatter(model.Says("hello", 0), model.Hangs("half", func() {}))
	s := u.showInShell("watch --headless ./chatter; echo status $?")
	s.press("", "ask>")
	s.press("/terminals"+enter+"one"+enter, "terminals: true true true", "HELLO")
	s.press(ctrlZ, "Stopped")
	s.press("fg; echo it ended with $?"+enter+"/touchy"+enter+"two"+enter, "do not touch", "HALF")
	s.press(pilot.CtrlC, "Aborted by interrupt", "it ended with 1")
	Equal(t, u.last().Lines("engine:i", "run:i", "run:f", "unload:f"), []string{"engine:interrupted", "run:interrupted"})

	// In a pipeline it gets the terminal when it asks.
	s.press(`"$PRODUCT" watch ./chatter | tr a-z A-Z; echo piped $?`+enter, "session")
	s.press("/terminals"+enter+"\x04", "TERMINALS: TRUE FALSE TRUE", "GOODBYE", "piped 0")
}

func TestAProgramIsTypedToAndInterruptedOnScreen(t *testing.T) {
	u := newUser(t)
	closed := make(chan struct{})
	u.withChatter(model.Says("hello there", 0), model.Hangs("half a reply", func() { close(closed) }))
	s := u.show("watch", "--", "./chatter")
	s.press("", "Output", "ask>", "Type a line for chatter", "no model call yet", "calls of chatter will show here", "esc interrupt")
	s.press("one"+enter, "ask> one", "HELLO THERE", "hello there", "wake 1 ✓ complete", "443 tokens")
	s.press("two"+enter, "HALF A REPLY", "wake 2 ▶ running")
	s.press(pilot.Escape, "wake 2 ■ interrupted", "exit 130")
	<-closed
	s.gone("Type a line")
	red, amber := s.hues()
	Equal(t, red, 0)
	Equal(t, amber > 0, true)
	s.press("R", "cannot be held or forked")
	s.Type(pilot.CtrlC)
	s.ends(0)

	// The lines and the interrupt recur.
	stdout, stderr := u.run(0, "rerun", "last", "--", "./chatter")
	Holds(t, stdout, "HELLO THERE")
	Holds(t, stderr, "its own tools run for real", "No difference in 2 requests")
	Equal(t, u.last().Lines("run:c", "run:i"), []string{"run:complete", "run:interrupted"})
}

func TestAProgramThatLivesOnIsShownAndQuittingEndsIt(t *testing.T) {
	u := newUser(t)
	u.withChatter()
	s := u.show("watch", "--", "./chatter")
	s.press("", "ask>")
	s.press("/stubborn"+enter, "and stay")
	s.press(pilot.Escape, "■ The program is still running after its SIGINT")
	printed := s.Text()
	s.press(tab+"q", "End the program and leave?")
	s.Type(pilot.CtrlC)
	s.ends(0)
	awaitEnd(t, printed)
}

func TestACrashAndTheEndOfInputOnScreen(t *testing.T) {
	u := newUser(t)
	u.withChatter()
	s := u.show("watch", "--", "./chatter")
	s.press("", "ask>")
	s.press("/crash"+enter, "✗ exit 2", "PROGRAM_CRASHED", "panic: out of stock", "! none of the")
	s.Type(pilot.CtrlC)
	s.ends(2)

	s = u.showAt(50, 24, "watch", "--", "./chatter")
	s.press("", "ask>")
	s.press("\x04", "ask> ^D", "goodbye", "exit 0")
	s.press(tab+tab+tab, "Conversation")
}

func TestTheOutputScrollsAndIsThereLater(t *testing.T) {
	u := newUser(t)
	s := u.show("watch", "--", "sh", "-c", `seq -f 'line %g.' 300; printf '%d%%\r\033]0;title\007done\n' 10`)
	s.press("", "line 300.", "done", "exit 0")
	mustLack(t, s.Text(), "10%")
	s.Type(pilot.CtrlC)
	s.ends(0)

	s = u.show("open", "last")
	s.press("", "line 300.")
	s.press("\x1b[Zzg", "line 1.", "line 25.", "more lines") // Shift-Tab
	s.gone("line 300.")
	s.press("G", "line 300.")
}

func TestRerunOfAProgramFromTheCommandLine(t *testing.T) {
	u := newUser(t)
	server := u.withChatter(model.Says("hello", 0))
	Equal(t, u.start("one\ntwo\n", "watch", "./chatter").status(), 0)
	u.write("case.jsonl", u.out("events", "last"))
	recorded := u.sessions()[0].ID

	p := u.start("one\nthree\n", "rerun", "case.jsonl", "--", "./chatter")
	Equal(t, p.status(), 1)
	Holds(t, p.stderr.String(), "wake 2 › engine: the model call differs", "- two", "+ three", "shows the difference")
	Equal(t, len(server.Requests()), 2)

	p = u.start("one\nthree\n", "rerun", recorded, "--live", "--", "./chatter")
	Equal(t, p.status(), 0)
	Equal(t, len(server.Requests()), 3)

	for said, args := range map[string][]string{
		"name that after --":     {recorded},
		"needs a command after":  {recorded, "--"},
		"--model is for a brain": {recorded, "--model", "m", "--", "./chatter"},
	} {
		_, stderr := u.run(2, append([]string{"rerun"}, args...)...)
		Holds(t, stderr, said)
	}
	u.run(0, "run", "faulty", "-m", "caught")
	_, stderr := u.run(1, "rerun", "last", "--", "./chatter")
	Holds(t, stderr, "not of a watched program")
}

func TestRetriesAndInferredToolsSaySo(t *testing.T) {
	u := newUser(t)
	u.withChatter(model.Refuses(429, "slow down"), model.Calls("{}"))
	u.run(0, "watch", "--", "sh", "-c", "echo /twice | ./chatter")
	Holds(t, u.out("show", "last"), "inferred")
	Holds(t, u.out("export", "last", "--format", "html"), "inferred")
	s := u.show("open", "last")
	s.press("", "attempt 2", "inferred", "retry after", "answered 429")
}
