package launch

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/brainflame/brainflame/internal/bundle"
	"github.com/brainflame/brainflame/internal/textfile"
)

// An Offer is a brain for the home screen. Ref is for [Launcher.Prepare].
type Offer struct{ Name, Description, Ref string }

var (
	declaresLoop = regexp.MustCompile(`(?m)^\s*loop\s*\(`)
	firstComment = regexp.MustCompile(`^\s*//\s*([^\r\n]*)`)
)

// Offers lists the Go brains, and then the TypeScript ones in the current folder and
// in ./brains. It runs none of their code.
func (l *Launcher) Offers() (offers []Offer) {
	for _, brain := range l.Brains {
		offers = append(offers, Offer{brain.Name, brain.Description, brain.Name})
	}
	paths := []string{"."}
	for _, dir := range []string{".", "brains"} {
		entries, _ := os.ReadDir(dir) // a folder that cannot be read offers nothing
		for _, entry := range entries {
			if name := entry.Name(); name[0] != '.' && name != "node_modules" && (!entry.Type().IsRegular() || bundle.IsScript(name)) {
				paths = append(paths, "./"+filepath.Join(dir, name))
			}
		}
	}
	seen := map[string]bool{}
	for _, path := range paths {
		layout, err := bundle.Find(path)
		if err != nil || seen[layout.Main] {
			continue
		}
		seen[layout.Main] = true
		var text string
		if file, err := os.Open(layout.Main); err == nil {
			text, _ = textfile.Read(file, 1<<20)
		}
		if layout.Config == "" && !declaresLoop.MatchString(text) {
			continue // some other program
		}
		offer := Offer{Name: strings.Replace(path, "./brains/", "brains/", 1), Description: "A TypeScript brain", Ref: path}
		if path == "." {
			offer.Name = layout.Name
		}
		if comment := firstComment.FindStringSubmatch(text); comment != nil {
			offer.Description = comment[1]
		}
		offers = append(offers, offer)
	}
	return offers
}
