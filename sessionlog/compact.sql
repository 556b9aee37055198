-- What keeps a long chat small, and the views that undo it. Format 1 has only the view events.

-- Each distinct part of a model call, once: a text, such as a message, or a group of earlier parts.
CREATE TABLE parts (
	id      INTEGER PRIMARY KEY,
	hash    INTEGER NOT NULL, -- the first four bytes of the SHA-256 of members or text
	members TEXT,             -- a JSON array of ids
	text    TEXT
);
CREATE INDEX parts_by_hash ON parts (hash);

-- What the chunks of a streamed reply have in common. A chunk belongs to the latest stream that starts at or before it.
CREATE TABLE streams (
	first_seq INTEGER PRIMARY KEY,
	first_ns  INTEGER NOT NULL,
	label     INTEGER NOT NULL,
	parent    INTEGER, -- a seq
	wake      INTEGER,
	tick      INTEGER,
	skew      INTEGER,
	prefix    TEXT NOT NULL, -- the payload up to a chunk's text
	suffix    TEXT NOT NULL
);

-- These events have no row in log. Each is a highlight, and the gate removes none.
CREATE TABLE chunks (seq INTEGER PRIMARY KEY, later_ns INTEGER NOT NULL, text TEXT NOT NULL);

-- Where a row in log lacks something. A model call's start lacks the texts of parts, joined by
-- commas. Its end lacks those of the chunks that came since its start.
CREATE TABLE cuts (
	seq      INTEGER NOT NULL,
	at       INTEGER NOT NULL, -- in bytes of extra
	previous INTEGER NOT NULL, -- the at of the cut before, or 0
	parts    TEXT,             -- of a start: a JSON array of ids
	back     INTEGER,          -- of an end: as in log
	PRIMARY KEY (seq, at)
) WITHOUT ROWID;

-- A part's place is its way down the tree, written so that it sorts.
CREATE VIEW filled_cuts (seq, at, previous, filling) AS
SELECT seq, at, previous, CASE WHEN parts IS NULL THEN (
	SELECT group_concat(text, '') FROM (SELECT text FROM chunks WHERE seq BETWEEN cuts.seq - back AND cuts.seq ORDER BY seq)
) ELSE (
	WITH RECURSIVE tree (place, part) AS (
		SELECT printf('%06d', key), value FROM json_each(cuts.parts)
		UNION ALL
		SELECT place || char(48 + key), value
		FROM tree CROSS JOIN parts ON parts.id = part CROSS JOIN json_each(members)
		WHERE members NOT NULL AND value < part
	)
	SELECT group_concat((SELECT text FROM parts WHERE id = part), ',') FROM (SELECT part FROM tree ORDER BY place)
) END
FROM cuts;

-- Each row's extra as it was written. The cast makes substr count bytes.
CREATE VIEW written (seq, extra) AS
SELECT seq, CASE WHEN NOT EXISTS (SELECT 1 FROM cuts WHERE seq = log.seq) THEN extra ELSE (
	SELECT group_concat(substr(CAST(extra AS BLOB), previous + 1, at - previous) || filling, '')
	FROM (SELECT * FROM filled_cuts WHERE seq = log.seq ORDER BY at)
) || substr(CAST(extra AS BLOB), (SELECT max(at) FROM cuts WHERE seq = log.seq) + 1) END
FROM log;

-- The chunks, as rows of log. Without the casts SQLite cannot merge a query into a union of the two, and reads them whole.
CREATE VIEW chunk_rows (seq, ns, label, back, wake, tick, duration, skew, extra) AS
SELECT seq, CAST(first_ns + later_ns AS INTEGER), label, CAST(seq - parent AS INTEGER), wake, tick, CAST(NULL AS INTEGER), skew,
	CAST(prefix || text || suffix AS TEXT)
FROM chunks CROSS JOIN streams ON first_seq = (SELECT max(first_seq) FROM streams WHERE first_seq <= seq);

-- The data is put together outside the union, so that a query that does not ask for it does not pay for it.
CREATE VIEW events (seq, ms, ns, type, wake, tick, phase, system, data) AS
SELECT seq, (SELECT started_ms FROM session) + ns / 1000000 + ifnull(skew, 0), ns, type, wake, tick, phase, system,
	CASE
		WHEN extra IS NULL THEN fields
		WHEN fields = '{}' THEN whole
		ELSE substr(fields, 1, length(fields) - 1) || ',' || substr(CAST(whole AS BLOB), 2)
	END
FROM (
	SELECT *,
		json_replace(template, '$.tick', ifnull(tick, 0), '$.durationMs', ifnull(duration, 0) / 1e6) AS fields,
		CASE WHEN type GLOB 'kernel:engine:*' THEN (SELECT extra FROM written WHERE seq = stored.seq) ELSE extra END AS whole
	FROM (
		SELECT seq, ns, wake, tick, duration, skew, extra, type, phase, system, template FROM log JOIN labels ON id = label
		UNION ALL
		SELECT seq, ns, wake, tick, duration, skew, extra, type, phase, system, template FROM chunk_rows CROSS JOIN labels ON id = label
		ORDER BY seq
	) AS stored
);
