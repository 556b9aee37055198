package bundle

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/brainflame/brainflame/internal/textfile"
	"github.com/brainflame/brainflame/runtime/event"
)

// Target is the JavaScript that goja runs.
const Target = api.ES2022

// Features are what goja lacks of it. A regular expression with the d flag becomes a call
// of the constructor, which is the prelude's.
var Features = map[string]bool{"async-generator": false, "for-await": false, "import-meta": false, "dynamic-import": false, "regexp-match-indices": false}

// CodeBuildFailed is the code of every error from compiling.
const CodeBuildFailed = "COGNET_BUILD_FAILED"

const sourceLimit = 16 << 20

// A Bundle is a script whose value is an async function that runs the files.
type Bundle struct {
	Code string
	// Files went into it. Its source map calls each by its index, since goja would
	// take a path for a URL.
	Files []File
}

// A File is a source as it was when it was compiled.
type File struct{ Path, Text string }

// Brain compiles the plugins and the tools, in order, and then the main script.
func (l Layout) Brain() (*Bundle, error) {
	var entry strings.Builder
	for _, path := range slices.Concat(l.Plugins, l.Tools, []string{l.Main}) {
		fmt.Fprintf(&entry, "import %s\n", quote(path))
	}
	return l.build(entry.String())
}

// Configuration compiles a script that passes the config's default export to the function's argument.
func (l Layout) Configuration() (*Bundle, error) {
	return l.build("import config from " + quote(l.Config) + "\n__deliver(config)")
}

func quote(path string) string {
	quoted, _ := json.Marshal(path) // a string always encodes
	return string(quoted)
}

