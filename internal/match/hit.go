package match

// A Hit is a place where a session holds a text.
type Hit struct {
	// Seq is the event's, and for a message in pieces that of the first.
	Seq int64
	// Wake is the event's too, and for a message to the brain the wake that it led to. It is 0 if there is none.
	Wake int
	Type string
	// Text is the matching line, cut around the match. It holds nothing that a terminal would act on.
	Text string
}
