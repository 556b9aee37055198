package script

import (
	"context"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/brainflame/brainflame/internal/kernel"
)

// Math.random, crypto and Date repeat in a rerun. A tool does not run then, so what it draws
// or reads is real and unrecorded, and shifts nothing of the brain's.

// chance is a load's random numbers. They begin anew at each tick, so that code which draws
// one more changes that tick alone.
type chance struct {
	seed       string
	wake, tick int
	// These are made on first use in a tick. Being two, they keep crypto's from following Math.random's.
	numbers *rand.Rand
	bytes   *rand.ChaCha8
}

// moveTo takes the context of a hook or of the loop. The unload goes on with the last tick's numbers.
func (c *chance) moveTo(ctx context.Context) {
	span, _ := kernel.From(ctx, "a hook") // the runtime's own context has one
	at := span.Place()
	if at.Wake > 0 && (at.Wake != c.wake || at.Tick != c.tick) {
		*c = chance{seed: c.seed, wake: at.Wake, tick: at.Tick}
	}
}

func (c *chance) source(use string) *rand.ChaCha8 {
	return rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%s %s %d %d", c.seed, use, c.wake, c.tick)))
}

func (f *frame) isInTool() bool {
	span, _ := kernel.From(f.ctx, "a script") // every frame's context has one
	return span.IsInTool()
}

func (m *machine) random() float64 {
	if m.current.isInTool() {
		return rand.Float64()
	}
	if m.chance.numbers == nil {
		m.chance.numbers = rand.New(m.chance.source("Math.random"))
	}
	return m.chance.numbers.Float64()
}

func (m *machine) randomBytes(size int) []byte {
	bytes := make([]byte, size)
	if m.current.isInTool() {
		_, _ = cryptorand.Read(bytes) // it never fails
		return bytes
	}
	if m.chance.bytes == nil {
		m.chance.bytes = m.chance.source("crypto")
	}
	_, _ = m.chance.bytes.Read(bytes) // nor does this
	return bytes
}

func (m *machine) date() time.Time {
	if m.current.isInTool() {
		return time.Now()
	}
	return m.load.Date()
}
