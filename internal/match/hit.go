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

// A Found is what a search of a data folder has found in one session.
type Found[Info any] struct {
	// Session may have only its ID and its Path if Err is set.
	Session Info
	// Hits are in the order of their seqs. One in the session's label comes first, with the Type "label" and the Seq 0.
	Hits []Hit
	// Err says why the session could not be searched to its end, and names it.
	Err error
}
