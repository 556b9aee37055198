// Brainflame is terminal devtools for agent brains: it runs one, draws its thinking
// as a live flame graph, and keeps every session.
package main

import (
	"github.com/brainflame/brainflame/brains"
	"github.com/brainflame/brainflame/cli"
)

func main() { cli.Main(brains.All()...) }
