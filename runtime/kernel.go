package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/textfile"
	"github.com/brainflame/brainflame/runtime/event"
)

// Emit records telemetry of the brain's own. It encodes data as JSON before it
// returns, and never waits for SQLite or an observer.
//
// The type must start with "cognet:" and lie outside the families that the kernel
// writes; else the error's code is COGNET_EMIT_FORBIDDEN. A payload over 1 MiB,
// or with no JSON form, is replaced by a note.
func Emit(ctx context.Context, typ string, data any) error {
	span, err := kernel.From(ctx, "emit")
	if err != nil {
		return err
	}
	return span.Emit(typ, data)
}

// Logf emits a cognet:log:info line. It does nothing once the brain is unloaded.
func Logf(ctx context.Context, format string, args ...any) {
	_ = Emit(ctx, event.LogInfo, map[string]string{"value": fmt.Sprintf(format, args...)})
}

// Output commits an entry of a "cognet:output:…" type, of at most 4 MiB. Once it
// has returned nil the entry survives the process. It works in an aborted wake.
func Output(ctx context.Context, typ string, data any) error {
	span, err := kernel.From(ctx, "output")
	if err != nil {
		return err
	}
	return span.Output(typ, data)
}

// Say outputs one whole message.
func Say(ctx context.Context, text string) error {
	return Output(ctx, event.Output, map[string]string{"content": text})
}

// Entries returns the session's conversation after the given seq, the brain's
// latest outputs included. Pass [event.None] for all of it.
func Entries(ctx context.Context, after int64) ([]event.Event, error) {
	span, err := kernel.From(ctx, "store")
	if err != nil {
		return nil, err
	}
	return span.Load().Entries(after)
}

// StoreGet decodes the value kept under key into v, and reports whether there
// was one. The store belongs to the brain's name and outlasts sessions.
func StoreGet(ctx context.Context, key string, v any) (bool, error) {
	span, err := kernel.From(ctx, "store")
	if err != nil {
		return false, err
	}
	value, err := span.Get(key)
	if err != nil || value == nil {
		return false, err
	}
	if err := json.Unmarshal(value, v); err != nil {
		return false, fmt.Errorf("read %q from the store: %w", key, err)
	}
	return true, nil
}

// StoreSet keeps v under key, as JSON of at most 4 MiB.
func StoreSet(ctx context.Context, key string, v any) error {
	span, err := kernel.From(ctx, "store")
	if err != nil {
		return err
	}
	return span.Load().Set(key, v)
}

// Base returns the brain's standing instructions: the file that the user named, or
// else base.md in its folder, or else "". It reads the file each time.
func Base(ctx context.Context) (string, error) {
	span, err := kernel.From(ctx, "base")
	if err != nil {
		return "", err
	}
	named := span.Load().Options.Base
	file, err := os.Open(cmp.Or(named, span.Load().InSource("base.md")))
	if named == "" && errors.Is(err, os.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("read the base: %w", err)
	}
	text, err := textfile.Read(file, kernel.MaxEntry)
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}

// Workspace returns the folder that the user gave the brain to work in.
func Workspace(ctx context.Context) string {
	span, err := kernel.From(ctx, "workspace")
	if err != nil {
		return "."
	}
	return cmp.Or(span.Load().Options.Workspace, ".")
}
