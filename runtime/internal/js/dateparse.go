package js

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// This file reads dates by Node's rules. Those of goja take some texts that Node refuses,
// such as a count of milliseconds, for dates in the year 0.

// A writtenDate is what a text says. Its fields may be out of range.
type writtenDate struct {
	year, month, day int
	clock            []int // hour, minute, second and millisecond, as far as they are given
	hasOffset        bool  // else it is local time
	offset           int   // in minutes
}

// parseDate is Date.parse.
func parseDate(text string) float64 {
	date, ok := readISO(text)
	if !ok {
		date, ok = readLoosely(text)
	}
	if !ok {
		return math.NaN()
	}
	return date.instant()
}

func (d writtenDate) instant() float64 {
	var clock [4]int
	copy(clock[:], d.clock)
	validDay := d.month >= 1 && d.month <= 12 && d.day >= 1 && d.day <= 31
	validClock := clock[0] < 24 && clock[1] < 60 && clock[2] < 60 || clock == [4]int{24}
	if !validDay || !validClock || d.year > 1_000_000 {
		return math.NaN()
	}
	wall := float64(time.Date(d.year, time.Month(d.month), d.day, clock[0], clock[1], clock[2], clock[3]*1e6, time.UTC).UnixMilli())
	instant := wall - float64(d.offset)*60_000
	if !d.hasOffset {
		instant = fromWall(wall)
	}
	if math.Abs(instant) > lastTime {
		return math.NaN()
	}
	return instant
}

// number reads digits. It gives 0 for none, and stops at a size that no field can have.
func number(digits string) int {
	value, _ := strconv.ParseInt(digits, 10, 32)
	return int(value)
}

func milliseconds(fraction string) int {
	return number((fraction + "000")[:3])
}

var isoDate = regexp.MustCompile(`(?i)^(\d{4}|[+-]\d{6})(?:-(0[1-9]|1[0-2])(?:-(0[1-9]|[12]\d|3[01]))?)?` +
	`(?:T(\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(Z|([+-])([01]\d|2[0-3]):?([0-5]\d))?)?$`)

func readISO(text string) (writtenDate, bool) {
	field := isoDate.FindStringSubmatch(text)
	if field == nil || field[1] == "-000000" {
		return writtenDate{}, false
	}
	date := writtenDate{
		year: number(field[1]), month: cmp.Or(number(field[2]), 1), day: cmp.Or(number(field[3]), 1),
		clock:     []int{number(field[4]), number(field[5]), number(field[6]), milliseconds(field[7])},
		hasOffset: field[4] == "" || field[8] != "",
		offset:    number(field[10])*60 + number(field[11]),
	}
	if field[9] == "-" {
		date.offset = -date.offset
	}
	return date, true
}

