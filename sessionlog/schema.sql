-- Format version 2, together with compact.sql and index.sql.
-- docs/events.md describes what of this is for users.

-- One row, kept up to date by every commit, so that listing reads nothing else.
CREATE TABLE session (
	brain         TEXT NOT NULL,
	status        TEXT NOT NULL,
	started_ms    INTEGER NOT NULL,
	opened_ns     INTEGER NOT NULL, -- Unix time of the latest creation or resume
	last_seq      INTEGER NOT NULL DEFAULT -1,
	last_ns       INTEGER NOT NULL DEFAULT 0,
	last_wake     INTEGER NOT NULL DEFAULT 0,
	events        INTEGER NOT NULL DEFAULT 0,
	wakes         INTEGER NOT NULL DEFAULT 0,
	complete      INTEGER NOT NULL DEFAULT 0,
	failed        INTEGER NOT NULL DEFAULT 0,
	interrupted   INTEGER NOT NULL DEFAULT 0,
	blocks        INTEGER NOT NULL DEFAULT 0,
	gated_seq     INTEGER NOT NULL DEFAULT -1,
	first_message TEXT NOT NULL DEFAULT '',
	index_version INTEGER NOT NULL DEFAULT 0,
	index_rows    INTEGER NOT NULL DEFAULT 0, -- in rollups and thinned; -1 once a writer has gone on without them
	block_events  INTEGER NOT NULL DEFAULT 4096
);

-- The same label may have several ids. Absent names are NULL.
CREATE TABLE labels (
	id        INTEGER PRIMARY KEY,
	type      TEXT NOT NULL,
	phase     TEXT,
	system    TEXT,
	entity    TEXT,
	component TEXT,
	run_id    TEXT,
	template  TEXT NOT NULL -- the payload of an event with this label and nothing else
);

-- The events, but for the chunks and cuts of compact.sql. A NULL number is 0.
CREATE TABLE log (
	seq      INTEGER PRIMARY KEY,
	ns       INTEGER NOT NULL,
	label    INTEGER NOT NULL,
	back     INTEGER, -- seq minus that of the start that it refers to
	wake     INTEGER,
	tick     INTEGER,
	duration INTEGER, -- nanoseconds
	skew     INTEGER, -- milliseconds by which the wall clock has left the monotonic one
	extra    TEXT
);

-- The entries, and the events of wakes, loads and unloads.
CREATE TABLE highlights (seq INTEGER PRIMARY KEY);
