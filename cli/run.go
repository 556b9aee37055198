package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/mcpconfig"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/internal/usage"
	"github.com/brainflame/brainflame/internal/wire"
	"github.com/brainflame/brainflame/sessionlog"
	"github.com/brainflame/brainflame/tui"
)

type runFlags struct {
	launch.Launcher
	messages []string
	allowed  []string
	headless bool
	limit    time.Duration
	resume   string
}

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
		ValidArgsFunction: func(*cobra.Command, []string, string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
			for _, offer := range (&launch.Launcher{Brains: t.brains}).Offers() {
				choices = append(choices, plain.Line(offer.Ref)+"\t"+plain.Line(offer.Description))
			}
			return choices, cobra.ShellCompDirectiveDefault
		},
		RunE: func(c *cobra.Command, args []string) error { return t.runBrain(c.Context(), cmp.Or(args...), &f) },
	}
	flags, options := command.Flags(), &f.Options
	flags.SortFlags = false
	flags.StringArrayVarP(&f.messages, "message", "m", nil, "send `TEXT` once the wake before it has ended; may be repeated")
	flags.BoolVar(&f.headless, "headless", false, "show no UI, as when stdout is no terminal; without -m, each line of stdin is a message")
	flags.DurationVar(&f.limit, "for", 0, "unload after `DURATION`, such as 30s")
	flags.DurationVar(&options.InterruptAfter, "interrupt-after", 0, "interrupt any wake that has run for `DURATION`")
	flags.StringVar(&f.resume, "resume", "", "carry on in the log of `SESSION`")
	flags.IntVar(&f.Keep, "keep", 0, "keep only the latest `TICKS` and the notable ones whole; totals stay exact")
	flags.BoolVar(&options.Values, "values", false, "record the values of the world's components")
	flags.StringVar(&options.Model, "model", "", "call the model `NAME` (default $BRAINFLAME_MODEL)")
	flags.StringVar(&options.API, "api", "", "speak `PROTOCOL`: chat, responses or anthropic (default $BRAINFLAME_API, or chat)")
	flags.StringVar(&options.BaseURL, "base-url", "", "find the model at `URL` (default $OPENAI_BASE_URL or $ANTHROPIC_BASE_URL, or the provider)")
	flags.IntVar(&options.Budget, "budget", 0, "show the model about `BYTES` of history (default 48000)")
	flags.StringVar(&options.Base, "base", "", "take the standing instructions from `FILE`")
	flags.StringVar(&options.Knowledge, "knowledge", "", "keep the brain's knowledge in `DIR`")
	flags.StringVar(&options.Workspace, "workspace", "", "let the brain work in `DIR` (default: the current folder)")
	flags.StringArrayVar(&f.allowed, "allow", nil, "let the tool `NAME` act without asking; may be repeated, and * is a wildcard")
	flags.StringVar(&options.MCP, "mcp", "", "offer the tools of the MCP servers in `FILE` (default: the brain's mcp.json)")
	flags.StringVar(&f.OTLP, "otlp", "", "send spans to the OTLP/HTTP backend at `URL`")
	_ = command.RegisterFlagCompletionFunc("resume", t.completeSession) // the flag is there
	_ = command.RegisterFlagCompletionFunc("api", cobra.FixedCompletions(wire.Names(), cobra.ShellCompDirectiveNoFileComp))
	return command
}

// equip gives a launcher what the flags have left to the environment.
func (t *tool) equip(l *launch.Launcher) (err error) {
	l.Dir, l.Brains = t.dataDir(), t.brains
	o := &l.Options
	o.Model = cmp.Or(o.Model, os.Getenv("BRAINFLAME_MODEL"))
	if _, err := wire.Named(o.API); err != nil {
		return usagef("--api: %v", err)
	}
	o.API = cmp.Or(o.API, os.Getenv("BRAINFLAME_API"))
	if _, err := wire.Named(o.API); err != nil {
		return fmt.Errorf("BRAINFLAME_API: %w", err)
	}
	if text := os.Getenv("BRAINFLAME_MODEL_TIMEOUT"); text != "" {
		if o.ModelTimeout, err = time.ParseDuration(text); err != nil || o.ModelTimeout <= 0 {
			return fmt.Errorf("BRAINFLAME_MODEL_TIMEOUT is %q; it must be a duration, such as 5m", text)
		}
	}
	if o.MCP != "" {
		if _, err := mcpconfig.Read(o.MCP); err != nil {
			return fmt.Errorf("--mcp: %w", err)
		}
	}
	// The paths are recorded, and a resume may start from another folder.
	return cmp.Or(resolve("--base", &o.Base, "file"), resolve("--workspace", &o.Workspace, "folder"), resolve("--knowledge", &o.Knowledge, ""))
}

// resolve makes a path absolute, and checks that it is the kind of thing that it must be, if any.
func resolve(flag string, path *string, kind string) (err error) {
	if *path == "" {
		return nil
	}
	if stat, err := os.Stat(*path); kind != "" && (err != nil || stat.IsDir() != (kind == "folder")) {
		return fmt.Errorf("%s: there is no %s %s", flag, kind, *path)
	}
	*path, err = filepath.Abs(*path)
	return err
}

var toolPattern = regexp.MustCompile(`^[A-Za-z0-9_*,-]+$`)

func (t *tool) runBrain(ctx context.Context, ref string, f *runFlags) (err error) {
	if f.limit < 0 || f.Options.InterruptAfter < 0 || f.Keep < 0 || f.Options.Budget < 0 {
		return usagef("--for, --interrupt-after, --keep and --budget cannot be negative")
	}
	for _, pattern := range f.allowed {
		if !toolPattern.MatchString(pattern) {
			return usagef("--allow %q: give a tool's name, of letters, digits, _ and -, with * as a wildcard", pattern)
		}
	}
	f.Options.Allow = strings.Join(f.allowed, ",")
	if err := t.equip(&f.Launcher); err != nil {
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
	f.Options.Attended = !headless
	running, err := f.Prepare(ref, f.resume)
	if err != nil {
		return err
	}
	if f.limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.limit)
		defer cancel()
		defer context.AfterFunc(ctx, beginStopping)()
	}
	unread := make(chan error, 1)
	if headless && len(f.messages) == 0 {
		go feedLines(feed, unread)
	} else {
		close(feed)
	}

	if headless {
		err = runHeadless(ctx, running)
	} else if err = showUI(ctx, &f.Launcher, tui.Config{Running: running, Prices: &prices}); err == nil {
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
