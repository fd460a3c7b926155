CREATE TABLE opinions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    song_id INTEGER REFERENCES songs,
    group_key TEXT,
    aspect TEXT NOT NULL,
    value,  -- a number for stars and likes, text for a note, null to clear the previous value
    at REAL NOT NULL,
    origin TEXT NOT NULL,
    batch_id INTEGER REFERENCES batches ON DELETE CASCADE,
    CHECK ((song_id IS NULL) != (group_key IS NULL))
);
CREATE INDEX opinions_by_song ON opinions (song_id);

-- Manual overrides: the song is the same recording as same_as or, if that is null, as no other song.
CREATE TABLE links (
    song_id INTEGER PRIMARY KEY REFERENCES songs ON DELETE CASCADE,
    same_as INTEGER REFERENCES songs ON DELETE CASCADE
);
CREATE INDEX links_by_target ON links (same_as);
