// Package cli is the brainflame command. A program that calls [Main] with a brain of its
// own gets the whole tool around it: the UI, sessions, exports and TypeScript brains.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	goruntime "runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/sessionlog"
)

// The exit statuses.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

const spareThreads = 4

// A tool is what the commands share.
type tool struct {
	brains []runtime.Brain
	dir    string
	// pricesFile is read only by the commands that show a cost.
	pricesFile string
	// began is set once the command line has been accepted. An error before that is one of usage.
	began bool
}

// A usageError is a wrong command line that only the command itself can tell.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported fails the command when the reason has been printed already.
var errReported = errors.New("reported")

// delayFirstCollection lets the heap reach 16 MB. Starting a brain takes about that, which
// would be four collections that find little.
func delayFirstCollection() {
	usual := debug.SetGCPercent(400)
	goruntime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// Main runs the command line with the given Go brains, and exits.
func Main(brains ...runtime.Brain) {
	if os.Getenv("GOGC") == "" {
		delayFirstCollection()
	}
	// With a listener, a closed pipe is an error that the brain can be unloaded after.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx := untilSignal()
	context.AfterFunc(ctx, beginStopping)
	// Go lets a busy goroutine run for 10 ms at a time, and a key passes through several
	// others on its way to the screen. With spare threads the kernel decides, and prefers them.
	if os.Getenv("GOMAXPROCS") == "" {
		goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(0) + spareThreads)
	}
	t := &tool{brains: brains}
	command, err := t.root().ExecuteContextC(ctx)

	status := 0
	programs, isPrograms := errors.AsType[exitStatus](err)
	switch _, usage := errors.AsType[usageError](err); {
	case err == nil || errors.Is(err, syscall.EPIPE):
	case isPrograms:
		status = int(programs)
	case usage || !t.began:
		say("brainflame: %s (see `%s --help`)", strings.Join(strings.Fields(err.Error()), " "), command.CommandPath())
		status = exitUsage
	case errors.Is(err, errReported) || errors.Is(err, context.Cause(ctx)):
		status = exitFailed
	default:
		say("brainflame: %v", err)
		status = exitFailed
	}
	if errors.Is(context.Cause(ctx), signalled{os.Interrupt}) {
		status = exitInterrupted
	}
	os.Exit(status)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}

func (t *tool) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "brainflame",
		Short: "Watch an agent think, interrupt it, and find out what it did",
		Long:  about, Example: waysIn,
		Version: version(), SilenceErrors: true, SilenceUsage: true,
		RunE: func(c *cobra.Command, _ []string) error { return t.home(c.Context()) },
	}
	root.PersistentFlags().StringVar(&t.dir, "data", "", "keep sessions in `DIR` (default $BRAINFLAME_DATA, or the platform's data folder)")
	root.PersistentFlags().StringVar(&t.pricesFile, "prices", "", "price model calls by `FILE`, in LiteLLM's format (default $"+pricesVariable+")")
	t.addCommands(root)
	for _, command := range root.Commands() {
		completeAsUsageSays(command)
	}
	root.InitDefaultCompletionCmd()
	for _, command := range append(root.Commands(), root) {
		run := command.RunE
		if run == nil { // completion, which would print its help and succeed
			command.Args = cobra.NoArgs
			command.RunE = func(*cobra.Command, []string) error { return usagef("name a shell: bash, zsh, fish or powershell") }
			continue
		}
		command.RunE = func(c *cobra.Command, args []string) error {
			t.began = true
			return run(c, args)
		}
	}
	return root
}

func (t *tool) dataDir() string {
	if t.dir == "" {
		return sessionlog.DefaultDir()
	}
	return t.dir
}

// takes checks that a command has one argument for each name in its usage.
func takes(c *cobra.Command, args []string) error {
	names := strings.Fields(c.Use)[1:]
	switch {
	case len(args) < len(names):
		return fmt.Errorf("%s needs %s", c.Name(), strings.Join(names, " "))
	case len(args) > len(names) && strings.HasSuffix(c.Use, "TEXT"):
		return fmt.Errorf("%s has no use for %q: put a text of several words in quotes", c.Name(), args[len(names)])
	case len(args) > len(names) && !strings.HasSuffix(c.Use, "…"):
		return fmt.Errorf("%s has no use for %q", c.Name(), args[len(names)])
	}
	return nil
}

// onSession makes a command that reads the one session that it is given.
func (t *tool) onSession(use, short string, run func(context.Context, *sessionlog.Reader, sessionlog.Info) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: takes, ValidArgsFunction: t.completeSession,
		RunE: func(c *cobra.Command, args []string) error {
			path, err := sessionlog.Find(t.dataDir(), args[0])
			if err != nil {
				return err
			}
			reader, err := sessionlog.Open(path)
			if err != nil && hasImportableName(path) {
				return fmt.Errorf("%w: `brainflame import` makes one of a trace or of events", err)
			}
			if err != nil {
				return err
			}
			defer reader.Close() //nolint:errcheck // read only
			info, err := reader.Info()
			if err != nil {
				return err
			}
			for _, problem := range []string{info.Trouble, info.Loss} {
				if problem != "" {
					say("brainflame: session %s: %s", info.ID, problem)
				}
			}
			// It only reads, so it can be left behind in a write that nobody takes.
			done := make(chan struct{})
			go func() {
				defer close(done)
				err = run(c.Context(), reader, info)
			}()
			if !awaitOutput(done) {
				return context.Cause(c.Context())
			}
			return err
		},
	}
}
