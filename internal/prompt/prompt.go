// Package prompt tells what is new in a model call's messages since the call before.
//
// It takes each message as its JSON, and decodes only those that differ, since a prompt
// may have megabytes of which a few lines are new.
package prompt

import (
	"slices"

	"github.com/tidwall/gjson"
)

// A Status says how a message stands to the call before.
type Status uint8

// A message is Changed if it takes the place of another: standing instructions, or the result of the same call.
const (
	Kept Status = iota
	New
	Changed
)

// A Fate is that of one message. Unless it is New, Was is its place in the call before.
type Fate struct {
	Status Status
	Was    int
}

// A Comparison is a prompt held against the one before.
type Comparison struct {
	// Fates has one for each message.
	Fates []Fate
	// LeftOut has the places of the earlier call's messages that were not sent again.
	LeftOut []int
}

// Count returns how many messages have a status.
func (c Comparison) Count(status Status) (n int) {
	for _, fate := range c.Fates {
		if fate.Status == status {
			n++
		}
	}
	return n
}

// Compare compares two prompts. For a session's first call, before is empty.
func Compare(before, now []string) Comparison {
	m := matcher{before: before, now: now, taken: make([]bool, len(before)), fates: make([]Fate, len(now))}
	for i := range m.fates {
		m.fates[i].Status = New
	}
	for i := 0; i < min(len(before), len(now)) && before[i] == now[i]; i++ { // as most prompts begin
		m.take(i, Kept, []int{i}, i)
	}
	m.pair(Kept, func(message string) string { return message })
	m.pair(Kept, whatItSays)
	m.releaseRepeats()
	m.pair(Changed, itsPlace)

	c := Comparison{Fates: m.fates}
	for i, taken := range m.taken {
		if !taken {
			c.LeftOut = append(c.LeftOut, i)
		}
	}
	return c
}

// whatItSays leaves out what a server has attached to a message, which may come and go.
func whatItSays(message string) string {
	fields := gjson.GetMany(message, "role", "for", "calls.#.[id,name,content,arguments]", "content")
	return fields[0].Str + "\x00" + fields[1].Str + "\x00" + fields[2].Raw + "\x00" + fields[3].Raw
}

// itsPlace is empty for a message that no other can replace.
func itsPlace(message string) string {
	switch gjson.Get(message, "role").Str {
	case "system", "developer":
		return "instructions"
	case "tool":
		return gjson.Get(message, "for").Raw
	default:
		return ""
	}
}

type matcher struct {
	before, now []string
	taken       []bool
	fates       []Fate
	pairs       int
}

// pair gives a status to each new message that shares a key with one that is not taken. Of
// several, it takes the first that keeps the order.
func (m *matcher) pair(status Status, keyOf func(message string) string) {
	free := make(map[string][]int, len(m.before)-m.pairs)
	for i, message := range m.before {
		if !m.taken[i] {
			key := keyOf(message)
			free[key] = append(free[key], i)
		}
	}
	delete(free, "")
	latest := -1
	for i, message := range m.now {
		if m.fates[i].Status == New && len(free) > 0 {
			key := keyOf(message)
			free[key] = m.take(i, status, free[key], latest)
		}
		if m.fates[i].Status != New {
			latest = m.fates[i].Was
		}
	}
}

// take pairs a message with one of some places, and returns those that a later one may still have.
func (m *matcher) take(i int, status Status, places []int, latest int) []int {
	if len(places) == 0 {
		return nil
	}
	next, _ := slices.BinarySearch(places, latest)
	next = min(next, len(places)-1)
	m.fates[i] = Fate{status, places[next]}
	m.taken[places[next]] = true
	m.pairs++
	return places[next+1:]
}

// releaseRepeats undoes the pairs at the prompt's end that go back in the order. A second
// "yes" is new, though the first has just been left out.
func (m *matcher) releaseRepeats() {
	latest, end := -1, 0
	for i, fate := range m.fates {
		if fate.Status != New && fate.Was > latest {
			latest = fate.Was
			end = i + 1
		}
	}
	for i := end; i < len(m.fates); i++ {
		if m.fates[i].Status != New {
			m.taken[m.fates[i].Was] = false
			m.pairs--
			m.fates[i] = Fate{Status: New}
		}
	}
}
