package cli

import (
	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/sessionlog"
)

func (t *tool) label() *cobra.Command {
	return &cobra.Command{
		Use: "label SESSION TEXT", Short: `Label a session, which prune then spares; "" removes the label`, Args: takes,
		ValidArgsFunction: func(c *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return t.completeSession(c, args, typed)
		},
		RunE: func(_ *cobra.Command, args []string) error {
			path, err := sessionlog.Find(t.dataDir(), args[0])
			if err != nil {
				return err
			}
			return sessionlog.SetLabel(path, args[1])
		},
	}
}
