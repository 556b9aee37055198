package js

import (
	"math"
	"os"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // for a system that has no zones of its own
)

// Times are milliseconds since 1970, as in a Date. A wall time is what the local clock
// shows, counted as if that were UTC.
const (
	msPerDay = 24 * 60 * 60 * 1000
	lastTime = 100_000_000 * msPerDay
)

func localOffset(instant float64) float64 {
	_, seconds := time.UnixMilli(int64(instant)).Zone()
	return float64(seconds) * 1000
}

func toWall(instant float64) float64 {
	return instant + localOffset(instant)
}

// fromWall reads a time that the clock skips or repeats by the offset from before the
// change. time.Date, which goja uses, promises neither offset.
func fromWall(wall float64) float64 {
	if math.IsNaN(wall) {
		return wall
	}
	before, after := localOffset(wall-msPerDay), localOffset(wall+msPerDay)
	if localOffset(wall-before) != before && localOffset(wall-after) == after {
		return wall - after
	}
	return wall - before
}

// localZone returns the IANA name of the local zone, or "" if that is not known.
func localZone() string {
	name := time.Local.String()
	if name == "Local" {
		name, _ = os.Readlink("/etc/localtime") // a copy has no name
	}
	_, inFolder, found := strings.Cut(name, "zoneinfo/")
	if found {
		name = inFolder
	}
	if name == "Etc/UTC" {
		return "UTC"
	}
	return name
}

// A zoneRule gives a zone's abbreviation, and its offset in seconds, at a time.
type zoneRule = func(instant int64) (string, int)

var letters = regexp.MustCompile(`[A-Za-z]+`)

// zone returns the rule of a named zone, or of the local one for "". It returns nil for an unknown name.
func zone(name string) any {
	if name == "" {
		return ruleOf(time.Local)
	}
	if strings.EqualFold(name, "Local") {
		return nil
	}
	capitalised := letters.ReplaceAllStringFunc(name, func(word string) string {
		return strings.ToUpper(word[:1]) + strings.ToLower(word[1:])
	})
	for _, spelling := range []string{name, capitalised, strings.ToUpper(name)} {
		location, err := time.LoadLocation(spelling)
		if err == nil {
			return ruleOf(location)
		}
	}
	return nil
}

func ruleOf(location *time.Location) zoneRule {
	return func(instant int64) (string, int) { return time.UnixMilli(instant).In(location).Zone() }
}