func (l Layout) build(entry string) (*Bundle, error) {
	// esbuild resolves links, and gives paths from the real folder.
	dir, err := filepath.EvalSymlinks(l.Dir)
	if err != nil {
		return nil, err
	}
	built := api.Build(api.BuildOptions{
		Stdin: &api.StdinOptions{Contents: entry, ResolveDir: dir, Sourcefile: "(entry)"}, AbsWorkingDir: dir, Outfile: "brain.js",
		Bundle: true, Format: api.FormatESModule, Target: Target, Supported: Features, Sourcemap: api.SourceMapExternal,
		// Or a class that esbuild renames would have the new name.
		KeepNames: true,
		// A package.json that claims no side effects would drop the whole brain.
		IgnoreAnnotations: true,
		// Or esbuild makes it "development".
		Define: map[string]string{"process.env.NODE_ENV": "process.env.NODE_ENV"},
		Banner: map[string]string{"js": `(async function (__deliver) {"use strict";`}, Footer: map[string]string{"js": "})"},
		Plugins: []api.Plugin{{Name: "text", Setup: func(build api.PluginBuild) {
			build.OnLoad(api.OnLoadOptions{Filter: `(?i)\.([cm]?[jt]s|json)$`, Namespace: "file"}, load)
		}}},
	})
	if len(built.Errors) > 0 {
		return nil, failure(dir, built.Errors)
	}
	var code, encodedMap []byte
	for _, file := range built.OutputFiles {
		if strings.HasSuffix(file.Path, ".js.map") {
			encodedMap = file.Contents
		} else if strings.HasSuffix(file.Path, ".js") {
			code = file.Contents
		}
	}
	var sourceMap struct {
		Version  int      `json:"version"`
		Sources  []string `json:"sources"`
		Contents []string `json:"sourcesContent,omitempty"`
		Names    []string `json:"names"`
		Mappings string   `json:"mappings"`
	}
	if err := json.Unmarshal(encodedMap, &sourceMap); err != nil {
		return nil, err
	}
	b := new(Bundle)
	for i, source := range sourceMap.Sources {
		path := filepath.Join(dir, source)
		if unescaped, err := url.PathUnescape(source); err == nil && !exists(path) {
			path = filepath.Join(dir, unescaped)
		}
		b.Files = append(b.Files, File{path, sourceMap.Contents[i]})
		sourceMap.Sources[i] = "source-" + strconv.Itoa(i)
	}
	sourceMap.Contents = nil
	encodedMap, err = json.Marshal(sourceMap)
	b.Code = Mend(string(code)) + "//# sourceMappingURL=data:application/json;base64," + base64.StdEncoding.EncodeToString(encodedMap)
	return b, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func load(args api.OnLoadArgs) (api.OnLoadResult, error) {
	file, err := os.Open(args.Path)
	if err != nil {
		return api.OnLoadResult{}, err
	}
	text, err := textfile.Read(file, sourceLimit)
	loader := api.LoaderJS
	if name := strings.ToLower(args.Path); strings.HasSuffix(name, "ts") {
		loader = api.LoaderTS
	} else if strings.HasSuffix(name, "json") {
		loader = api.LoaderJSON
	}
	return api.OnLoadResult{Contents: &text, Loader: loader}, err
}

var unresolved = regexp.MustCompile(`^Could not resolve (".*")`)

// failure words esbuild's errors as file:line:column, with the first one's line as its stack.
func failure(dir string, problems []api.Message) error {
	e := &event.Error{Code: CodeBuildFailed}
	var lines []string
	for _, problem := range problems[:min(len(problems), 5)] {
		text := problem.Text
		if name := unresolved.FindStringSubmatch(text); name != nil && (strings.HasPrefix(name[1], `"node:`) ||
			slices.ContainsFunc(problem.Notes, func(note api.Note) bool { return strings.Contains(note.Text, "built into node") })) {
			text = name[1] + " is built into Node, and a brain does not run on Node: it reaches the outside through `kernel`, `fetch` and tools. " +
				"For a Node program, use `brainflame watch -- COMMAND`"
		}
		if at := problem.Location; at != nil && at.File != "(entry)" {
			column := len([]rune(at.LineText[:min(at.Column, len(at.LineText))])) + 1
			text = fmt.Sprintf("%s:%d:%d: %s", at.File, at.Line, column, text)
			if e.Stack == "" {
				e.Stack = fmt.Sprintf("at %s:%d:%d\n%s", filepath.Join(dir, at.File), at.Line, column, numbered(at.Line, at.LineText, true))
			}
		}
		lines = append(lines, text)
	}
	e.Message = strings.Join(lines, "\n")
	return e
}

func numbered(number int, line string, failing bool) string {
	return fmt.Sprintf("%s%4d │ %.200s", map[bool]string{true: ">", false: " "}[failing], number, strings.TrimRight(line, "\r"))
}

// gojaPlace matches the place at the end of goja's error for code that it cannot compile.
var gojaPlace = regexp.MustCompile(`(?s)^(.*) at source-(\d+):(\d+):(\d+)$`)

// Refusal words goja's error for code that it cannot compile, with the brain's own file and line.
func (b *Bundle) Refusal(err error) error {
	e := &event.Error{Code: CodeBuildFailed, Message: "the engine cannot run this code: " + err.Error()}
	place := gojaPlace.FindStringSubmatch(err.Error())
	if place != nil {
		e.Stack = b.Trace(fmt.Sprintf("at source-%s:%s:%s(0)", place[2], place[3], place[4]))
	}
	if e.Stack != "" {
		first, _, _ := strings.Cut(e.Stack, "\n")
		e.Message = strings.TrimPrefix(first, "at ") + ": " + place[1]
	}
	return e
}

// gojaFrame matches a line of goja's stacks that lies in one of the files.
var gojaFrame = regexp.MustCompile(`(?m)^\s*at (?:(.*) \()?source-(\d+):(\d+):(\d+)\(\d+\)\)?$`)

// Trace rewrites one of goja's stacks: only the brain's own frames, by path, with
// the source around the innermost that is not a package's.
func (b *Bundle) Trace(stack string) string {
	var lines []string
	quoted := false
	for _, frame := range gojaFrame.FindAllStringSubmatch(stack, 24) {
		index, indexErr := strconv.Atoi(frame[2])
		line, lineErr := strconv.Atoi(frame[3])
		column, columnErr := strconv.Atoi(frame[4])
		if errors.Join(indexErr, lineErr, columnErr) != nil || index >= len(b.Files) {
			continue
		}
		file := b.Files[index]
		place := fmt.Sprintf("%s:%d:%d", file.Path, line, column+1)
		if frame[1] != "" {
			place = frame[1] + " (" + place + ")"
		}
		if lines = append(lines, "at "+place); quoted || strings.Contains(file.Path, "/node_modules/") {
			continue
		}
		source := strings.Split(strings.TrimRight(file.Text, "\r\n"), "\n")
		for n := max(line-2, 1); n <= min(line+2, len(source)); n++ {
			lines, quoted = append(lines, numbered(n, source[n-1], n == line)), true
		}
	}
	return strings.Join(lines, "\n")
}
