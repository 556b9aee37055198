package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/sessionlog"
	"github.com/brainflame/brainflame/tui"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (t *tool) home(ctx context.Context) error {
	if !isTerminal(os.Stdout) {
		return usagef("the home screen needs a terminal; without one, use `run` or `sessions`")
	}
	prices, err := t.prices()
	if err != nil {
		return err
	}
	launcher := attendedLauncher()
	if err := t.equip(launcher); err != nil {
		return err
	}
	return closeAll(launcher, showUI(ctx, launcher, withPrices(tui.Config{}, prices)))
}

func withPrices(config tui.Config, prices usage.Prices) tui.Config {
	inside.Edit(&config).Prices = &prices
	return config
}

// attendedLauncher is for the brains that a user starts from a screen.
func attendedLauncher() *launch.Launcher {
	launcher := &launch.Launcher{Reload: true}
	inside.Edit(&launcher.Options).Attended = true
	return launcher
}

func (t *tool) open() *cobra.Command {
	var at int64
	command := &cobra.Command{
		Use: "open SESSION", Short: "Show a session, past or live, or a file of events or OTLP JSON",
		Args: takes, ValidArgsFunction: t.completeSession,
		RunE: func(c *cobra.Command, args []string) error {
			prices, err := t.prices()
			if err != nil {
				return err
			}
			path, err := sessionlog.Find(t.dataDir(), args[0])
			isLog := isImportable(path)
			if err == nil && !isLog {
				_, err = sessionlog.Stat(path)
			}
			if err == nil && !isTerminal(os.Stdout) {
				instead := "`show` or `events`"
				if isLog {
					instead = "`import`, and then " + instead
				}
				err = usagef("open needs a terminal; without one, use %s", instead)
			}
			if err == nil && isLog {
				path, err = t.importFile(c.Context(), path)
			}
			if err != nil {
				return err
			}
			config := withPrices(tui.Config{Session: path}, prices)
			if c.Flags().Changed("at") {
				inside.Edit(&config).At = &at
				if err := checkEvent(path, at); err != nil {
					return err
				}
			}
			launcher := attendedLauncher()
			launcher.BadSetting = t.equip(launcher) // which matters only to a fork
			return closeAll(launcher, showUI(c.Context(), launcher, config))
		},
	}
	command.Flags().Int64Var(&at, "at", 0, "open on the event with this `seq`, as search and events print it")
	return command
}

func checkEvent(path string, seq int64) error {
	log, err := sessionlog.Open(path)
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // read only
	found, _, err := log.Search("", seq, true, 1)
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		return fmt.Errorf("--at: the session has no event %d", seq)
	case found[0].Seq != seq:
		return fmt.Errorf("--at: the session has no event %d; the nearest before it is %d", seq, found[0].Seq)
	default:
		return nil
	}
}

// showUI gives the UI the terminal to itself. Until it ends, whatever else this process
// prints becomes a log event.
func showUI(ctx context.Context, launcher *launch.Launcher, config tui.Config) (err error) {
	config.Launcher = launcher
	if config.Input = os.Stdin; !isTerminal(os.Stdin) {
		if config.Input, err = os.Open("/dev/tty"); err != nil {
			return errors.New("the UI needs a terminal to read keys from; without one, use `run --headless`")
		}
	}
	for _, stream := range []*os.File{os.Stderr, os.Stdout} {
		var restore func()
		if config.Output, restore, err = divert(stream, func(line string) { launcher.Log(line, stream == os.Stderr) }); err != nil {
			return err
		}
		defer restore()
	}
	ended := make(chan error, 1)
	go func() { ended <- tui.Run(ctx, config) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	// The UI may be waiting for the terminal, or for an editor. The brains do not wait with it.
	launcher.Unload()
	for {
		select {
		case err := <-ended:
			return err
		case <-time.After(printGrace):
		}
		if !takesOutput(config.Output) {
			return nil // the UI's guard restores the terminal when that reads again
		}
	}
}

// divert sends what is written to a stream's descriptor, by Go or by C, to a function,
// line by line. It returns a file that leads where the stream did.
func divert(stream *os.File, to func(line string)) (original *os.File, restore func(), err error) {
	fd := int(stream.Fd())
	kept, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	reader, writer, err := os.Pipe()
	if err == nil {
		err = errors.Join(unix.Dup2(int(writer.Fd()), fd), writer.Close())
	}
	if err != nil {
		return nil, nil, err
	}
	go func() {
		defer reader.Close() //nolint:errcheck // read only
		for lines := bufio.NewReaderSize(reader, 64<<10); ; {
			line, _, err := lines.ReadLine()
			if err != nil {
				return
			}
			to(string(line))
		}
	}()
	original = os.NewFile(uintptr(kept), stream.Name())
	return original, func() { _ = unix.Dup2(int(original.Fd()), fd) }, nil
}
