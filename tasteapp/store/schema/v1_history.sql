CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    format TEXT NOT NULL,
    name TEXT NOT NULL,
    imported_at REAL NOT NULL,
    library TEXT,  -- equal for all exports of one library; null for a listening history
    as_of REAL NOT NULL DEFAULT 0,  -- the export's date, derived from its content
    saved_at REAL NOT NULL DEFAULT 0,  -- the file's modification time, which breaks ties
    digest TEXT UNIQUE  -- of the content, so that a second import is recognised
);

-- A song's metadata in each import. A row without a batch stores the song's added_at from before any import.
CREATE TABLE entries (
    song_id INTEGER NOT NULL REFERENCES songs,
    batch_id INTEGER REFERENCES batches ON DELETE CASCADE,
    key TEXT,  -- identifies the song in later exports from the same source
    tags TEXT,  -- JSON
    location TEXT,
    added_at REAL
);
CREATE INDEX entries_by_song ON entries (song_id);

-- No cascade from songs, so that deleting a song cannot delete its history implicitly.
-- A listen in two imports is stored for each, so that either can be undone. Reading deduplicates them.
CREATE TABLE listens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    song_id INTEGER NOT NULL REFERENCES songs,
    at REAL NOT NULL,
    began INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    heard REAL,
    position REAL,
    batch_id INTEGER REFERENCES batches ON DELETE CASCADE  -- null for local listens
);
CREATE INDEX listens_by_song ON listens (song_id);

CREATE TABLE totals (
    song_id INTEGER NOT NULL REFERENCES songs,
    source TEXT NOT NULL,
    plays INTEGER NOT NULL DEFAULT 0,
    skips INTEGER NOT NULL DEFAULT 0,
    last_played REAL,
    last_skipped REAL,
    as_of REAL NOT NULL,
    batch_id INTEGER REFERENCES batches ON DELETE CASCADE  -- null for counts read from tags
);
CREATE INDEX totals_by_song ON totals (song_id);

-- A newer export of a library overrides an older one's values for the same song, until it is undone.
CREATE VIEW replacements AS
SELECT old.id AS old_batch, new.id AS new_batch FROM batches AS old JOIN batches AS new USING (format, library)
WHERE (new.as_of, new.saved_at, new.id) > (old.as_of, old.saved_at, old.id);

CREATE VIEW current_totals AS
SELECT * FROM totals WHERE batch_id IS NULL OR batch_id NOT IN (SELECT old_batch FROM replacements) OR NOT EXISTS (
    SELECT 1 FROM entries JOIN replacements ON new_batch = entries.batch_id
    WHERE entries.song_id = totals.song_id AND old_batch = totals.batch_id
);

CREATE VIEW current_opinions AS
SELECT * FROM opinions WHERE batch_id IS NULL OR batch_id NOT IN (SELECT old_batch FROM replacements) OR NOT EXISTS (
    SELECT 1 FROM entries JOIN replacements ON new_batch = entries.batch_id
    WHERE entries.song_id = opinions.song_id AND old_batch = opinions.batch_id
);
