package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/sessionlog"
)

// completeAsUsageSays keeps a shell from offering files where a command or a flag takes none.
// What has a completion of its own keeps that.
func completeAsUsageSays(command *cobra.Command) {
	if command.ValidArgsFunction == nil && !strings.Contains(command.Use, " ") {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		_, hasOwn := command.GetFlagCompletionFunc(flag.Name)
		value, _ := pflag.UnquoteUsage(flag)
		switch {
		case hasOwn, value == "", value == "FILE":
		case value == "DIR":
			_ = command.MarkFlagDirname(flag.Name) // the flag is there
		default:
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.NoFileCompletions) // it has no other
		}
	})
}

func (t *tool) completeSession(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if strings.ContainsAny(typed, "/.") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	sessions, _, _ := sessionlog.List(t.dataDir()) // a shell has no place for an error
	choices := []cobra.Completion{"last\tthe latest session"}
	for _, s := range sessions {
		choices = append(choices, plain.Line(s.ID)+"\t"+plain.Line(s.Brain+" "+cmp.Or(s.Label, s.FirstMessage)))
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
