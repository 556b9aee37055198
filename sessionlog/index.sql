-- The index: a cache, which is built again if anything is taken from it. internal/index
-- has the keys. A checksum is the CRC-32C of the key, as eight big-endian bytes, and the data.
CREATE TABLE rollups (key INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL);

-- The rollups that nothing could make again, because the gate has removed their events.
CREATE TABLE thinned (key INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL);

-- These let count(*) read a few bytes for each row in place of all its data.
CREATE INDEX rollups_keys ON rollups (key);
CREATE INDEX thinned_keys ON thinned (key);
