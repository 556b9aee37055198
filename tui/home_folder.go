package tui

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/sessionlog"
)

const relistEvery = time.Second

// A listing is what the home screen shows.
type listing struct {
	offers    []steer.Offer
	hasOffers bool
	folder
}

// A folder is the data folder at one moment.
type folder struct {
	listed     bool
	changed    time.Time
	sessions   []sessionlog.Info
	unreadable []error
	err        error
}

func changeTime(dir string) time.Time {
	stat, err := os.Stat(filepath.Join(dir, "sessions"))
	if err != nil {
		return time.Time{}
	}
	return stat.ModTime()
}

func listFolder(dir string) folder {
	f := folder{listed: true, changed: changeTime(dir)}
	f.sessions, f.unreadable, f.err = sessionlog.List(dir)
	return f
}

// again reads only the live sessions, unless files have come or gone, so that an idle screen
// costs next to nothing.
func (f folder) again(dir string) folder {
	if !changeTime(dir).Equal(f.changed) {
		return listFolder(dir)
	}
	f.sessions = slices.Clone(f.sessions)
	for i, before := range f.sessions {
		if before.Status != sessionlog.Live {
			continue
		}
		now, err := sessionlog.Stat(before.Path)
		if err == nil {
			f.sessions[i] = now
		}
	}
	return f
}
