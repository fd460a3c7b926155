-- The Music Preference Service's predicted rating of each song, from 0 to 1.
CREATE TABLE predictions (
    song_id INTEGER PRIMARY KEY REFERENCES songs ON DELETE CASCADE,
    rating REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    confidence REAL NOT NULL,
    say REAL NOT NULL  -- the weight of the service's predictions for this user
);
