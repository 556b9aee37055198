package script

import (
	"context"
	"io"
	"sync"

	"github.com/brainflame/brainflame/internal/web"
)

// chunkLimit is the most that one read of a body gives.
const chunkLimit = 1 << 20

// A download holds a response's body until the brain reads it. It is filled whether or not
// the brain does, so that the end of a fetch is known and its signal can let go of it.
type download struct {
	// arrived wakes the one reader.
	arrived chan struct{}
	// done is closed when all has been written, and err is set.
	done chan struct{}

	mu     sync.Mutex
	chunks [][]byte
	writes int
	err    error
}

func newDownload() *download {
	return &download{arrived: make(chan struct{}, 1), done: make(chan struct{})}
}

// Write keeps apart the pieces whose sizes are recorded. A later one adds to the last chunk
// that is waiting, since each costs the engine a turn.
func (d *download) Write(piece []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	last := len(d.chunks) - 1
	d.writes++
	if d.writes <= web.MaxPieces || last < 0 || len(d.chunks[last])+len(piece) > chunkLimit {
		d.chunks = append(d.chunks, nil)
		last++
	}
	d.chunks[last] = append(d.chunks[last], piece...)
	select {
	case d.arrived <- struct{}{}:
	default:
	}
	return len(piece), nil
}

func (d *download) finish(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err = err
	if err == nil {
		d.err = io.EOF
	}
	close(d.done)
}

// take waits for the next chunk. After the last it gives io.EOF, or what cut the body short.
func (d *download) take(ctx context.Context) ([]byte, error) {
	for ctx.Err() == nil {
		chunk, err := d.takeWaiting()
		if chunk != nil || err != nil {
			return chunk, err
		}
		select {
		case <-d.arrived:
		case <-d.done:
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

func (d *download) takeWaiting() ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.chunks) == 0 {
		return nil, d.err
	}
	chunk := d.chunks[0]
	d.chunks[0] = nil
	d.chunks = d.chunks[1:]
	return chunk, nil
}
