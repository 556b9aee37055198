package launch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/brainflame/brainflame/cli/internal/watch"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/proxy"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// PrepareWatch makes a session for a program.
func (l *Launcher) PrepareWatch(command []string) (*Running, error) {
	options, err := l.watchOptions(command)
	if err != nil {
		return nil, err
	}
	log, err := sessionlog.Create(l.Dir, options.Name, sessionlog.Options{})
	if err != nil {
		return nil, err
	}
	return l.adoptProgram(log, options), nil
}

// PrepareWatchedRerun is [Launcher.PrepareRerun] for a program.
func (l *Launcher) PrepareWatchedRerun(ctx context.Context, path string, command []string, live bool) (*Running, error) {
	options, err := l.watchOptions(command)
	if err != nil {
		return nil, err
	}
	from, err := originAt(path)
	if err != nil {
		return nil, err
	}
	options.Live = live
	options.Record, err = rerun.ReadExchanges(from.events(ctx), wire.Named)
	if err == nil && from.isText && options.Record.IsCutShort {
		err = errors.New("it ends before the program does: it is cut short, or its session was still live or had died")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot rerun %s: %w", from.name, err)
	}
	log, err := l.beginRerun(ctx, from, options.Name, event.None)
	if err != nil {
		return nil, err
	}
	return l.adoptProgram(log, options), nil
}

func (l *Launcher) watchOptions(command []string) (watch.Options, error) {
	routes, err := proxy.Routes(l.Options.BaseURL)
	options := watch.Options{
		Name: nameOf(command), Command: command, Routes: routes,
		InterruptAfter: l.Options.InterruptAfter, Attended: inside.Of(l.Options).Attended,
	}
	return options, errors.Join(err, l.checkSettings())
}

func (l *Launcher) adoptProgram(log *sessionlog.Writer, options watch.Options) *Running {
	program := watch.New(log.Journal(), options)
	r := runningOn(log, program)
	r.Program = program
	l.keep(r, event.None)
	return r
}

var scriptName = regexp.MustCompile(`^[\pL\pN_.-]+\.(py|[cm]?[jt]s|tsx|rb|go|sh|jar|java|php|pl|exs)$`)

// nameOf prefers a script's name to its interpreter's.
func nameOf(command []string) string {
	for _, argument := range command {
		if !strings.HasPrefix(argument, "-") && !strings.Contains(argument, " ") && scriptName.MatchString(filepath.Base(argument)) {
			return filepath.Base(argument)
		}
	}
	return filepath.Base(command[0])
}
