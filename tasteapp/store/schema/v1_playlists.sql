-- Each import stores its own copy of a playlist, so that undoing it restores the previous copy.
CREATE TABLE playlists (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    search TEXT,  -- a saved search has this, and no entries
    source TEXT,  -- equal for every copy of one imported playlist
    batch_id INTEGER REFERENCES batches ON DELETE CASCADE  -- null if the user created or edited it
);
CREATE INDEX playlists_by_source ON playlists (source);

CREATE TABLE playlist_entries (
    playlist_id INTEGER NOT NULL REFERENCES playlists ON DELETE CASCADE,
    position INTEGER NOT NULL,
    song_id INTEGER NOT NULL REFERENCES songs,
    PRIMARY KEY (playlist_id, position)
) WITHOUT ROWID;
CREATE INDEX playlist_entries_by_song ON playlist_entries (song_id);

INSERT INTO playlists (name, search) VALUES
    ('Favourites', 'rating:>=4'),
    ('Undiscovered', 'plays:0 skips:0'),
    ('Fading', 'plays:>=5 played:>1y');
