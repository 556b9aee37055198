package script_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/brainflame/brainflame/internal/testkit"
	"github.com/brainflame/brainflame/runtime/event"
)

var askNode = flag.Bool("node", false, "write the answers of the node on the PATH into testdata/language")

// zone is the time zone in which the answers hold.
const zone = "America/New_York"

// A languageCase is a line of a file in testdata/language, with the indented lines under it.
type languageCase struct {
	code string // an expression, or a function's body in braces
	node string // Node's answer
	// At most one of these is set, where the answer is not Node's.
	refused string // words of the error
	differs string // the answer here
}

func readCases(t *testing.T, path string) (cases []*languageCase) {
	text, err := os.ReadFile(path)
	Check(t, err)
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSuffix(line, "\n")
		label, value, _ := strings.Cut(line, ": ")
		switch label {
		case "    node":
			cases[len(cases)-1].node = value
		case "    refused":
			cases[len(cases)-1].refused = value
		case "    differs":
			cases[len(cases)-1].differs = value
		default:
			cases = append(cases, &languageCase{code: line})
		}
	}
	return cases
}

func writeCases(t *testing.T, path string, cases []*languageCase) {
	var text strings.Builder
	for _, c := range cases {
		fmt.Fprintf(&text, "%s\n    node: %s\n", c.code, c.node)
		if c.refused != "" {
			fmt.Fprintf(&text, "    refused: %s\n", c.refused)
		}
		if c.differs != "" {
			fmt.Fprintf(&text, "    differs: %s\n", c.differs)
		}
	}
	Check(t, os.WriteFile(path, []byte(text.String()), 0o644))
}

// program declares answers, which holds the answer of each case.
func program(t *testing.T, cases []*languageCase) string {
	show, err := os.ReadFile("testdata/language/show.js")
	Check(t, err)
	code := string(show) + "const answers = []\n"
	for _, c := range cases {
		code += "answers.push(await answer(async () => " + c.code + "))\n"
	}
	return code
}

func nodeAnswers(t *testing.T, cases []*languageCase) []string {
	node := exec.Command("node", "--input-type=module")
	node.Env = append(os.Environ(), "LC_ALL=en_US.UTF-8")
	node.Stdin = strings.NewReader(program(t, cases) + `console.log(answers.join("\n"))`)
	node.Stderr = os.Stderr
	output, err := node.Output()
	Check(t, err)
	return strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
}

func brainAnswers(t *testing.T, cases []*languageCase) []string {
	record := Run(t, source(t, program(t, cases)+"for (const line of answers) console.log(line)\nloop(({ stop }) => stop())"), plain)
	Check(t, record.Err)
	return logs(record)
}

// inCapsule returns what the code prints, and then its error.
func inCapsule(t *testing.T, code string) string {
	quoted, err := json.Marshal(code)
	Check(t, err)
	record := Run(t, body(t, "const result = await kernel.run("+string(quoted)+`); console.log(result.stdout + (result.error?.message ?? ""))`), plain)
	Check(t, record.Err)
	return strings.TrimSuffix(logs(record)[0], "\n")
}

func capsuleAnswers(t *testing.T, cases []*languageCase) []string {
	return strings.Split(inCapsule(t, program(t, cases)+`console.log(answers.join("\n"))`), "\n")
}

// inZone reports whether this process has the zone. If not, it runs the test in one that has,
// since Go reads TZ only once.
func inZone(t *testing.T) bool {
	if os.Getenv("TZ") == zone {
		return true
	}
	again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", fmt.Sprint("-node=", *askNode))
	again.Env = append(os.Environ(), "TZ="+zone)
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("with TZ=%s: %v\n%s", zone, err, output)
	}
	return false
}

func TestTheLanguageGivesNodesAnswers(t *testing.T) {
	if !inZone(t) {
		return
	}
	paths, err := filepath.Glob("testdata/language/*.txt")
	Check(t, err)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			cases := readCases(t, path)
			if *askNode {
				for i, answer := range nodeAnswers(t, cases) {
					cases[i].node = answer
				}
				writeCases(t, path, cases)
			}
			answered := slices.DeleteFunc(slices.Clone(cases), func(c *languageCase) bool { return c.refused != "" })
			checkAnswers(t, "a brain", answered, brainAnswers(t, answered))
			checkAnswers(t, "the capsule", answered, capsuleAnswers(t, answered))
			for _, c := range cases {
				if c.refused != "" {
					checkRefusal(t, c)
				}
			}
		})
	}
}

func checkAnswers(t *testing.T, where string, cases []*languageCase, answers []string) {
	if len(answers) != len(cases) {
		t.Fatalf("%s gave %d answers to %d cases: %q", where, len(answers), len(cases), answers)
	}
	for i, c := range cases {
		want := cmp.Or(c.differs, c.node)
		if answers[i] != want {
			t.Errorf("in %s, %s\ngave  %s\nwants %s", where, c.code, answers[i], want)
		}
	}
}

// checkRefusal wants an error that says what is wrong, and on which line.
func checkRefusal(t *testing.T, c *languageCase) {
	code := "// the first line\nawait (async () => " + c.code + ")()"
	failure, ok := errors.AsType[*event.Error](Run(t, source(t, code), plain).Err)
	if !ok {
		t.Errorf("a brain does not refuse %s", c.code)
		return
	}
	Holds(t, failure.Error()+failure.Stack, c.refused, "main.ts:2:")
	Holds(t, inCapsule(t, code), c.refused, "on line 2")
}
