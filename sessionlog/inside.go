package sessionlog

import (
	"github.com/brainflame/brainflame/internal/inside"
	"github.com/brainflame/brainflame/internal/payload"
)

// These are what package inside gives of a Reader, an Info and Options.
type (
	readerPart  = inside.Part[insideReader]
	infoPart    = inside.Part[payload.Provenance]
	optionsPart = inside.Part[folders]
)

// An insideReader does what only brainflame's own screens and commands ask of a reader.
type insideReader struct{ *Reader }

// folders has the functions on data folders that only those need. Any Options give them.
type folders struct{}

var _ = Options{}.optionsPart // which only other packages read