var (
	// A dateToken is digits, a word, a remark in brackets, white space or any one character.
	dateToken = regexp.MustCompile(`\d+|[a-z\x{c0}-\x{1fff}]+|\([^)]*\)?|\s+|.`)
	// isoStart is the start of a text such as "2031-01-15 12:30".
	isoStart    = regexp.MustCompile(`^(\d{4})(?:-(0[1-9]|1[0-2])(?:-(0[1-9]|[12]\d|3[01]))?)?\b`)
	monthNames  = strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")
	zoneOffsets = map[string]int{"z": 0, "ut": 0, "utc": 0, "gmt": 0, "edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
)

// A looseReader reads the forms that no standard gives, such as "Jan 15, 2031 3:04 PM".
type looseReader struct {
	writtenDate
	tokens     []string // those that are left
	dayNumbers []int    // in the order of the text
	sawNumber  bool
	clockEnded bool
	half       string // "am", "pm" or ""
}

func readLoosely(text string) (writtenDate, bool) {
	r := new(looseReader)
	start := isoStart.FindStringSubmatch(text)
	if start != nil {
		for _, digits := range slices.DeleteFunc(start[1:], func(digits string) bool { return digits == "" }) {
			r.dayNumbers = append(r.dayNumbers, number(digits))
		}
		r.sawNumber = true
		text = text[len(start[0]):]
		if len(r.dayNumbers) < 3 {
			text = strings.TrimPrefix(text, "-")
		}
	}
	r.tokens = dateToken.FindAllString(strings.ToLower(text), -1)
	for len(r.tokens) > 0 {
		if !r.read(r.take()) {
			return writtenDate{}, false
		}
	}
	ok := r.settleDay() && r.settleHalf()
	return r.writtenDate, ok
}

func (r *looseReader) peek() string {
	if len(r.tokens) == 0 {
		return ""
	}
	return r.tokens[0]
}

func (r *looseReader) take() string {
	token := r.peek()
	r.tokens = r.tokens[min(1, len(r.tokens)):]
	return token
}

func (r *looseReader) skip(token string) bool {
	found := r.peek() == token
	if found {
		r.take()
	}
	return found
}

func isDigits(token string) bool { return token != "" && token[0] >= '0' && token[0] <= '9' }

func (r *looseReader) read(token string) bool {
	isSign := token == "+" || token == "-"
	inUTC := r.hasOffset && r.offset == 0
	switch {
	case isDigits(token):
		r.sawNumber = true
		return r.readNumber(number(token))
	case strings.IndexFunc(token, unicode.IsLetter) == 0:
		return r.readWord(token)
	case isSign && (inUTC || len(r.clock) > 0):
		return r.readOffset(token)
	case isSign || token == ")":
		return !r.sawNumber
	}
	return true
}

func (r *looseReader) readNumber(value int) bool {
	if r.skip(":") {
		r.clock = append(r.clock, value)
		return !r.clockEnded && len(r.clock) <= 4
	}
	endsClock := len(r.clock) > 0 && !r.clockEnded && value < 60
	hasDot := r.skip(".")
	if !endsClock {
		r.dayNumbers = append(r.dayNumbers, value)
		r.skip("-")
		return len(r.dayNumbers) <= 3
	}
	r.clock = append(r.clock, value)
	r.clockEnded = true
	if hasDot {
		fraction := r.take()
		r.clock = append(r.clock, milliseconds(fraction))
		return isDigits(fraction)
	}
	return slices.Contains([]string{"", "z", "+", "-"}, strings.TrimSpace(r.peek()))
}

func (r *looseReader) readWord(word string) bool {
	month := slices.Index(monthNames, word[:min(3, len(word))])
	hours, isZone := zoneOffsets[word]
	switch {
	case (word == "am" || word == "pm") && len(r.clock) > 0:
		r.half = word
	case month >= 0:
		r.month = month + 1
		r.skip("-")
	case isZone && r.sawNumber:
		r.hasOffset, r.offset = true, hours*60
	default:
		// Other words, such as a weekday, may only come first.
		return !r.sawNumber && !isDigits(r.peek())
	}
	return true
}

// readOffset reads what follows the sign in +5, +05, +530, +0530 or +05:30.
func (r *looseReader) readOffset(sign string) bool {
	if !isDigits(r.peek()) || len(r.peek()) > 4 {
		return false
	}
	digits := r.take()
	hours, minutes := number(digits), 0
	if r.skip(":") {
		minutes = number(r.take())
	} else if len(digits) > 2 {
		hours, minutes = hours/100, hours%100
	}
	r.sawNumber, r.hasOffset, r.offset = true, true, hours*60+minutes
	if sign == "-" {
		r.offset = -r.offset
	}
	return r.peek() != ":"
}

// settleDay takes the first number for the year only if it cannot be a day. What is missing is 1.
func (r *looseReader) settleDay() bool {
	if len(r.dayNumbers) == 0 {
		return false
	}
	numbers := append(r.dayNumbers, 1, 1)
	yearFirst := numbers[0] < 1 || numbers[0] > 31
	switch {
	case r.month == 0 && yearFirst:
		r.year, r.month, r.day = numbers[0], numbers[1], numbers[2]
	case r.month == 0:
		r.month, r.day, r.year = numbers[0], numbers[1], numbers[2]
	case yearFirst:
		r.year, r.day = numbers[0], numbers[1]
	default:
		r.day, r.year = numbers[0], numbers[1]
	}
	if r.year < 50 {
		r.year += 2000
	} else if r.year < 100 {
		r.year += 1900
	}
	return true
}

func (r *looseReader) settleHalf() bool {
	if r.half == "" {
		return true
	}
	hour := r.clock[0]
	r.clock[0] = hour % 12
	if r.half == "pm" {
		r.clock[0] += 12
	}
	return hour <= 12
}
