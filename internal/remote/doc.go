// Package remote makes a session's events of the spans and logs that another program has
// recorded with OpenTelemetry. It knows no wire format and no SQL.
//
// A log wants starts in the order of time. OpenTelemetry brings ends, children first, with
// traces overlapping. So a [Record] is first written to a [Stage], and only its place there,
// its ids and its times stay in memory. Once a trace is whole, a [Timeline] arranges those as
// a tree, and reads each record back as its start is due. A [Queue] decides when a trace that
// is still arriving counts as whole.
//
// Writing each span as it comes was rejected because a parent would have to be put before
// children that are committed already. Staging in SQLite was rejected because it would
// double the work of the one goroutine that may write there.
//
// What each framework calls things is in conventions.go, and nowhere else.
package remote
