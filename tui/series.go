package tui

import (
	"math"
	"strconv"

	"github.com/tidwall/gjson"
)

const (
	// maxSeries bounds how many of a value's numbers get a sparkline, and maxNesting how deep they are looked for.
	maxSeries  = 32
	maxNesting = 6
)

// A number is one that stands in a value, at a path such as ".pos[0]".
type number struct {
	path  string
	value float64
}

// notFinite are the numbers that JSON does not have, as they are recorded.
var notFinite = map[string]float64{"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}

// numbersIn lists those in the payload of a write.
func numbersIn(write []byte) (numbers []number) {
	var walk func(path string, value gjson.Result, depth int)
	walk = func(path string, value gjson.Result, depth int) {
		odd, isOdd := notFinite[value.Str]
		switch {
		case value.Type == gjson.Number:
			numbers = append(numbers, number{path, value.Num})
		case isOdd:
			numbers = append(numbers, number{path, odd})
		case value.Type == gjson.JSON && depth < maxNesting:
			isList := value.IsArray()
			value.ForEach(func(key, member gjson.Result) bool {
				step := "." + key.Str
				if isList {
					step = "[" + key.String() + "]"
				}
				walk(path+step, member, depth+1)
				return len(numbers) < maxSeries
			})
		}
	}
	walk("", gjson.GetBytes(write, "value"), 0)
	return numbers
}

// A series is what one number has been, newest first.
type series struct {
	path   string
	points []point
	// finite counts the points that low, high and mean are of.
	finite          int
	low, high, mean float64
}

type point struct {
	// age counts the writes since.
	age   int
	value float64
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func (s *series) add(age int, value float64) {
	s.points = append(s.points, point{age, value})
	if !isFinite(value) {
		return
	}
	if s.finite == 0 {
		s.low, s.high = value, value
	}
	s.finite++
	s.low = min(s.low, value)
	s.high = max(s.high, value)
	s.mean += value/float64(s.finite) - s.mean/float64(s.finite)
}

// draw adds a sparkline of so many writes, oldest first, and the range. A column that stands for
// several shows the one farthest from the mean, so that no spike is lost. marked is an age.
func (s *series) draw(l *line, t *theme, writes, marked int) *line {
	const rangeWidth = 26
	columns := min(max(l.room()-rangeWidth, 1), writes)
	columnOf := func(age int) int { return (writes - 1 - age) * columns / writes }
	shown := make([]*point, columns)
	for i, p := range s.points {
		x := columnOf(p.age)
		if shown[x] == nil || s.oddness(p.value) > s.oddness(shown[x].value) {
			shown[x] = &s.points[i]
		}
	}
	for x, p := range shown {
		tint, glyph := t.accent, " "
		switch {
		case p == nil:
		case isFinite(p.value):
			glyph = heights[s.level(p.value)]
		default:
			tint, glyph = t.code+t.bold, "!"
		}
		if x == columnOf(marked) {
			tint = t.bold
		}
		l.put(tint, glyph)
	}
	if s.finite > 0 {
		l.put(t.dim, "  "+shortNumber(s.low)+" to "+shortNumber(s.high))
	}
	return l
}

func (s *series) oddness(value float64) float64 {
	if !isFinite(value) {
		return math.Inf(1)
	}
	return math.Abs(value/2 - s.mean/2) // halves cannot overflow
}

// level leaves out the full block, so that lines do not run into each other.
func (s *series) level(value float64) int {
	spread := s.high/2 - s.low/2
	if spread == 0 {
		return 0
	}
	return int(math.Round((value/2 - s.low/2) / spread * float64(len(heights)-2)))
}

func shortNumber(value float64) string { return strconv.FormatFloat(value+0, 'g', 5, 64) } // -0 + 0 is 0
