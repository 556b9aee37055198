package cli_test

import (
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
)

// counterBrain is in TypeScript. Its wakes count to three, a tick at a time.
func counterBrain(t *testing.T) string {
	return Files(t, map[string]string{"src/main.ts": `
		let count = 0
		loop(async ({ stop }) => {
			await phase("think", () => system("add", () => { count++ }))
			await phase("speak", () => kernel.output("cognet:output:text", { content: "counted " + count }))
			if (count % 3 === 0) stop()
		})`})
}

func TestATypeScriptBrainIsHeldSteppedAndLetGo(t *testing.T) {
	u := newUser(t)
	s := u.showAt(80, 24, "run", counterBrain(t), "--break", "speak")
	s.press("", "ready", "● speak")
	s.press("go"+enter, "wake 1 ‖ held before speak · breakpoint", ". step · > next tick · p let go")
	red, amber := s.hues()
	Equal(t, [2]int{red, amber}, [2]int{})
	s.press(".", "held before tick 2 · step", "counted 1")
	s.press("..", "held before add · step")
	s.press("b", "● speak, think")
	s.press("p", "held before speak · breakpoint")
	s.press(">", "held before tick 3 · step", "counted 2")
	s.press("p", "held before think · breakpoint")
	s.press("p", "held before speak · breakpoint")
	s.press("p", "wake 1 ✓ complete", "counted 3")
	s.press("more"+enter, "wake 2 ‖ held before think")
}

func TestAGoBrainIsHeldAtItsFailure(t *testing.T) {
	s := newUser(t).show("run", "faulty", "--break", "failure", "-m", "fail")
	s.press("", "‖ held after ", " · failure", "✗ failed after", "● breakpoint failure")
	s.press("p", "wake 1 ✗ failed")
}

func TestEscapeAndQuittingWorkWhileABrainIsHeld(t *testing.T) {
	for name, brain := range map[string]string{"Go": "planner", "TypeScript": counterBrain(t)} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			s := u.show("run", brain, "--break", "tick=2", "-m", "40 cities")
			s.press("", "wake 1 ‖ held before tick 2")
			s.press(escape, "wake 1 ■ interrupted")
			s.press("40 cities"+enter, "wake 2 ‖ held before tick 2")
			s.Type(ctrlC)
			s.ends(0)
			record := u.last()
			Equal(t, len(record.Lines("run:interrupted")), 2)
			Equal(t, len(record.Lines("unload:complete")), 1)
		})
	}
}

func TestAViewerHoldsAContinuousBrainWhichGoesOnWithoutIt(t *testing.T) {
	u := newUser(t)
	u.start("", "run", "flock")
	u.await("tick:complete", 1)
	viewer := u.show("open", "last")
	viewer.press("", "p pause")
	viewer.press("p", "‖ held before ", " · paused")
	viewer.press(">", "‖ held before tick ", " · step")
	viewer.press("b", "● tick")
	viewer.press("p", " · breakpoint")
	viewer.Type(ctrlC)
	viewer.ends(0)
	u.await("release", 3)
}

func TestAViewerStepsABrainOfAnotherProcess(t *testing.T) {
	u := newUser(t)
	brain, stdin := u.converse("run", counterBrain(t), "--break", "think")
	u.await("load:complete", 1)
	viewer := u.show("open", "last")
	viewer.press("", "● think")
	viewer.press("\x1b[Zgo"+enter, "wake 1 ‖ held before think · breakpoint") // Shift-Tab
	viewer.press("...", "held before tick 2 · step", "counted 1")

	// With its viewer killed, and so no goodbye, the brain ends its wake.
	viewer.Close()
	Check(t, stdin.Close())
	Equal(t, brain.status(), 0)
	Holds(t, u.out("show", "last"), "counted 3")
}
