package capsule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/brainflame/brainflame/internal/bundle"
)

// sourceName is what the engine's errors and stacks call the code.
const sourceName = "capsule-code"

var place = regexp.MustCompile(`(?: at )?` + sourceName + `:(\d+):\d+`)

// lineIn returns words for the first line of the code that a stack or an error names, or "".
func lineIn(text string) string {
	found := place.FindStringSubmatch(text)
	if found == nil {
		return ""
	}
	line, _ := strconv.Atoi(found[1]) // digits
	return onLine(line)
}

// onLine leaves out the line that opens the function around the code.
func onLine(line int) string { return fmt.Sprintf(", on line %d", line-1) }

// compile turns the code into an async function that returns its last expression.
func compile(code string) (*goja.Program, error) {
	built := api.Transform("(async () => {\n"+code+"\n})", api.TransformOptions{
		Loader: api.LoaderTS, Target: bundle.Target, Supported: bundle.Features, KeepNames: true,
		Sourcemap: api.SourceMapExternal, Sourcefile: sourceName, SourcesContent: api.SourcesContentExclude,
	})
	if len(built.Errors) > 0 {
		return nil, syntaxError(built.Errors[0])
	}
	text, err := returnLast(bundle.Mend(string(built.Code)))
	if err != nil {
		return nil, fmt.Errorf("SyntaxError: %w", err)
	}
	// The parser's own loader would open any file that a comment names.
	loader := parser.WithSourceMapLoader(func(string) ([]byte, error) { return built.Map, nil })
	tree, err := goja.Parse("", text+"//# sourceMappingURL=map", loader)
	if err != nil {
		return nil, err
	}
	program, err := goja.CompileAST(tree, false)
	if err != nil {
		return nil, errors.New(place.ReplaceAllStringFunc(err.Error(), lineIn))
	}
	return program, nil
}

func syntaxError(failure api.Message) error {
	at := failure.Location
	if at == nil {
		return errors.New(failure.Text)
	}
	if strings.HasPrefix(strings.TrimSpace(at.LineText), "import") {
		return errors.New("SyntaxError: the capsule has nothing to import; use files and console")
	}
	return errors.New("SyntaxError: " + failure.Text + onLine(at.Line))
}

// returnLast puts "return" before the function's last statement, if that is an expression.
func returnLast(text string) (string, error) {
	program, err := parser.ParseFile(nil, "", text, 0, parser.WithDisableSourceMaps)
	if err != nil {
		return "", err
	}
	last, ok := lastExpression(program.Body)
	if !ok {
		return text, nil
	}
	// esbuild begins each statement on a line of its own. Idx0 may lie after its opening brackets.
	at := strings.LastIndexByte(text[:last.Idx0()-1], '\n') + 1
	if naming.MatchString(text[at:]) {
		return text, nil
	}
	return text[:at] + "return " + text[at:], nil
}

// naming matches the statement that esbuild puts after a function's declaration, to keep its name.
var naming = regexp.MustCompile(`^\s*__name\([\w$]+, "`)

// lastExpression finds the last statement of the function that the program ends with, if that is an expression.
func lastExpression(body []ast.Statement) (*ast.ExpressionStatement, bool) {
	for depth := 0; len(body) > 0; depth++ {
		statement, ok := body[len(body)-1].(*ast.ExpressionStatement)
		if !ok || depth == 1 {
			return statement, ok
		}
		body = nil
		if function, ok := statement.Expression.(*ast.ArrowFunctionLiteral); ok {
			if block, ok := function.Body.(*ast.BlockStatement); ok {
				body = block.List
			}
		}
	}
	return nil, false
}
