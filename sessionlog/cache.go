package sessionlog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/brainflame/brainflame/flame"
	"github.com/brainflame/brainflame/internal/index"
)

const totalsLost = "the totals of ticks that --keep removed are lost, so its totals cover only what is left"

// A cache is where a reader's index stands.
type cache struct {
	isClosed atomic.Bool

	mu sync.Mutex
	// private, if set, holds the index in place of the file.
	private *builder
	// rebuilds counts them, and edges those that have moved the edges of blocks.
	rebuilds, edges int
}

func (c *cache) close() {
	c.isClosed.Store(true)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropPrivate()
}

func (c *cache) dropPrivate() {
	if c.private != nil {
		c.private.close()
		c.private = nil
	}
}

func (c *cache) checkOpen() error {
	if c.isClosed.Load() {
		return errClosed
	}
	return nil
}

// A rebuildMeter reports a rebuild's progress, and tells it when to stop.
type rebuildMeter struct {
	index.Reading
	cache   *cache
	builder *builder
}

func (m rebuildMeter) stopped() error {
	if m.Context == nil || m.Context.Err() == nil {
		return m.cache.checkOpen()
	}
	err, cause := m.Context.Err(), context.Cause(m.Context)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

// all counts the seqs, and one more for putting the index in its place.
func (m rebuildMeter) all() int64 { return max(m.builder.session.lastSeq, m.builder.folded.seq) + 2 }

func (m rebuildMeter) report(done int64) {
	if m.Progress != nil {
		m.Progress(done, m.all())
	}
}

func (m rebuildMeter) tick() error {
	m.report(m.builder.folded.seq + 1)
	return m.stopped()
}

// rebuild makes the index again, and puts it in the file if it may. r.cache.mu is held, and r.mu is not.
func (r *Reader) rebuild() error {
	r.mu.Lock()
	meter := rebuildMeter{Reading: r.reading, cache: &r.cache}
	r.mu.Unlock()
	err := meter.stopped()
	if err == nil {
		meter.builder, err = newBuilder(r.path)
	}
	if err == nil {
		err = r.rebuildWith(meter.builder, meter)
	}
	if isCorrupt(err) {
		return explain(r.path, err)
	}
	if err != nil {
		return fmt.Errorf("cannot rebuild the index of %s: %w", r.path, err)
	}
	meter.report(meter.all())
	return nil
}

func (r *Reader) rebuildWith(b *builder, meter rebuildMeter) error {
	c := &r.cache
	defer func() {
		if c.private != b {
			b.close()
		}
	}()
	if err := b.catchUp(meter.tick); err != nil {
		return err
	}
	hasOldEdges, err := b.hasOldEdges(meter.tick)
	if err != nil {
		return err
	}
	// The last chance to stop without having touched the file.
	if err := meter.tick(); err != nil {
		return err
	}
	// Whatever keeps it out of the file, be it a lock or a full disk, the private one serves as well.
	isInstalled := b.mayInstall(r.path) && b.install(r.path, meter.tick) == nil
	if err := meter.stopped(); err != nil && !isInstalled {
		return err
	}
	c.dropPrivate()
	if !isInstalled {
		c.private = b
	}
	c.rebuilds++
	if !hasOldEdges {
		c.edges++
	}
	r.noteLoss(b)
	return nil
}

// noteLoss makes it known, once, if the builder has found that totals are gone.
func (r *Reader) noteLoss(b *builder) {
	if !b.hasLostTotals() {
		return
	}
	r.mu.Lock()
	isNews := r.lostTotals == ""
	r.lostTotals = totalsLost
	tell := r.reading.Lost
	r.mu.Unlock()
	if isNews && tell != nil {
		tell(idOf(r.path), totalsLost)
	}
}

// extendPrivate brings the private index up to what is committed. r.cache.mu is held.
func (r *Reader) extendPrivate() (flame.Extent, error) {
	b := r.cache.private
	if err := b.catchUp(r.cache.checkOpen); err != nil {
		// Its roller may be in the middle of anything.
		r.cache.dropPrivate()
		return flame.Extent{}, explain(r.path, err)
	}
	r.noteLoss(b)
	// A trace expects rollups wherever the gate has been, and lost totals may leave it none at the end.
	gated := min(b.session.gatedSeq, b.sealed.seq)
	return flame.Extent{Blocks: b.blocks, LastSeq: b.session.lastSeq, Gated: gated}, nil
}

// mendIndex rebuilds the index of a session that is to be resumed, if a writer could not carry it on.
func mendIndex(path string) error {
	r, err := Open(path)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // read only
	trace, err := r.Trace()
	if err != nil {
		return err
	}
	// These are the nodes that a writer will read back, to merge them.
	nodes := &traceSource{r: r, blocks: trace.Extent().Blocks, edges: r.cache.edges}
	for level, count := 0, nodes.blocks; count > 0; level, count = level+1, count>>index.FanBits {
		merged := count >> index.FanBits << index.FanBits
		for part := index.Head; part <= index.World; part++ {
			_, err := nodes.Rollups(part.Key(level, merged), part.Key(level, count)-1)
			if errors.Is(err, index.ErrDamaged) {
				return nil // it has been rebuilt, with other edges
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
