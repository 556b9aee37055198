package payload

// UnfinishedType is that of the event which says that a span's end will never come. It refers to
// the span's start, and has no payload. Without it such a span would run for as long as its session is live.
const UnfinishedType = "kernel:unfinished"
