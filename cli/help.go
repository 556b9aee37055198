package cli

import "github.com/spf13/cobra"

const about = `Watch an agent think, interrupt it, and find out what it did.

With no command, it shows the home screen: brains to launch, and past sessions.
A SESSION is an id, the start of one, ` + "`last`" + `, or the path of a session file.`

const waysIn = `  brainflame watch -- python agent.py   # an agent that you have
  brainflame init --agent shop          # a new one, with tools
  brainflame open trace.json            # an OpenTelemetry trace`

// addCommands lists them in the help by job.
func (t *tool) addCommands(root *cobra.Command) {
	cobra.EnableCommandSorting = false
	for _, job := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Record an agent:", []*cobra.Command{t.watch(), t.listen(), t.run(), initCommand(), t.interrupt()}},
		{"Find out what it did:", []*cobra.Command{t.open(), t.sessions(), t.search(), t.show(), t.stats(), t.diff(), t.events()}},
		{"Try it again:", []*cobra.Command{t.fork(), t.rerun()}},
		{"Share and keep sessions:", []*cobra.Command{t.export(), t.importLog(), t.label(), t.remove(), t.prune()}},
	} {
		root.AddGroup(&cobra.Group{ID: job.title, Title: job.title})
		for _, command := range job.commands {
			command.GroupID = job.title
			root.AddCommand(command)
		}
	}
}
