package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/sessionlog"
)

func (t *tool) fork() *cobra.Command {
	var f runFlags
	var wake int
	command := &cobra.Command{
		Use:   "fork SESSION",
		Short: "Try a wake again in a new session, with the history before it",
		Long: "Try a wake again in a new session, with the history before it.\n\n" +
			"It loads the brain's current code, and sends that wake's messages again, or those of -m.\n" +
			"It does not read stdin. The old session is untouched.\n\n" +
			"The brain's store and knowledge are not rewound: they are as they are now.",
		Example: "  brainflame fork last --wake 9\n  brainflame fork last --wake 9 -m \"and in euros?\" --headless",
		Args:    takes, ValidArgsFunction: t.completeSession,
		RunE: func(c *cobra.Command, args []string) error {
			if !c.Flags().Changed("wake") {
				return usagef("fork needs --wake N, the wake to try again")
			}
			if wake < 1 {
				return usagef("--wake is %d, and wakes are numbered from 1", wake)
			}
			return t.forkSession(c.Context(), args[0], wake, &f)
		},
	}
	command.Flags().IntVar(&wake, "wake", 0, "try wake `N` again")
	f.addTo(command)
	command.Flags().Lookup("headless").Usage = "show no UI, as when stdout is no terminal"
	return command
}

func (t *tool) forkSession(ctx context.Context, session string, wake int, f *runFlags) error {
	if err := t.accept(f); err != nil {
		return err
	}
	path, err := sessionlog.Find(f.Dir, session)
	if err != nil {
		return err
	}
	return t.serve(ctx, f, func() (*launch.Running, error) {
		running, messages, err := f.PrepareFork(path, wake)
		if err != nil || len(f.messages) > 0 {
			return running, err
		}
		// The feed would give each a wake of its own.
		for _, text := range messages {
			running.Log.Journal().Mailbox().Post(text)
		}
		return running, nil
	})
}
