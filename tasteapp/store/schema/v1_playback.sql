-- Playback state as MessagePack. The part 'queue' is large and changes rarely; 'place' changes often.
CREATE TABLE resume (
    part TEXT PRIMARY KEY,
    value BLOB NOT NULL
);
