// Screenshots retakes the pictures in this folder from the real program, on a
// pseudo-terminal. Run it from the top of the checkout:
//
//	go run ./screenshots
//
// Its flags take the same pictures in other sizes and looks, to check a change by eye.
// The model that the agents talk to here is a scripted server.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/brainflame/brainflame/internal/testkit/model"
	"github.com/brainflame/brainflame/internal/testkit/pilot"
)

const prices = `{"scripted": {"input_cost_per_token": 3e-6, "output_cost_per_token": 1.5e-5}}`

type studio struct {
	agentSession string
	*camera
	*pilot.Terminal
	work, out       string
	width, height   int
	noColour, light bool
}

func main() {
	if filepath.Base(os.Args[0]) == watchedName {
		research()
		return
	}
	var s studio
	flag.StringVar(&s.out, "out", "screenshots", "the folder to write to")
	flag.IntVar(&s.width, "width", 110, "columns")
	flag.IntVar(&s.height, "height", 32, "rows")
	flag.BoolVar(&s.noColour, "no-color", false, "set NO_COLOR")
	flag.BoolVar(&s.light, "light", false, "use a light background")
	flag.Parse()

	var err error
	s.camera, err = newCamera(s.light)
	check(err)
	s.work, err = os.MkdirTemp("", "brainflame-")
	check(err)
	check(os.MkdirAll(s.out, 0o755))
	// Without -trimpath, stacks would show where this checkout is.
	if output, err := exec.Command("go", "build", "-trimpath", "-o", filepath.Join(s.work, "brainflame"), ".").CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, output)
	}
	check(os.WriteFile(filepath.Join(s.work, "prices.json"), []byte(prices), 0o644))
	s.planner()
	s.faulty()
	s.flock()
	s.agent()
	s.approval()
	s.home()
	// These come after the home screen, whose picture lists the sessions.
	s.difference()
	s.held()
	s.watched()
	s.listener()
	check(os.RemoveAll(s.work))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func (s *studio) start(args ...string) {
	command := exec.Command(filepath.Join(s.work, "brainflame"), args...)
	command.Env = []string{"TERM=xterm-256color", "COLORTERM=truecolor", "PATH=" + os.Getenv("PATH"), "BRAINFLAME_DATA=" + filepath.Join(s.work, "data")}
	command.Env = append(command.Env, "BRAINFLAME_PRICES="+filepath.Join(s.work, "prices.json"))
	if s.light {
		command.Env = append(command.Env, "COLORFGBG=0;15")
	} else {
		command.Env = append(command.Env, "COLORFGBG=15;0")
	}
	if s.noColour {
		command.Env = append(command.Env, "NO_COLOR=1")
	}
	var err error
	s.Terminal, err = pilot.Start(command, s.width, s.height)
	check(err)
	check(s.See(" · "))
}

// press types keys and waits for what they should bring.
func (s *studio) press(keys string, texts ...string) {
	s.Type(keys)
	check(s.See(texts...))
	time.Sleep(150 * time.Millisecond)
}

func (s *studio) shoot(name string) {
	check(s.save(filepath.Join(s.out, name+".png"), s.Cells()))
	fmt.Println(name)
}

func (s *studio) quit() {
	s.Type(pilot.CtrlC)
	_, err := s.Wait()
	check(err)
	s.Close()
}

func (s *studio) planner() {
	s.start("run", "planner")
	s.press("40 cities"+pilot.Enter, "Done:")
	s.press("1500 cities"+pilot.Enter, "1500 cities. Starting")
	s.press("", "▶ tick 4")
	time.Sleep(300 * time.Millisecond)
	s.shoot("live")
	s.press(pilot.Escape, "interrupted")
	s.shoot("interrupted")
	s.press(pilot.Tab+"2"+pilot.Down+pilot.Down, "all wakes")
	s.shoot("merged")
	s.press("3jjj", "p99")
	s.shoot("table")
	s.press("4", "event ")
	s.shoot("events")
	s.press("1r", "replay")
	time.Sleep(700 * time.Millisecond)
	s.press(" ", "‖ replay")
	s.shoot("replay")
	s.press("?", "Keys")
	s.shoot("help")
	s.quit()

	s.start("run", "planner")
	s.press("120 cities"+pilot.Enter, "Done:")
	s.quit()
}

func (s *studio) faulty() {
	s.start("run", "faulty")
	s.press("caught"+pilot.Enter, "carried on")
	s.press("fail"+pilot.Enter, "wake 2 failed")
	s.shoot("failed")
	s.Type("die" + pilot.Enter)
	_, err := s.Wait()
	check(err)
	s.Close()
	s.start("open", "last")
	s.press("", "doomed")
	s.shoot("died")
	s.quit()
}

func (s *studio) held() {
	s.start("run", "planner", "--break", "tick=3")
	s.press("200 cities"+pilot.Enter, "held before tick 3")
	s.press(".", " · step")
	s.press(".", " · step")
	s.press("b", "● tick=3, ")
	s.press("1", "p let go")
	s.shoot("held")
	s.quit()
}

func (s *studio) flock() {
	s.start("run", "flock", "--values")
	time.Sleep(3 * time.Second)
	s.shoot("continuous")
	s.press(" 5jj", "entity")
	s.shoot("world")
	s.press(pilot.Enter, "motion.heading")
	s.shoot("history")
	s.quit()
}

func (s *studio) approval() {
	repository := filepath.Join(s.work, "shop")
	check(os.Mkdir(repository, 0o755))
	check(os.WriteFile(filepath.Join(repository, "total.sh"), []byte("price=$1\nshipping=$2\necho $((price - shipping))\n"), 0o644))
	check(os.WriteFile(filepath.Join(repository, "test.sh"), []byte(`got=$(sh total.sh 39 4); [ $got = 43 ] || { echo "FAIL: got $got, want 43"; exit 1; }`), 0o644))
	server := model.Serve(
		model.Uses("shell", `{"command":"sh test.sh"}`),
		model.Uses("edit", `{"path":"total.sh","old":"price - shipping","new":"price + shipping"}`))
	defer server.Close()
	s.start("run", "zero", "--model", "scripted", "--base-url", server.URL+"/v1", "--workspace", repository, "--allow", "shell")
	s.press("Make the test pass."+pilot.Enter, "Allow edit", "enter answer")
	s.shoot("approval")
	s.quit()
}

func (s *studio) home() {
	s.start()
	s.press("", "died")
	s.shoot("home")
	s.press(pilot.Tab+"Gmkm", "time per tick")
	s.press("j")
	s.shoot("diff")
	s.press("q", "Brains")
	s.press("/1043"+pilot.Enter, "1043?")
	time.Sleep(500 * time.Millisecond)
	s.shoot("home-search")
	s.quit()
}
