package payload

import (
	"iter"
	"maps"
)

// A Chunk marks an output as one piece of a message.
type Chunk struct {
	// Of is the same for all of a message's pieces. After the Final one it may be used again.
	Of    string
	Final bool
}

// A Joiner sorts entries into messages, for a caller who keeps an M for each. The zero
// value is ready for use.
type Joiner[M any] struct {
	open map[string]*M
}

// Add takes the next entry's chunk, which is nil for a message in one piece. It returns the
// entry's message, which is a new and zero M if the entry begins it.
func (j *Joiner[M]) Add(chunk *Chunk) (message *M, begins bool) {
	if chunk == nil {
		return new(M), true
	}
	message, continues := j.open[chunk.Of]
	if !continues {
		message = new(M)
	}
	if j.open == nil {
		j.open = map[string]*M{}
	}
	if chunk.Final {
		delete(j.open, chunk.Of)
	} else {
		j.open[chunk.Of] = message
	}
	return message, !continues
}

// Unfinished yields the messages whose final chunk has not come, in no order.
func (j *Joiner[M]) Unfinished() iter.Seq[*M] { return maps.Values(j.open) }
