package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/sessionlog"
	"github.com/brainflame/brainflame/tui"
)

func (t *tool) run() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run BRAIN",
		Short: "Run a built-in brain, or a TypeScript one by its path",
		Example: "  brainflame run planner\n  brainflame run ./my-brain -m hello --headless\n" +
			"  brainflame run zero --model qwen3 --base-url http://localhost:11434/v1",
		Args: func(c *cobra.Command, args []string) error {
			if len(args) == 0 && f.resume != "" {
				return nil // the session knows its brain
			}
			return takes(c, args)
		},
		ValidArgsFunction: t.completeBrain,
		RunE:              func(c *cobra.Command, args []string) error { return t.runBrain(c.Context(), cmp.Or(args...), &f) },
	}
	f.addTo(command)
	command.Flags().StringVar(&f.resume, "resume", "", "carry on in the log of `SESSION`")
	_ = command.RegisterFlagCompletionFunc("resume", t.completeSession) // the flag is there
	return command
}

func (t *tool) completeBrain(*cobra.Command, []string, string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, offer := range (&launch.Launcher{Brains: t.brains}).Offers() {
		choices = append(choices, plain.Line(offer.Ref)+"\t"+plain.Line(offer.Description))
	}
	return choices, cobra.ShellCompDirectiveDefault
}

func (t *tool) runBrain(ctx context.Context, ref string, f *runFlags) (err error) {
	if err := t.accept(f); err != nil {
		return err
	}
	if f.resume != "" {
		if f.resume, err = sessionlog.Find(f.Dir, f.resume); err != nil {
			return err
		}
		if err := rebuildBeforeResume(ctx, f.resume); err != nil {
			return err
		}
	}
	f.readsStdin = len(f.messages) == 0
	return t.serve(ctx, f, func() (*launch.Running, error) { return f.Prepare(ref, f.resume) })
}

// serve runs the brain that prepare gives, under the UI or headless, and ends its session.
func (t *tool) serve(ctx context.Context, f *runFlags, prepare func() (*launch.Running, error)) (err error) {
	headless := f.headless || !isTerminal(os.Stdout)
	var prices usage.Prices
	if !headless {
		prices, err = t.prices()
		if err != nil {
			return err
		}
	}
	feed := make(chan string, len(f.messages)+1)
	for _, message := range f.messages {
		feed <- message
	}
	f.Options.Feed, f.Options.Unattended, f.Reload = feed, headless, !headless
	inside.Edit(&f.Options).Attended = !headless
	if headless {
		f.Warn = warn
	}
	running, err := prepare()
	if err != nil {
		return err
	}
	for _, what := range f.breakpoints {
		running.Log.Journal().Audience().SetBreakpoint(what, true)
	}
	if f.limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.limit)
		defer cancel()
		defer context.AfterFunc(ctx, beginStopping)()
	}
	unread := make(chan error, 1)
	if headless && f.readsStdin {
		go feedLines(feed, unread)
	} else {
		close(feed)
	}

	if headless {
		err = runHeadless(ctx, running)
	} else if err = showUI(ctx, &f.Launcher, withPrices(tui.Config{Running: running}, prices)); err == nil {
		err = running.Unload()
		say("session %s", running.Log.ID())
	}
	select {
	case failure := <-unread:
		err = errors.Join(failure, err)
	default:
	}
	return closeAll(&f.Launcher, err)
}

// closeAll ends the sessions. A log that failed counts for more than err; a backend that was away does not fail the run.
func closeAll(l *launch.Launcher, err error) error {
	unsent, closing := l.Close()
	if unsent != nil {
		say("brainflame: %v", unsent)
	}
	if closing != nil && (err == nil || errors.Is(err, errReported)) {
		return closing
	}
	return errors.Join(err, closing)
}
