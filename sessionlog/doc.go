// Package sessionlog keeps sessions: it writes, recovers, lists, reads and follows
// them, one SQLite file each. It also holds each brain's key-value store.
//
//	log, err := sessionlog.Create(sessionlog.DefaultDir(), brain.Name, sessionlog.Options{})
//	…
//	err = runtime.NewHost(brain, log, runtime.Options{}).Run(ctx)
//	err = errors.Join(err, log.Close())
//
// # The spool
//
// Recording an event appends a few bytes to a ring in a memory-mapped file beside
// the database. One goroutine drains the ring into SQLite. The brain thus never
// waits for SQLite, and when its process dies the operating system still holds
// every event whose call had returned. Whoever opens the session next runs the
// same drain. A buffer on the heap was rejected because it loses exactly the span
// that the process died in. Power loss is not covered.
//
// The writer holds an exclusive lock on the ring, which is how others tell a live
// session from a dead one. A full ring sheds telemetry, and counts what it shed.
// For the conversation it grows.
//
// # Damage
//
// Records carry checksums and events have consecutive numbers, so the drain can pass
// over what is damaged and say exactly how much that was. A live writer keeps its own
// copy of the ring's header and survives a fault in the mapping, so nothing that is done
// to the spool's file stops the brain. [Writer.Close] reports all of this.
//
// # Reading
//
// Readers see only what is committed, from a cursor of their own. A slow one
// delays nobody, in this process or another, and misses nothing unless the gate
// overtakes it, which it is told.
//
// # Chats
//
// The drain stores each distinct message of the model calls once, and the words of a streamed
// reply as narrow rows. Views put the events together again, so that Go's readers and plain
// SQL share one way of doing that. Compression was rejected because no SQL could undo it.
//
// # The index
//
// The rollups that a trace reads are a cache. Each has a checksum, and the session
// records their number and their version. [Reader.Trace] and [Resume] build them again
// from the events when any of those is wrong. That happens in a private database, which
// then replaces the file's index in one transaction, or stays with the reader if the file
// is read-only, locked or live. Rebuilding in place was rejected because it would hold
// the write lock for as long as it takes to read the session.
//
// A writer that meets a bad index goes on without it, and without the gate. Before the
// gate removes events, it moves their totals out of the cache, since nothing could make
// those again.
package sessionlog
