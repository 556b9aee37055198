package launch

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/brainflame/brainflame/internal/bundle"
	"github.com/brainflame/brainflame/internal/steer"
	"github.com/brainflame/brainflame/internal/textfile"
)

var (
	declaresLoop = regexp.MustCompile(`(?m)^\s*loop\s*\(`)
	firstComment = regexp.MustCompile(`^\s*//\s*([^\r\n]*)`)
)

// Offers lists the Go brains, and then the TypeScript ones in the current folder and
// in ./brains. It runs none of their code.
func (l *Launcher) Offers() (offers []steer.Offer) {
	for _, brain := range l.Brains {
		offers = append(offers, steer.Offer{Name: brain.Name, Description: brain.Description, Ref: brain.Name})
	}
	paths := []string{"."}
	for _, dir := range []string{".", "brains"} {
		entries, _ := os.ReadDir(dir) // a folder that cannot be read offers nothing
		for _, entry := range entries {
			name := entry.Name()
			if name[0] != '.' && name != "node_modules" && (!entry.Type().IsRegular() || bundle.IsScript(name)) {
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
		file, err := os.Open(layout.Main)
		if err == nil {
			text, _ = textfile.Read(file, 1<<20)
		}
		if layout.Config == "" && !declaresLoop.MatchString(text) {
			continue // some other program
		}
		offer := steer.Offer{Name: strings.Replace(path, "./brains/", "brains/", 1), Description: "A TypeScript brain", Ref: path}
		if path == "." {
			offer.Name = layout.Name
		}
		comment := firstComment.FindStringSubmatch(text)
		if comment != nil {
			offer.Description = comment[1]
		}
		offers = append(offers, offer)
	}
	return offers
}
