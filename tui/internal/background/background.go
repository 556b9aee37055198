// Package background keeps Bubble Tea from asking the terminal for its colour.
//
// Bubble Tea asks in its init, which stalls every command for five seconds on a
// terminal that does not answer. It skips the question if the answer is set. Go
// initialises ready packages in the order of their import paths, and this one sorts
// before github.com/charmbracelet. The UI asks by itself, and does not wait.
package background

import "github.com/charmbracelet/lipgloss"

func init() { lipgloss.SetHasDarkBackground(true) }
