package sessionlog

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/adrg/xdg"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// DefaultDir is the data folder: $BRAINFLAME_DATA, or else the platform's.
func DefaultDir() string {
	return cmp.Or(os.Getenv("BRAINFLAME_DATA"), filepath.Join(xdg.DataHome, "brainflame"))
}

func sessionsDir(dir string) string { return filepath.Join(dir, "sessions") }

func idOf(path string) string { return strings.TrimSuffix(filepath.Base(path), ".db") }

// A Status says whether a session is being written, and if not, how that ended.
type Status string

// The statuses.
const (
	Live     Status = "live"
	Closed   Status = "closed"
	Died     Status = "died"
	Imported Status = "imported"
)

// Info describes a session.
type Info struct {
	ID, Brain, Path string
	Status          Status
	// Trouble says why events are not reaching the file. It is empty when all is well.
	Trouble string
	// Loss says what the session has lost for good to damage. It is empty when that is nothing.
	// Only a reader that has made a trace knows whether totals are among it.
	Loss string
	// Started is, for a fork, when that was made. The events that it has inherited are older.
	Started time.Time
	// Length is the time from the start to the latest event.
	Length time.Duration
	// Bytes is the size on disk, without the spool.
	Bytes int64
	// Events counts all that were recorded, even if the gate has removed some since.
	Events int64
	// Wakes have started; the others count how they ended.
	Wakes, Complete, Failed, Interrupted int64
	// FirstMessage is the beginning of the first stimulus.
	FirstMessage string
	// Label is what [SetLabel] has given it, if anything.
	Label string

	infoPart
	opened int64
	// zeroMs is the Unix time at which the session's clock read 0.
	zeroMs int64
}

func (s *state) info(path string, live bool, trouble string) Info {
	info := Info{
		ID: idOf(path), Brain: s.brain, Path: path, Status: s.status, Trouble: trouble, Loss: s.loss,
		Started: time.UnixMilli(s.startedMs), Length: time.Duration(s.lastNs), Events: s.events,
		Wakes: s.wakes, Complete: s.complete, Failed: s.failed, Interrupted: s.interrupted,
		FirstMessage: s.firstMessage, Label: s.label, opened: s.openedNs, zeroMs: s.startedMs,
	}
	s.origin.addTo(&info)
	if live {
		info.Status = Live
	} else if s.status == Live {
		info.Status = Died // a copy of a live session, or one that could not be recovered
	}
	for _, file := range []string{path, path + walSuffix} {
		if stat, err := os.Stat(file); err == nil {
			info.Bytes += stat.Size()
		}
	}
	return info
}

// health is probe for readers, who can go on with what is committed when recovery fails.
func health(path string) (live bool, trouble string) {
	live, trouble, err := probe(path)
	if err != nil {
		trouble = "its latest events are still in its spool: " + describeTrouble(err).Error()
	}
	return live, trouble
}

// Stat describes the session file at path, and recovers it first if its process died.
func Stat(path string) (Info, error) { return statWith(path, nil) }

// statWith is Stat with the readMore of [inspectWith], which it calls again after a recovery.
func statWith(path string, readMore func(*conn)) (Info, error) {
	// The files beside a session are found by its real name.
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return Info{}, err
	}
	stored, err := inspectWith(path, readMore)
	if err != nil {
		return Info{}, err
	}
	live, trouble := health(path)
	if !live && stored.status == Live {
		stored, err = inspectWith(path, readMore)
	}
	return stored.info(path, live, trouble), err
}

// sessionFiles lists the sessions in a data folder, and sweeps up what kills have left there.
func sessionFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(sessionsDir(dir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the data folder %s: %w", dir, withoutPath(err))
	}
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(sessionsDir(dir), entry.Name())
		if strings.HasSuffix(path, ".db") {
			paths = append(paths, path)
		} else {
			sweep(path)
		}
	}
	return paths, nil
}

// List describes the sessions in a data folder, newest first. A file that cannot
// be read hides no other: the reason for each is in unreadable.
func List(dir string) (sessions []Info, unreadable []error, err error) {
	return list(dir, Stat)
}

// A listed is an Info, or what embeds one.
type listed interface{ info() Info }

func (i Info) info() Info { return i }

func list[T listed](dir string, stat func(path string) (T, error)) (sessions []T, unreadable []error, err error) {
	paths, err := sessionFiles(dir)
	sessions, unreadable = make([]T, len(paths)), make([]error, len(paths))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		group.Go(func() error {
			if session, err := stat(path); err == nil {
				sessions[i] = session
			} else if exists(path) {
				unreadable[i] = err
			}
			return nil
		})
	}
	_ = group.Wait()
	sessions = slices.DeleteFunc(sessions, func(session T) bool { return session.info().Path == "" })
	slices.SortFunc(sessions, func(a, b T) int { return newestFirst(a.info(), b.info()) })
	return sessions, slices.DeleteFunc(unreadable, func(err error) bool { return err == nil }), err
}

func newestFirst(a, b Info) int {
	return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(b.opened, a.opened))
}

// Find returns the path of the session that a user means: an id, a unique prefix of
// one, "last" for the one most recently created or resumed, or a path.
func Find(dir, session string) (string, error) {
	if session == "last" {
		sessions, _, err := List(dir)
		if err != nil || len(sessions) == 0 {
			return "", cmp.Or(err, fmt.Errorf("there are no sessions in %s yet", dir))
		}
		return slices.MaxFunc(sessions, func(a, b Info) int { return cmp.Compare(a.opened, b.opened) }).Path, nil
	}
	paths, err := sessionFiles(dir)
	var ids []string
	for _, path := range paths {
		if id := idOf(path); id == session {
			return path, nil
		} else if session != "" && strings.HasPrefix(id, session) {
			ids = append(ids, id)
		}
	}
	switch {
	case len(ids) == 1:
		return filepath.Join(sessionsDir(dir), ids[0]+".db"), nil
	case len(ids) > 1:
		return "", fmt.Errorf("%q could be any of %d sessions (%s): give more of the id", session, len(ids), strings.Join(ids[:min(len(ids), 4)], ", "))
	case exists(session) || strings.ContainsAny(session, "/."):
		return session, nil
	default:
		return "", cmp.Or(err, fmt.Errorf("there is no session %q in %s: `brainflame sessions` lists them", session, dir))
	}
}

// Remove deletes a session and the files beside it. It refuses a live session,
// and outside the data folder dir anything that does not read as a session.
func Remove(dir, path string) error {
	if _, err := inspect(path); err != nil && (filepath.Dir(path) != sessionsDir(dir) || !exists(path)) {
		return err
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	if spool, err := os.Open(path + spoolSuffix); err == nil {
		defer spool.Close() //nolint:errcheck // read only
		// A shared lock is enough to know that no writer is there.
		if flock(spool, unix.LOCK_SH) != nil {
			return fmt.Errorf("cannot remove %s: %w", idOf(path), ErrLive)
		}
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	for _, suffix := range sideSuffixes {
		_ = os.RemoveAll(path + suffix)
	}
	return nil
}
