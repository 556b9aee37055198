package cli

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

//go:embed starter
var starter embed.FS

func initCommand() *cobra.Command {
	return &cobra.Command{Use: "init DIR", Short: "Write a small TypeScript brain to start from", Args: takes, RunE: func(_ *cobra.Command, args []string) error {
		dir := args[0]
		files, err := fs.Sub(starter, "starter")
		if err != nil {
			return err
		}
		// Looking first means that a refusal leaves nothing half written.
		err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if _, missing := os.Lstat(filepath.Join(dir, name)); err == nil && !entry.IsDir() && missing == nil {
				return errors.New(filepath.Join(dir, name) + " is there already, and init overwrites nothing")
			}
			return err
		})
		if err == nil {
			err = os.CopyFS(dir, files)
		}
		if err != nil {
			return err
		}
		if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, ".") {
			dir = "./" + dir
		}
		if strings.ContainsAny(dir, " \t") {
			dir = "'" + dir + "'"
		}
		_, err = fmt.Printf("Wrote a brain. Run it, and then edit src/main.ts while it runs:\n\n  brainflame run %s\n", dir)
		return err
	}}
}
