package tools

import (
	"context"

	"github.com/brainflame/brainflame/internal/payload"
	"github.com/brainflame/brainflame/runtime/internal/kernel"
)

func listServed(context.Context, *kernel.Span) ([]payload.Tool, error) { return nil, nil }

func findServed(context.Context, *kernel.Span, string) (*Tool, error) { return nil, nil }

func servedNames(*kernel.Load) []string { return nil }
