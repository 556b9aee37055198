package tui

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/sessionlog"
)

const (
	relistEvery = time.Second
	// totalsSlice is how long totals are read for before they are shown.
	totalsSlice = 100 * time.Millisecond
)

// A listing is what the home screen shows.
type listing struct {
	offers    []steer.Offer
	hasOffers bool
	folder
}

// A folder is the data folder at one moment. Tasks share it, so its slices never change.
type folder struct {
	listed     bool
	changed    time.Time
	sessions   []listedSession
	unreadable []error
	err        error
}

// A listedSession's totals are its usage and its failures. They take longer to read than the rest, and so come later.
type listedSession struct {
	sessionlog.Info
	usage.Totals
	// hasTotals is false until they have been read, and again once the session has grown.
	hasTotals bool
}

func lacksTotals(s listedSession) bool { return !s.hasTotals }

// nowIs keeps the totals that were read before, to be shown until there are newer ones.
func (s listedSession) nowIs(info sessionlog.Info) listedSession {
	s.hasTotals = s.hasTotals && s.Events == info.Events
	s.Info = info
	return s
}

func (f folder) isWhole() bool { return f.listed && !slices.ContainsFunc(f.sessions, lacksTotals) }

func changeTime(dir string) time.Time {
	stat, err := os.Stat(filepath.Join(dir, "sessions"))
	if err != nil {
		return time.Time{}
	}
	return stat.ModTime()
}

func (f folder) relisted(dir string) folder {
	before := make(map[string]listedSession, len(f.sessions))
	for _, s := range f.sessions {
		before[s.Path] = s
	}
	now := folder{listed: true, changed: changeTime(dir)}
	var infos []sessionlog.Info
	infos, now.unreadable, now.err = sessionlog.List(dir)
	for _, info := range infos {
		now.sessions = append(now.sessions, before[info.Path].nowIs(info))
	}
	return now
}

// again reads only the live sessions, unless files have come or gone, so that an idle screen
// costs next to nothing.
func (f folder) again(dir string) folder {
	if !changeTime(dir).Equal(f.changed) {
		return f.relisted(dir)
	}
	f.sessions = slices.Clone(f.sessions)
	for i, before := range f.sessions {
		if before.Status != sessionlog.Live {
			continue
		}
		now, err := sessionlog.Stat(before.Path)
		if err == nil {
			f.sessions[i] = before.nowIs(now)
		}
	}
	return f
}

// withMoreTotals reads a slice of those that are lacking, from the top of the list.
func (f folder) withMoreTotals(prices usage.Prices) folder {
	began := time.Now()
	f.sessions = slices.Clone(f.sessions)
	for i, s := range f.sessions {
		if s.hasTotals {
			continue
		}
		priced, err := folders.StatPriced(s.Path, prices)
		if err != nil {
			priced.Info = s.Info
			priced.Totals = usage.Totals{UsageErr: err}
		}
		f.sessions[i] = listedSession{Info: priced.Info, Totals: priced.Totals, hasTotals: true}
		if time.Since(began) > totalsSlice {
			break
		}
	}
	return f
}
