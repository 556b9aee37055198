// Package flame folds a session's events into spans and totals, and lays them out
// in cells. It knows no terminal and no SQL.
//
// There is one fold, [Fold], and three users of it. An export streams events
// through it. The log's writer runs it inside a [Roller], which cuts the stream
// into blocks of a thousand events or more and sums each up. A [Trace] answers a
// viewer's questions from those rollups, and folds a block again only when the
// question is about what is inside it.
//
// # Why the cost follows the screen
//
// Every part of a rollup can be merged, so sixteen blocks make a node, sixteen
// nodes a larger one, and so on. A question about any range visits a few dozen
// nodes, and reads events only at the range's edges. A span counts towards the
// block that it ends in; one that crosses a block's edge is also stored by itself,
// so that a day-long wake can be drawn without reading either end of it.
//
// Holding all spans in memory was rejected because a day at 125 Hz has a hundred
// million; a flat list of blocks, because even its rollups take a second to read.
//
// # Rollups are a cache
//
// A [Roller] can make them all again from the events, except where the gate has removed
// some. Before it does, sessionlog has this package complete what must be kept of the block,
// and a rebuild takes that in place of its events.
package flame
