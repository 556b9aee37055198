package cli

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// starter also has what every brain gets: the tsconfig.json, and the declarations.
//
//go:embed starter agent
var templates embed.FS

func initCommand() *cobra.Command {
	var isAgent bool
	command := &cobra.Command{Use: "init DIR", Short: "Write a TypeScript brain to start from; with --agent, one with tools and a test", Args: takes}
	command.Flags().BoolVar(&isAgent, "agent", false, "write a support agent, with tools, an approval and a test")
	command.RunE = func(_ *cobra.Command, args []string) error {
		dir := args[0]
		template := "starter"
		advice := "Wrote a brain. Run it, and then edit src/main.ts while it runs:\n\n  brainflame run %s\n"
		if isAgent {
			template = "agent"
			advice = "Wrote an agent. Run it with a model, and ask it to refund order 1042:\n\n  brainflame run %s --model NAME\n\n" +
				"Its test reruns the sessions in tests/, and needs no model:\n\n  %[1]s/test.sh\n"
		}
		files, err := filesOf(template)
		if err != nil {
			return err
		}
		if err := writeNew(dir, files); err != nil {
			return err
		}
		if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, ".") {
			dir = "./" + dir
		}
		if strings.ContainsAny(dir, " \t") {
			dir = "'" + dir + "'"
		}
		_, err = fmt.Printf(advice, dir)
		return err
	}
	return command
}

// filesOf gives a template's files by their paths, with all the declarations joined in one.
func filesOf(template string) (map[string][]byte, error) {
	const declarations = "brainflame.d.ts"
	files := map[string][]byte{}
	err := fs.WalkDir(templates, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := templates.ReadFile(path)
		folder, name, _ := strings.Cut(path, "/")
		switch {
		case strings.HasSuffix(name, ".d.ts") && files[declarations] != nil:
			files[declarations] = slices.Concat(files[declarations], []byte("\n"), text)
		case strings.HasSuffix(name, ".d.ts"):
			files[declarations] = text
		case folder == template, name == "tsconfig.json":
			files[name] = text
		}
		return err
	})
	return files, err
}

// writeNew looks first, so that a refusal leaves nothing half written.
func writeNew(dir string, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return errors.New(filepath.Join(dir, name) + " is there already, and init overwrites nothing")
		}
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		mode := fs.FileMode(0o666)
		if strings.HasSuffix(name, ".sh") {
			mode = 0o777
		}
		if err := os.WriteFile(path, text, mode); err != nil {
			return err
		}
	}
	return nil
}
