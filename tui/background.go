package tui

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A background is what is known of the terminal's. As a message, it is the terminal's answer.
type background uint8

const (
	eitherBackground background = iota
	darkBackground
	lightBackground
	backgrounds
)

// backgroundNamed reads $COLORFGBG, which ends with the number of one of the 16 colours.
func backgroundNamed(setting string) background {
	number, err := strconv.Atoi(setting[strings.LastIndexByte(setting, ';')+1:])
	switch {
	case err != nil:
		return eitherBackground
	case number == 7 || number > 8:
		return lightBackground
	default:
		return darkBackground
	}
}

// backgroundQuestion does not end with a bell, which a terminal that does not know it may ring.
const backgroundQuestion = "\x1b]11;?\x1b\\"

// askForBackground waits for no answer, since some terminals give none. One comes among the keys.
func askForBackground(out outside) result {
	_, _ = out.terminal.out.WriteString(backgroundQuestion) // the next frame meets the same error
	return nil
}

var backgroundAnswer = regexp.MustCompile(`\x1b\]11;([^\a\x1b]*)(?:\a|\x1b\\)`)

// cutBackground takes the terminal's answer out of some input, in place, and returns how much is left.
func cutBackground(input []byte) (left int, behind background) {
	at := backgroundAnswer.FindSubmatchIndex(input)
	if at == nil {
		return len(input), eitherBackground
	}
	answer := ansi.XParseColor(string(input[at[2]:at[3]]))
	left = at[0] + copy(input[at[0]:], input[at[1]:])
	if answer == nil {
		return left, eitherBackground
	}
	r, g, b, _ := answer.RGBA()
	if 299*r+587*g+114*b > 1000*0x8000 { // its luma is over a half
		return left, lightBackground
	}
	return left, darkBackground
}
