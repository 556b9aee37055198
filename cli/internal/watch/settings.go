package watch

import (
	"fmt"
	"os"
	"strings"

	"github.com/joho/godotenv"

	"github.com/brainflame/brainflame/internal/kernel"
	"github.com/brainflame/brainflame/internal/textfile"
	"github.com/brainflame/brainflame/internal/wire"
)

// hideSettings has the load hide the credentials that the program is started with.
func hideSettings(load *kernel.Load, options Options) {
	load.Keys = kernel.SecretsOf(os.Getenv(wire.Chat.KeyVariable), os.Getenv(wire.Anthropic.KeyVariable))
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		load.LearnFrom(name, value)
	}
	for i, argument := range options.Command {
		name, value, hasValue := strings.Cut(argument, "=")
		switch {
		case hasValue && !strings.Contains(name, " "):
			load.LearnFrom(name, value)
		case strings.HasPrefix(argument, "--") && i+1 < len(options.Command):
			load.LearnFrom(name, options.Command[i+1])
		}
	}
}

// defaultsFor gives the variables that the program gets unless the user has set them.
func defaultsFor(options Options) (variables []string) {
	if options.Attended {
		variables = append(variables, "PYTHONUNBUFFERED=1") // into a pipe, Python would print nothing until its end
	}
	if options.Record != nil && !options.Live {
		for _, protocol := range []*wire.Protocol{wire.Chat, wire.Anthropic} {
			variables = append(variables, protocol.KeyVariable+"=rerun") // an SDK does not start without one
		}
	}
	return variables
}

// warn says what the user should know before the program starts.
func (p *Program) warn(loading *kernel.Span) {
	if p.options.Record != nil {
		loading.Notify("tools", "the record answers the program's model calls, but its own tools run for real")
		return
	}
	inFile := dotEnv()
	for _, route := range p.options.Routes {
		if route.IsDefault && inFile[route.Variable] != "" {
			loading.Notify("dotenv", fmt.Sprintf(".env sets %s, but the environment wins over that, and watch has set it there: calls go to %s. "+
				"To use the address in .env, export it before you run watch", route.Variable, route.Base.Host))
		}
	}
}

// dotEnv gives nothing unless the current folder has a .env that can be read.
func dotEnv() map[string]string {
	const limit = 1 << 20
	stat, err := os.Stat(".env")
	if err != nil || !stat.Mode().IsRegular() { // a secrets manager may keep a FIFO there
		return nil
	}
	file, err := os.Open(".env")
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // read only
	text, _ := textfile.Read(file, limit)
	variables, _ := godotenv.Unmarshal(text)
	return variables
}
