package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/rerun"
	"github.com/brainflame/brainflame/sessionlog"
)

func (t *tool) rerun() *cobra.Command {
	var f runFlags
	var live bool
	command := &cobra.Command{
		Use:   "rerun SESSION [BRAIN | -- COMMAND…]",
		Short: "Run a session again from its record, and stop at the first difference",
		Long: "Run a session again from its record, and stop at the first difference.\n\n" +
			"The brain's current code gets the recorded messages, and each request that equals a recorded one\n" +
			"gets its result. No server, key, tool or person is needed, and nothing else is written.\n" +
			"It exits with 1 at a request or an output that differs, is missing or is extra.\n\n" +
			"SESSION may be a file that `events` wrote. Then BRAIN must be named.\n\n" +
			"For a session of `watch`, give the command after --. Its model calls are answered from the record,\n" +
			"but its own tools run for real.",
		Example: "  brainflame rerun last\n  brainflame events last > case.jsonl\n  brainflame rerun case.jsonl ./my-brain --headless\n" +
			"  brainflame rerun last -- python agent.py",
		Args: func(c *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return errors.New("rerun needs SESSION")
			case c.ArgsLenAtDash() == 1 && len(args) == 1:
				return errors.New("rerun needs a command after --")
			case c.ArgsLenAtDash() == 1:
			case len(args) > 2:
				return fmt.Errorf("rerun has no use for %q: it takes one brain, or a command after --", args[2])
			}
			return nil
		},
		ValidArgsFunction: func(c *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if slices.Contains(os.Args, "--") { // ArgsLenAtDash cannot tell: cobra adds a dash while it completes
				return nil, cobra.ShellCompDirectiveDefault
			}
			if len(args) > 0 {
				return t.completeBrain(c, args, typed)
			}
			return t.completeSession(c, args, typed)
		},
		RunE: func(c *cobra.Command, args []string) error {
			if c.ArgsLenAtDash() == 1 {
				return t.rerunProgram(c, args[0], args[1:], live, &f)
			}
			return t.rerunSession(c.Context(), args[0], cmp.Or(args[1:]...), live, &f)
		},
	}
	command.Flags().BoolVar(&live, "live", false, "go on for real from the first difference, with the server, the tools and the store")
	f.addTo(command)
	command.Flags().Lookup("message").Usage = "with --live, send `TEXT` after the recorded messages; may be repeated"
	command.Flags().Lookup("headless").Usage = "show no UI, as when stdout is no terminal"
	command.Flags().Lookup("model").Usage = "call the model `NAME` (default: the recorded one)"
	return command
}

func (t *tool) rerunSession(ctx context.Context, session, ref string, live bool, f *runFlags) error {
	if len(f.messages) > 0 && !live {
		return usagef("-m needs --live: a rerun has only the recorded messages")
	}
	model := f.Options.Model
	if err := t.accept(f); err != nil {
		return err
	}
	f.Options.Model = model // a test must not turn on the environment's
	path, err := sessionlog.Find(f.Dir, session)
	if err != nil {
		return err
	}
	var running *launch.Running
	err = t.serve(ctx, f, func() (_ *launch.Running, err error) {
		running, err = f.PrepareRerun(ctx, path, ref, live)
		return running, err
	})
	if errors.Is(err, launch.ErrNoBrain) || errors.Is(err, rerun.ErrWatched) {
		return usageError{err}
	}
	sayFinding(running, err)
	return err
}

// sayFinding takes a rerun, or nil if it was refused, and what has come of it.
func sayFinding(running *launch.Running, err error) {
	if running == nil {
		return
	}
	finding := running.State().Rerun
	switch {
	case finding == nil:
	case finding.Differs && errors.Is(err, errReported):
		say("`brainflame open %s --at %d` shows the difference", running.Log.ID(), finding.At)
	case !finding.Differs && (err == nil || errors.Is(err, errReported)):
		say("%s", finding.Summary)
	}
}

// programFlags are those of rerun's that mean something to a watched program.
var programFlags = []string{"live", "headless", "base-url", "interrupt-after", "otlp", "data", "prices"}

func (t *tool) rerunProgram(c *cobra.Command, session string, command []string, live bool, f *runFlags) (err error) {
	c.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(programFlags, flag.Name) {
			err = usagef("--%s is for a brain, and means nothing to a command", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	path, err := sessionlog.Find(t.dataDir(), session)
	if err != nil {
		return err
	}
	var running *launch.Running
	err = t.serveProgram(c.Context(), command, f, func() (_ *launch.Running, err error) {
		running, err = f.PrepareWatchedRerun(c.Context(), path, command, live)
		return running, err
	})
	sayFinding(running, err)
	return err
}
