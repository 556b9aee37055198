package cli

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brainflame/brainflame/cli/internal/otlp"
	"github.com/brainflame/brainflame/sessionlog/jsonl"
)

func (t *tool) importLog() *cobra.Command {
	return &cobra.Command{
		Use: "import FILE", Short: "Make a session of OTLP JSON, printed events or an Axon log; - is stdin", Args: takes,
		RunE: func(c *cobra.Command, args []string) error {
			path, err := t.importFile(c.Context(), args[0])
			if err == nil {
				_, err = fmt.Println(strings.TrimSuffix(filepath.Base(path), ".db"))
			}
			return err
		},
	}
}

func hasImportableName(path string) bool {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	return slices.Contains([]string{".jsonl", ".json", ".ndjson"}, extension)
}

// isImportable tells a file that `open` imports from a session: by its name, or else by its beginning.
func isImportable(path string) bool {
	if hasImportableName(path) {
		return true
	}
	stat, err := os.Stat(path)
	if err != nil || strings.EqualFold(filepath.Ext(path), ".db") || stat.IsDir() {
		return false
	}
	if !stat.Mode().IsRegular() { // a pipe can be read only once, and is no session
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // read only
	content, err := unzipped(file)
	if err != nil {
		return false
	}
	_, isOTLP, err := otlp.Sniff(content)
	return isOTLP || err != nil && !errors.Is(err, otlp.ErrSQLite)
}

// unzipped goes by the content, since a browser may unpack a download and leave its name.
func unzipped(r io.Reader) (io.Reader, error) {
	const gzipMagic = 0x1f
	buffered := bufio.NewReaderSize(r, 64<<10)
	first, err := buffered.Peek(1)
	switch {
	case errors.Is(err, io.EOF) || err == nil && first[0] != gzipMagic:
		return buffered, nil
	case err != nil:
		return nil, err
	default:
		return gzip.NewReader(buffered)
	}
}

func (t *tool) importFile(ctx context.Context, name string) (path string, err error) {
	file, brain := os.Stdin, "imported"
	defer func() {
		if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == name {
			err = failure.Err
		}
		if err != nil {
			err = fmt.Errorf("cannot import %s: %w", name, err)
		}
	}()
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return "", err
		}
		defer file.Close() //nolint:errcheck // read only
		brain, _, _ = strings.Cut(filepath.Base(name), ".")
	}
	// The pipe lets a signal end a read that would otherwise wait for ever.
	reader, writer := io.Pipe()
	defer context.AfterFunc(ctx, func() { _ = writer.CloseWithError(context.Cause(ctx)) })()
	defer reader.Close() //nolint:errcheck // ends the copy
	go func() {
		_, err := io.Copy(writer, file)
		_ = writer.CloseWithError(err)
	}()
	content, err := unzipped(reader)
	if err != nil {
		return "", err
	}
	content, isOTLP, err := otlp.Sniff(content)
	if err != nil {
		return "", err
	}
	brain = cmp.Or(brain, "imported")
	meter := newProgress("importing")
	if !isOTLP {
		path, torn, err := jsonl.Import(ctx, t.dataDir(), brain, content, meter.report)
		if meter.end(); err == nil && torn > 0 {
			say("brainflame: line %d of %s is torn, and was left out; the rest is imported", torn, name)
		}
		return path, err
	}
	path, warnings, err := otlp.Import(ctx, t.dataDir(), brain, content, meter.report)
	meter.end()
	for _, warning := range warnings {
		say("brainflame: %s: %s", name, warning)
	}
	return path, err
}
