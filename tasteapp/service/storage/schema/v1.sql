-- {id} and {clustered} are substituted for each database. Kinds, purposes and types are numbered in vocabulary.py.
CREATE TABLE pool (
    name TEXT NOT NULL,
    schema_version INTEGER NOT NULL,
    secret_check TEXT NOT NULL,  -- an HMAC that verifies the hash key without revealing it
    catalogue_revision BIGINT NOT NULL DEFAULT 0,
    fitting_until DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE TABLE apps (
    id {id},
    name TEXT NOT NULL UNIQUE,
    changes BIGINT NOT NULL DEFAULT 0,
    day BIGINT NOT NULL DEFAULT 0,
    new_users BIGINT NOT NULL DEFAULT 0  -- on that day
);
CREATE TABLE items (
    id {id},
    normal TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL,
    type SMALLINT NOT NULL,
    same_as BIGINT  -- the oldest row for this item, if this is an alias
);
CREATE INDEX items_same_as ON items (same_as) WHERE same_as IS NOT NULL;
-- The key by which an app last called an item. Another app's aliases must not change the keys in its replies.
CREATE TABLE spellings (
    item BIGINT NOT NULL,
    app BIGINT NOT NULL,
    key TEXT NOT NULL,
    PRIMARY KEY (item, app)
){clustered};
CREATE TABLE listings (
    item BIGINT NOT NULL,
    app BIGINT NOT NULL REFERENCES apps,
    key TEXT NOT NULL,
    name TEXT,
    maker TEXT,
    seconds DOUBLE PRECISION,
    attributes TEXT,
    released DOUBLE PRECISION,
    public SMALLINT NOT NULL,
    PRIMARY KEY (item, app)
){clustered};
CREATE TABLE links (
    item BIGINT NOT NULL,
    app BIGINT NOT NULL REFERENCES apps,
    role TEXT NOT NULL,
    position INTEGER NOT NULL,
    target BIGINT NOT NULL,
    PRIMARY KEY (item, app, role, position)
){clustered};
CREATE TABLE profiles (
    id {id},
    person TEXT NOT NULL,  -- a keyed hash
    app BIGINT NOT NULL REFERENCES apps,
    created DOUBLE PRECISION NOT NULL,
    written DOUBLE PRECISION NOT NULL,
    revision BIGINT NOT NULL DEFAULT 0,
    persona BIGINT,
    discoverable SMALLINT NOT NULL DEFAULT 0,
    handle TEXT,
    pen_name TEXT,
    UNIQUE (person, app)
);
CREATE UNIQUE INDEX profiles_handle ON profiles (handle) WHERE handle IS NOT NULL;
CREATE INDEX profiles_persona ON profiles (persona) WHERE persona IS NOT NULL;
CREATE TABLE shares (
    profile BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    app BIGINT NOT NULL REFERENCES apps,
    PRIMARY KEY (profile, app)
){clustered};
CREATE TABLE credentials (
    digest TEXT PRIMARY KEY,
    app BIGINT NOT NULL REFERENCES apps,
    profile BIGINT REFERENCES profiles ON DELETE CASCADE  -- set for a personal token
){clustered};
CREATE INDEX credentials_profile ON credentials (profile);
-- No foreign keys: checking them would halve the speed of loading.
CREATE TABLE evidence (
    profile BIGINT NOT NULL,
    item BIGINT NOT NULL,
    kind SMALLINT NOT NULL,
    purpose SMALLINT NOT NULL,
    moment BIGINT NOT NULL,  -- microseconds, for an event; 0 for a row that a later write replaces
    amount DOUBLE PRECISION NOT NULL,
    value DOUBLE PRECISION NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (profile, item, kind, purpose, moment)
){clustered};
CREATE TABLE batches (
    digest TEXT PRIMARY KEY,  -- a keyed hash
    time DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL
){clustered};
CREATE INDEX batches_expiry ON batches (expires);
CREATE TABLE reviews (
    id TEXT PRIMARY KEY,
    profile BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    item BIGINT NOT NULL,
    text TEXT NOT NULL,
    value DOUBLE PRECISION,
    sentiment DOUBLE PRECISION NOT NULL,
    public SMALLINT NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    UNIQUE (profile, item)
);
CREATE INDEX reviews_item ON reviews (item) WHERE public = 1;
CREATE TABLE votes (
    review TEXT NOT NULL REFERENCES reviews ON DELETE CASCADE,
    profile BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    vote TEXT NOT NULL,
    PRIMARY KEY (review, profile)
){clustered};
CREATE INDEX votes_profile ON votes (profile);
CREATE TABLE questions (
    profile BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    item BIGINT NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (profile, item)
){clustered}
