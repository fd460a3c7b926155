-- AUTOINCREMENT, because scripts and playlists store song ids, which must never be reused.
CREATE TABLE songs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT,
    artist TEXT,
    album TEXT,
    album_artist TEXT,
    artists TEXT,
    composer TEXT,
    work TEXT,
    movement TEXT,
    movement_number INTEGER,
    disc INTEGER,
    track INTEGER,
    title_sort TEXT,
    artist_sort TEXT,
    album_sort TEXT,
    album_artist_sort TEXT,
    composer_sort TEXT,
    genre TEXT,
    year INTEGER,
    compilation INTEGER NOT NULL DEFAULT 0,
    length REAL,
    recording_mbid TEXT,
    release_mbid TEXT,
    artist_mbid TEXT,
    work_mbid TEXT,
    kind TEXT NOT NULL DEFAULT 'music',
    added_at REAL,
    hidden INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE folders (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    scanned INTEGER NOT NULL DEFAULT 0,  -- a scan has completed, so files found later are newly added
    online INTEGER NOT NULL DEFAULT 1
);

CREATE TABLE files (
    song_id INTEGER PRIMARY KEY REFERENCES songs ON DELETE CASCADE,
    path TEXT NOT NULL,
    size INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    audio_id TEXT,
    available INTEGER NOT NULL DEFAULT 1,
    reader_version INTEGER NOT NULL,
    track_gain REAL,
    track_peak REAL,
    album_gain REAL,
    album_peak REAL
);
CREATE INDEX files_by_path ON files (path);
CREATE INDEX files_by_audio ON files (audio_id);

CREATE TABLE scan_problems (
    path TEXT PRIMARY KEY,
    cause TEXT NOT NULL
);
