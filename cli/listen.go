package cli

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/cli/internal/otlp"
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/plain"
	"github.com/brainflame/brainflame/runtime/event"
	"github.com/brainflame/brainflame/sessionlog"
	"github.com/brainflame/brainflame/tui"
)

type listenFlags struct {
	headless bool
	address  string
	limit    time.Duration
}

func (t *tool) listen() *cobra.Command {
	var f listenFlags
	command := &cobra.Command{
		Use: "listen", Short: "Receive other programs' OpenTelemetry traces, over HTTP and gRPC", Args: takes,
		Example: "  brainflame listen\n  OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318 node agent.js",
		RunE: func(c *cobra.Command, _ []string) error {
			if c.Flags().Changed("for") && f.limit <= 0 {
				return usagef("--for takes a duration above 0, such as 30s")
			}
			return t.receive(c.Context(), f)
		},
	}
	command.Flags().BoolVar(&f.headless, "headless", false, "show no UI; implied when stdout is no terminal")
	command.Flags().StringVar(&f.address, "address", "", "take both protocols on `HOST:PORT` (default 127.0.0.1:4318 and 127.0.0.1:4317)")
	command.Flags().DurationVar(&f.limit, "for", 0, "stop after `DURATION`")
	return command
}

func (f listenFlags) addresses() ([]string, error) {
	if f.address == "" {
		return otlp.DefaultAddresses, nil
	}
	_, port, err := net.SplitHostPort(f.address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return nil, usagef("--address takes HOST:PORT, such as 127.0.0.1:4318, and not %q", f.address)
	}
	return []string{f.address}, nil
}

func (t *tool) receive(ctx context.Context, f listenFlags) error {
	addresses, err := f.addresses()
	if err != nil {
		return err
	}
	headless := f.headless || !isTerminal(os.Stdout)
	var config tui.Config
	if !headless {
		prices, err := t.prices()
		if err != nil {
			return err
		}
		config = withPrices(config, prices)
	}
	server, err := otlp.Bind(addresses)
	if err != nil {
		return err
	}
	inbox, err := folders.Listen(t.dataDir(), server.Addresses())
	if err != nil {
		server.Close()
		return err
	}
	if !server.IsLoopback() {
		warning := server.Addresses() + " is beyond loopback, and has no authentication: anyone who can reach it can write to this session."
		inbox.Say(payload.Notice{Code: "exposed", Value: warning})
	}
	server.Serve(inbox)
	if f.limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.limit)
		defer cancel()
		defer context.AfterFunc(ctx, beginStopping)()
	}
	stop := func() error {
		server.Close()
		return inbox.Close()
	}
	if headless {
		return listenHeadless(ctx, inbox.Writer(), stop)
	}
	config.Session = inbox.Writer().Path()
	launcher := attendedLauncher()
	err = errors.Join(showUI(ctx, launcher, config), stop())
	say("session %s", inbox.Writer().ID())
	return closeAll(launcher, err)
}

// listenHeadless prints from the log, so a slow reader of stderr holds no sender up.
func listenHeadless(ctx context.Context, log *sessionlog.Writer, stop func() error) error {
	reader, err := log.Reader()
	if err != nil {
		return errors.Join(err, stop())
	}
	go watchLog(ctx, reader)
	printed := make(chan struct{})
	go func() {
		defer close(printed)
		defer reader.Close() //nolint:errcheck // read only
		printWakes(reader)
	}()
	<-ctx.Done()
	err = stop()
	awaitOutput(printed)
	return err
}

// printWakes says what is written until the session ends: a line for each wake, or in a flood one for many.
func printWakes(reader *sessionlog.Reader) {
	const (
		fewWakes = 50
		pace     = 200 * time.Millisecond
	)
	seen, err := reader.Info()
	say("session %s", seen.ID)
	say("listening for OTLP over HTTP and gRPC on %s", inside.Of(seen).Addresses)
	seen = sessionlog.Info{Status: sessionlog.Live}
	for err == nil && seen.Status == sessionlog.Live {
		var now sessionlog.Info
		now, err = reader.Wait(context.Background(), seen)
		switch {
		case err != nil: // which closing the session reports
		case now.Wakes-seen.Wakes <= fewWakes:
			err = printHighlights(reader, seen.Events-1, now.Events)
		default:
			say("wakes %d to %d: %d complete, %d failed, %d interrupted", seen.Wakes+1, now.Wakes,
				now.Complete-seen.Complete, now.Failed-seen.Failed, now.Interrupted-seen.Interrupted)
			time.Sleep(pace)
		}
		seen = now
	}
}

// printHighlights prints the notices and the wakes between two seqs.
func printHighlights(reader *sessionlog.Reader, after, before int64) error {
	const page = 256
	var p printer
	var open *event.Event
	// A wake without an end has no second highlight.
	giveUp := func() {
		if open != nil {
			say("%s wake %d unfinished", plain.Glyph(event.Unfinished), open.Wake)
		}
	}
	for {
		highlights, err := inside.Of(reader).FirstHighlights(after, before, page)
		for _, e := range highlights {
			after = e.Seq
			kind, outcome := e.Span()
			switch {
			case payload.IsNotice(e.Type, e.Extra):
				p.print(e)
			case kind == event.Wake && outcome == event.Running:
				giveUp()
				open = &e
			case kind == event.Wake:
				open = nil
				p.print(e)
			}
		}
		if err != nil || len(highlights) < page {
			giveUp()
			return err
		}
	}
}
