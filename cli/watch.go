package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/tui"
)

// The statuses that a shell gives for a command that it cannot run, and cannot find.
const (
	exitNotRunnable = 126
	exitNotFound    = 127
)

// An exitStatus ends this process as a watched program has ended. There is nothing more to say.
type exitStatus int

func (s exitStatus) Error() string { return "the program exited with status " + strconv.Itoa(int(s)) }

func (t *tool) watch() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "watch [flags] -- COMMAND…",
		Short: "Run any agent, unchanged, and show its model calls as they happen",
		Long: "Run any agent, unchanged, and show its model calls as they happen.\n\n" +
			"The program gets OPENAI_BASE_URL, OPENAI_API_BASE and ANTHROPIC_BASE_URL pointing at a proxy on\n" +
			"loopback, which forwards to where they pointed before, or else to the provider.\n" +
			"Escape closes its calls and sends it SIGINT. Its exit status is this command's.",
		Example: "  brainflame watch -- python agent.py\n  brainflame watch --headless -- npm test\n" +
			"  brainflame watch --base-url http://localhost:11434/v1 -- node agent.js",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("watch needs a command, as in: brainflame watch -- python agent.py")
			}
			return nil
		},
		RunE: func(c *cobra.Command, args []string) error {
			return t.serveProgram(c.Context(), args, &f, func() (*launch.Running, error) { return f.PrepareWatch(args) })
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false) // so the program's flags are its own, even without the --
	flags.BoolVar(&f.headless, "headless", false, "show no UI, as when stdout is no terminal: the program keeps its own stdin, stdout and terminal")
	flags.StringVar(&f.Options.BaseURL, "base-url", "", "forward OpenAI's protocols to `URL` (default $OPENAI_BASE_URL or $OPENAI_API_BASE, or the provider)")
	flags.DurationVar(&f.Options.InterruptAfter, "interrupt-after", 0, "interrupt the program when a wake has run for `DURATION`")
	flags.StringVar(&f.OTLP, "otlp", "", "send spans to the OTLP/HTTP backend at `URL`")
	return command
}

// checkRunnable comes before the session is made, so that a mistake leaves none.
func checkRunnable(name string) error {
	_, err := exec.LookPath(name)
	stat, statErr := os.Stat(name)
	status, why := exitNotFound, "there is no such file"
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrDot), errors.Is(err, exec.ErrNotFound) && statErr == nil && !stat.IsDir():
		why = "it is not in PATH. Write ./" + name + ", or put its interpreter before it"
	case errors.Is(err, exec.ErrNotFound) && strings.Contains(name, " "):
		why = "there is no such command. Give its arguments without quotes around them all, or use sh -c"
	case errors.Is(err, exec.ErrNotFound):
		why = "there is no such command in PATH"
	case errors.Is(err, fs.ErrNotExist):
	case statErr == nil && stat.IsDir():
		status, why = exitNotRunnable, "it is a folder"
	default:
		status, why = exitNotRunnable, "it is not executable. Put its interpreter before it"
	}
	say("brainflame: cannot run %s: %s", strconv.Quote(name), why)
	return exitStatus(status)
}

// serveProgram runs the program that prepare gives, under the UI or headless, and ends its session.
func (t *tool) serveProgram(ctx context.Context, command []string, f *runFlags, prepare func() (*launch.Running, error)) error {
	if f.Options.InterruptAfter < 0 {
		return usagef("--interrupt-after cannot be negative")
	}
	if err := checkRunnable(command[0]); err != nil {
		return err
	}
	f.Dir = t.dataDir()
	isAttended := !f.headless && isTerminal(os.Stdout)
	inside.Edit(&f.Options).Attended = isAttended
	var config tui.Config
	if isAttended {
		prices, err := t.prices()
		if err != nil {
			return err
		}
		config = withPrices(config, prices)
		f.Brains = t.brains
	}
	running, err := prepare()
	if err != nil {
		return err
	}
	if isAttended {
		config.Running = running
		err = showProgram(ctx, &f.Launcher, config, running)
	} else {
		err = runProgram(ctx, running)
	}
	if err == nil && running.Program.Status() != 0 {
		err = exitStatus(running.Program.Status())
	}
	// The record's troubles are said, but the status is the program's.
	if trouble := closeAll(&f.Launcher, nil); trouble != nil {
		say("brainflame: %v", trouble)
	}
	return err
}

func showProgram(ctx context.Context, launcher *launch.Launcher, config tui.Config, running *launch.Running) error {
	if err := showUI(ctx, launcher, config); err != nil {
		return err
	}
	err := running.Unload()
	say("session %s", running.Log.ID())
	return err
}

// runProgram says only the session's id and the warnings, since stderr is the program's too.
func runProgram(ctx context.Context, running *launch.Running) error {
	reader, err := running.Log.Reader()
	if err != nil {
		return err
	}
	defer reader.Close() //nolint:errcheck // read only
	following, unfollow := context.WithCancel(context.Background())
	defer unfollow()
	highlights := running.Log.FollowHighlights(following)
	say("session %s", running.Log.ID())
	warned := make(chan struct{})
	go func() {
		defer close(warned)
		for e := range highlights { //nolint:errcheck // the log's troubles are said below
			switch {
			case payload.IsDifference(e):
				say("%s", e.Text())
			case e.Type == event.LogWarning:
				say("brainflame: %s", plain.Line(e.Text()))
			}
		}
	}()
	go watchLog(following, reader)

	running.Start()
	select {
	case <-running.Done():
	case <-ctx.Done():
		asked, _ := errors.AsType[signalled](context.Cause(ctx))
		signal, _ := asked.Signal.(syscall.Signal)
		running.Program.Forward(signal)
		<-running.Done()
	}
	unfollow()
	awaitOutput(warned)
	err = running.Unload()
	_, differs := errors.AsType[*rerun.Difference](err)
	if differs {
		return errReported
	}
	return err
}
