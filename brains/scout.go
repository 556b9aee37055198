package brains

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/brainflame/brainflame/runtime"
)

const (
	filesPerTick = 1500
	readers      = 3
	answers      = 5
)

var scout = runtime.Brain{
	Name:        "scout",
	Description: "Finds the passages in your files that answer a question",
	New: func(ctx context.Context) (runtime.Program, error) {
		s := &fileScout{workspace: os.DirFS(runtime.Workspace(ctx))}
		return runtime.Program{Loop: s.step}, nil
	},
}

// A fileScout reads a batch of files each tick, and answers when none is left.
type fileScout struct {
	workspace fs.FS
	unread    []string
	search    *search
}

func (s *fileScout) step(ctx context.Context, tick *runtime.Tick) (err error) {
	if tick.Number == 1 {
		if s.search = newSearch(tick.Text()); len(s.search.terms) == 0 {
			tick.Stop()
			return runtime.Say(ctx, "Ask me about the files in "+runtime.Workspace(ctx)+", in words that they might hold.")
		}
		if s.unread, err = runtime.Phase(ctx, "survey", s.survey); err != nil {
			return err
		}
	}
	if err := runtime.RunPhase(ctx, "read", s.read); err != nil || len(s.unread) > 0 {
		return err
	}
	tick.Stop()
	return runtime.RunPhase(ctx, "answer", s.answer)
}

func (s *fileScout) survey(ctx context.Context) (paths []string, err error) {
	err = fs.WalkDir(s.workspace, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil && path == "." {
			return fmt.Errorf("read the workspace %s: %w", runtime.Workspace(ctx), err)
		}
		hidden := path != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return ctx.Err()
	})
	runtime.Logf(ctx, "%d files, for the words %v", len(paths), s.search.terms)
	return paths, err
}

func (s *fileScout) read(ctx context.Context) error {
	batch := s.unread[:min(len(s.unread), filesPerTick)]
	s.unread = s.unread[len(batch):]
	group, ctx := errgroup.WithContext(ctx)
	for share := range slices.Chunk(batch, len(batch)/readers+1) {
		group.Go(func() error {
			return runtime.RunSystem(ctx, "scan-files", func(ctx context.Context) error {
				for _, path := range share {
					if ctx.Err() != nil {
						return ctx.Err()
					}
					s.search.scan(s.workspace, path)
				}
				return nil
			})
		})
	}
	return group.Wait()
}

func (s *fileScout) answer(ctx context.Context) error {
	best, err := runtime.System(ctx, "rank", func(context.Context) ([]passage, error) { return s.search.rank(answers), nil })
	if err != nil {
		return err
	}
	if len(best) == 0 {
		return runtime.Say(ctx, fmt.Sprintf("None of %d text files mentions %s.", s.search.files, strings.Join(s.search.terms, " or ")))
	}
	var lines []string
	for _, p := range best {
		lines = append(lines, fmt.Sprintf("%s:%d  %s", p.path, p.line, p.excerpt))
	}
	return runtime.Say(ctx, strings.Join(lines, "\n"))
}
