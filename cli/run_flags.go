package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/cli/internal/launch"
	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/mcpconfig"
	"github.com/brainflame/brainflame/internal/wire"
)

// runFlags are those of the commands that run a brain.
type runFlags struct {
	launch.Launcher
	messages    []string
	allowed     []string
	breakpoints []string
	headless    bool
	limit       time.Duration
	resume      string
	// readsStdin makes each of its lines a message, without a UI.
	readsStdin bool
}

func (f *runFlags) addTo(command *cobra.Command) {
	flags, options := command.Flags(), &f.Options
	flags.SortFlags = false
	flags.StringArrayVarP(&f.messages, "message", "m", nil, "send `TEXT` once the wake before it has ended; may be repeated")
	flags.BoolVar(&f.headless, "headless", false, "show no UI, as when stdout is no terminal; without -m, each line of stdin is a message")
	flags.DurationVar(&f.limit, "for", 0, "unload after `DURATION`, such as 30s")
	flags.DurationVar(&options.InterruptAfter, "interrupt-after", 0, "interrupt any wake that has run for `DURATION`")
	flags.StringArrayVar(&f.breakpoints, "break", nil, "hold the brain at `WHAT`: a span's name, tick=N, failure or slow; may be repeated")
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
	_ = command.RegisterFlagCompletionFunc("api", cobra.FixedCompletions(wire.Names(), cobra.ShellCompDirectiveNoFileComp)) // the flag is there
	breakpoints := []string{"failure", "slow", "engine", "tool", "wake"}
	_ = command.RegisterFlagCompletionFunc("break", cobra.FixedCompletions(breakpoints, cobra.ShellCompDirectiveNoFileComp)) // likewise
}

// accept checks the flags, and completes their launcher.
func (t *tool) accept(f *runFlags) error {
	if f.limit < 0 || f.Options.InterruptAfter < 0 || f.Keep < 0 || f.Options.Budget < 0 {
		return usagef("--for, --interrupt-after, --keep and --budget cannot be negative")
	}
	for _, pattern := range f.allowed {
		if !toolPattern.MatchString(pattern) {
			return usagef("--allow %q: give a tool's name, of letters, digits, _ and -, with * as a wildcard", pattern)
		}
	}
	for i, what := range f.breakpoints {
		var err error
		f.breakpoints[i], err = breakpointOf(what)
		if err != nil {
			return err
		}
	}
	f.Options.Allow = strings.Join(f.allowed, ",")
	return t.equip(&f.Launcher)
}

// breakpointOf gives a value of --break in the one spelling that the kernel looks for.
func breakpointOf(what string) (string, error) {
	if what == "" {
		return "", usagef("--break needs a span's name, tick=N, failure or slow")
	}
	digits, isTick := strings.CutPrefix(what, "tick=")
	if !isTick {
		return journal.Cut(what, journal.MaxName), nil
	}
	tick, err := strconv.Atoi(digits)
	if err != nil || tick < 1 {
		return "", usagef("--break %q: a tick's number is a whole one, from 1", what)
	}
	return "tick=" + strconv.Itoa(tick), nil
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
