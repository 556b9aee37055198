package steer

// An Offer is a brain that can be launched, by its Ref.
type Offer struct{ Name, Description, Ref string }

// A Brain is one that this process runs. Its methods are safe for concurrent use.
type Brain interface {
	Target
	// Path is its session's file.
	Path() string
	// Start loads it, and returns at once.
	Start()
	State() State
	// Close unloads it and ends the session, which may take seconds.
	Close() error
}

// A State is what a brain's own process knows, and its log does not.
type State struct {
	Continuous bool
	// Problem says why the latest save was not loaded. It is empty when all is well.
	Problem string
	// Unheard counts the messages that wait for a load, and MayLoad tells whether one may still come.
	Unheard int
	MayLoad bool
	// LivesOn means that a watched program has been interrupted, and has neither ended nor gone back to work.
	LivesOn bool
	// NoInput says why a watched program or a rerun takes no typed lines. It is empty if it does.
	NoInput string
	// Rerun is set once a rerun has met a difference, or has ended without one.
	Rerun *Finding
}

// A Finding is what a rerun has come to. It never changes.
type Finding struct {
	// Summary is one line.
	Summary string
	// If it Differs, the event with the seq At is a notice that holds the diff. It may not be committed yet.
	Differs bool
	At      int64
}
