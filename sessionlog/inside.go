package sessionlog

import "github.com/brainflame/brainflame/internal/inside"

// These are what package inside gives of a Reader and of Options.
type (
	readerPart  = inside.Part[insideReader]
	optionsPart = inside.Part[folders]
)

// An insideReader does what only brainflame's own screens and commands ask of a reader.
type insideReader struct{ *Reader }

// folders has the functions on data folders that only those need. Any Options give them.
type folders struct{}
