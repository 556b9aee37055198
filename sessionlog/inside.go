package sessionlog

import "github.com/brainflame/brainflame/internal/inside"

// readerPart is what package inside gives of a Reader.
type readerPart = inside.Part[insideReader]

// An insideReader does what only brainflame's own screens and commands ask of a reader.
type insideReader struct{ *Reader }
