package watch

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brainflame/brainflame/internal/journal"
	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/runtime/event"
)

const (
	codeNotStarted = "PROGRAM_NOT_STARTED"

	// livesOnAfter is when a program that is still there after an interrupt is said to live on.
	livesOnAfter = time.Second
	// endsWithin is how long an interrupt explains any exit status, unless the program goes back to work.
	endsWithin = 10 * time.Second
	// signalBase plus its number is the status that a shell gives for a signal.
	signalBase = 128
)

const noCallsNotice = "none of the program's calls came through. It may set a base URL in its own code, or use a provider " +
	"with another API, such as Gemini or Bedrock. Have it read OPENAI_BASE_URL or ANTHROPIC_BASE_URL, and put the real address there. " +
	"If it emits OpenTelemetry, `brainflame listen` can show that"

// stopSignals ask a program to end. To do so is no crash.
var stopSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE}

// An interruption is the latest SIGINT, until the program goes back to work.
type interruption struct {
	at     time.Time
	isOurs bool
}

func (r *recorder) noteInterruption(isOurs bool) {
	noted := &interruption{at: time.Now(), isOurs: isOurs}
	r.interruption = noted
	if !isOurs {
		return
	}
	r.queue.after(livesOnAfter, func() {
		if r.latestOfOurs != noted || r.isShuttingDown {
			return
		}
		r.program.changeState(func(s *steer.State) { s.LivesOn = r.interruption == noted })
		r.program.notify("alive", "the program is still running after its SIGINT. Quitting ends it")
	})
	r.latestOfOurs = noted
}

// noteWork is for a sign that the program has got over an interrupt.
func (r *recorder) noteWork() {
	if r.interruption != nil {
		r.interruption = nil
		r.program.changeState(func(s *steer.State) { s.LivesOn = false })
	}
}

// end records how the program has ended. It returns what a rerun has come to.
func (r *recorder) end(ended syscall.WaitStatus) error {
	status := ended.ExitStatus()
	if ended.Signaled() {
		status = signalBase + int(ended.Signal())
	}
	wasAsked := slices.Contains(stopSignals, syscall.Signal(status-signalBase))
	isInterrupted := r.interruption != nil && (wasAsked || time.Since(r.interruption.at) < endsWithin)
	var crash *event.Error
	switch {
	case isInterrupted, r.isShuttingDown:
	case wasAsked:
		r.abortAll(kernel.ByUser)
	case status != 0:
		crash = crashOf(ended, r.program.streams.stderr.lines(r.load.Secrets()))
	}
	r.noteShed()
	isShown := r.endWakes(crash)
	if !r.hasHeard && r.playback == nil {
		r.program.notify("silent", noCallsNotice)
	}
	r.program.changeState(func(s *steer.State) { s.LivesOn = false })
	r.program.setStatus(status, isInterrupted && r.interruption.isOurs)
	var err error
	if r.playback != nil {
		err = r.playback.conclude(crash, status)
	}

	fields := map[string]any{"name": r.load.Brain, "status": status}
	unloading := r.load.Root(context.Background(), event.Unload, 0, map[string]any{"name": r.load.Brain})
	if crash == nil || isShown {
		unloading.EndAs(event.Complete, nil, fields)
	} else {
		unloading.EndAs(event.Failed, crash, fields)
	}
	return err
}

func (p *Program) setStatus(status int, isOurDoing bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !isOurDoing && !p.isDismissed {
		p.status = status
	}
}

// errorLine matches the line in which Python, Node, Go, Rust or Java says what went wrong.
var errorLine = regexp.MustCompile(`^\S*(Error|Exception|error|panic)\b.*:|^(Exception in )?thread `)

// crashOf takes the last lines of stderr.
func crashOf(ended syscall.WaitStatus, stderr []string) *event.Error {
	const maxQuoted = 400
	message := fmt.Sprintf("the program exited with status %d", ended.ExitStatus())
	if ended.Signaled() {
		message = "the program was killed by " + unix.SignalName(ended.Signal())
	}
	quoted := stderr[len(stderr)-1]
	for _, line := range stderr {
		if errorLine.MatchString(line) {
			quoted = line
		}
	}
	if quoted != "" {
		message += ": " + journal.Cut(strings.TrimSpace(quoted), maxQuoted)
	}
	return &event.Error{Code: payload.CodeCrashed, Message: message, Stack: strings.Join(stderr, "\n")}
}
