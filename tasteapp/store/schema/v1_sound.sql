-- Recomputable, and keyed by audio_id, so that a moved, retagged or duplicated file is analysed once.
CREATE TABLE sounds (
    id INTEGER PRIMARY KEY,
    audio_id TEXT NOT NULL UNIQUE,
    analyser_version INTEGER NOT NULL,
    attributes BLOB,  -- little-endian float32, in the order of ATTRIBUTE_NAMES; NULL if undecodable
    vector BLOB       -- little-endian float16; NULL for silence
);

-- Separate from sounds, which is read in full at startup. Only distinctive fingerprints are stored.
CREATE TABLE fingerprints (
    sound_id INTEGER PRIMARY KEY REFERENCES sounds ON DELETE CASCADE,
    seconds REAL NOT NULL,
    bits BLOB NOT NULL
);

-- One row per compared fingerprint. take is the cluster id, equal for one performance; NULL if inconclusive.
CREATE TABLE takes (
    sound_id INTEGER PRIMARY KEY REFERENCES sounds ON DELETE CASCADE,
    take INTEGER
);
