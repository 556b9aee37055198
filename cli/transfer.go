package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/cli/internal/report"
	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/flame/export"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
)

// reportFormats are for people to read. Those of package export are for other tools.
var reportFormats = []string{"html", "markdown"}

// formatOfExtension has those that can mean only one.
var formatOfExtension = map[string]string{".html": "html", ".htm": "html", ".md": "markdown"}

func (t *tool) export() *cobra.Command {
	var format, path, address string
	var wake uint
	var content *bool
	formats := slices.Sorted(slices.Values(slices.Concat(export.Formats(), reportFormats)))
	command := t.onSession("export SESSION", "Write a session for people or in another tool's format, or send it over OTLP",
		func(ctx context.Context, reader *sessionlog.Reader, info sessionlog.Info) error {
			if slices.Contains(reportFormats, format) {
				return t.exportReport(ctx, report.Session{Reader: reader, Info: info}, format, int(wake), path)
			}
			var totals []*flame.Total
			var lastSeq int64
			err := withTrace(ctx, reader, func(trace *flame.Trace) error {
				totals, _ = trace.Totals(flame.AllWakes)
				lastSeq = trace.LastSeq()
				return nil
			})
			if err != nil {
				return err
			}
			meter := newProgress("exporting")
			defer meter.end()
			session := export.Session{ID: info.ID, Brain: info.Brain, Started: info.Started, Events: func(yield func(event.Event, error) bool) {
				for e, err := range reader.Events(event.None) {
					sayIfOvertaken(&e)
					if e.Seq%4096 == 0 && (path != "" || address != "" || !isTerminal(os.Stdout)) {
						meter.report(e.Seq, lastSeq)
					}
					if !yield(e, cmp.Or(err, context.Cause(ctx))) {
						return
					}
				}
			}}
			session.Totals = totals
			session.Content = content
			session.Warn = warn
			if address != "" {
				return send(ctx, address, session, info.Status == sessionlog.Live)
			}
			return writeWhole(path, func(w io.Writer) error { return export.Write(w, format, session) })
		})
	command.PreRunE = func(c *cobra.Command, _ []string) error {
		if path == "-" {
			path = ""
		}
		format = cmp.Or(format, formatOfExtension[strings.ToLower(filepath.Ext(path))])
		hasWake := c.Flags().Changed("wake")
		if !c.Flags().Changed("content") {
			content = nil
		}
		switch {
		case address != "" && format+path != "":
			return usagef("--otlp sends the session, so it takes no --format or -o")
		case address == "" && !slices.Contains(formats, format):
			return usagef("export needs --otlp URL, or --format with one of %s", strings.Join(formats, ", "))
		case hasWake && !slices.Contains(reportFormats, format):
			return usagef("--wake is only for --format %s: the others hold the whole session", strings.Join(reportFormats, " and "))
		case hasWake && (wake == 0 || wake > math.MaxInt):
			return usagef("--wake takes a wake's number, which counts from 1")
		case content != nil && address == "" && !strings.HasPrefix(format, "otlp"):
			return usagef("--content is only for --otlp, and --format otlp and otlp-lines")
		case format == "pprof" && path == "" && isTerminal(os.Stdout):
			return usagef("pprof's format is binary, and stdout is a terminal: add -o FILE")
		}
		return nil
	}
	command.Flags().StringVar(&format, "format", "", "write `FORMAT`: "+strings.Join(formats, ", "))
	command.Flags().UintVar(&wake, "wake", 0, "write only wake `N`, in "+strings.Join(reportFormats, " or "))
	command.Flags().StringVarP(&path, "output", "o", "", "write to `FILE` instead of stdout; .html and .md need no --format")
	command.Flags().StringVar(&address, "otlp", "", "send it to the OTLP/HTTP backend at `URL`")
	content = command.Flags().Bool("content", false,
		"put prompts, replies, and tools' arguments and results in OTLP (default $OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT)")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag is there
	return command
}

func warn(warning string) { say("brainflame: %s", warning) }

// exportReport makes all of the file before it writes any, since a trace may have to be read twice.
func (t *tool) exportReport(ctx context.Context, session report.Session, format string, wake int, path string) (err error) {
	session.Prices, err = t.prices()
	if err != nil {
		return err
	}
	var file []byte
	err = withTrace(ctx, session.Reader, func(trace *flame.Trace) error {
		session.Trace = trace
		info, err := session.Reader.Info() // only now does it know of lost totals
		if err != nil {
			return err
		}
		session.Info = info
		read, err := report.Read(ctx, session, wake)
		if err != nil {
			return err
		}
		if format == "html" {
			file, err = read.Page(ctx)
		} else {
			file = read.Markdown()
		}
		return err
	})
	if err != nil {
		return err
	}
	return writeWhole(path, func(w io.Writer) error {
		_, err := w.Write(file)
		return err
	})
}

// send leaves out the open spans of a live session: they would keep the ids that their ends need.
func send(ctx context.Context, address string, session export.Session, live bool) error {
	sender, err := export.NewSender(address, session)
	if err != nil {
		return err
	}
	err = sender.Send(ctx, session.Events)
	if err == nil && !live {
		err = sender.Finish(ctx)
	}
	if err == nil && sender.Lost() > 0 {
		return fmt.Errorf("%s did not arrive", plain.Count(sender.Lost(), "span"))
	}
	return err
}

// writeWhole leaves at path either all that was written or what was there before.
func writeWhole(path string, write func(io.Writer) error) error {
	if path == "" {
		return write(os.Stdout)
	}
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() { // such as /dev/null
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	if _, err := sessionlog.Stat(path); err == nil {
		return fmt.Errorf("%s is a session: choose another name for -o", path)
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err == nil {
		defer file.Cleanup() //nolint:errcheck // err says what matters
		if err = write(file); err == nil {
			err = file.CloseAtomicallyReplace()
		}
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, failure.Err)
	}
	return err
}
