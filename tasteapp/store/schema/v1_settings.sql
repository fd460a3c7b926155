CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL  -- JSON
);

-- Every write changes the revision of its topics, so that other processes know what to reload.
CREATE TABLE revisions (
    topic TEXT PRIMARY KEY,
    revision INTEGER NOT NULL
);
