BEGIN TRANSACTION;
CREATE TABLE apps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    changes BIGINT NOT NULL DEFAULT 0,
    day BIGINT NOT NULL DEFAULT 0,
    new_users BIGINT NOT NULL DEFAULT 0  -- on that day
);
INSERT INTO "apps" VALUES(1,'player',43,20833,7);
INSERT INTO "apps" VALUES(2,'scores',7,20833,2);
CREATE TABLE batches (
    digest TEXT PRIMARY KEY,  -- a keyed hash
    time DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL
) WITHOUT ROWID;
INSERT INTO "batches" VALUES('d3a680a8671f7e359025456bbf78716f',1800086400.0,1800086520.0);
CREATE TABLE credentials (
    digest TEXT PRIMARY KEY,
    app BIGINT NOT NULL REFERENCES apps,
    profile BIGINT REFERENCES profiles ON DELETE CASCADE  -- set for a personal token
) WITHOUT ROWID;
INSERT INTO "credentials" VALUES('1ad489eddcef5e2e2615ce611e355f27f27ec20729728b88116488b5620a2561',2,NULL);
INSERT INTO "credentials" VALUES('4baacefbab99a5e2e0d9da82ec92655ca12b246fef3374c1ce31ff0dbfe7bb69',1,NULL);
INSERT INTO "credentials" VALUES('9e2c459c0b158cbfaa654ebd3b602e5a60312eb724de466a2b0126e6c540a75e',1,7);
CREATE TABLE evidence (
    profile BIGINT NOT NULL,
    item BIGINT NOT NULL,
    kind SMALLINT NOT NULL,
    purpose SMALLINT NOT NULL,
    moment BIGINT NOT NULL,  -- microseconds, for an event; 0 for what a later report replaces
    amount DOUBLE PRECISION NOT NULL,
    value DOUBLE PRECISION NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (profile, item, kind, purpose, moment)
) WITHOUT ROWID;
INSERT INTO "evidence" VALUES(1,2,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(1,3,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(1,5,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(1,6,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(2,1,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(2,1,1,0,0,0.6,0.17572,1800000000.0);
INSERT INTO "evidence" VALUES(2,2,0,0,0,1.0,0.5,1800086400.0);
INSERT INTO "evidence" VALUES(2,3,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(2,4,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(2,5,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(2,6,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(3,1,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(3,2,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(3,3,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(3,4,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(3,5,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(3,5,3,0,1800086400000001,1.0,0.1,1800086400.0);
INSERT INTO "evidence" VALUES(3,6,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(4,1,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(4,2,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(4,3,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(4,4,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(4,5,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(4,6,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(5,1,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(5,2,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(5,4,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(5,5,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(6,1,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(6,3,0,0,0,1.0,0.25,1800000000.0);
INSERT INTO "evidence" VALUES(6,4,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(6,6,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(7,1,0,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(7,1,1,0,0,1.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(7,2,2,0,0,12.0,1.0,1800000000.0);
INSERT INTO "evidence" VALUES(7,4,3,0,1800000000000001,1.0,0.1,1800000000.0);
INSERT INTO "evidence" VALUES(7,7,0,0,0,1.0,0.5,1800000000.0);
INSERT INTO "evidence" VALUES(7,9,0,0,0,1.0,0.75,1800000000.0);
INSERT INTO "evidence" VALUES(7,10,2,0,1799999400000001,1.0,0.9,1799999400.0);
INSERT INTO "evidence" VALUES(8,16,0,2,0,1.0,0.25,1800000000.0);
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    normal TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL,
    type SMALLINT NOT NULL,
    same_as BIGINT  -- the oldest row for this item, if this is an alias
);
INSERT INTO "items" VALUES(1,'album:jazz0','album:jazz0',3,NULL);
INSERT INTO "items" VALUES(2,'album:jazz1','album:jazz1',3,NULL);
INSERT INTO "items" VALUES(3,'album:jazz2','album:jazz2',3,NULL);
INSERT INTO "items" VALUES(4,'album:metal0','album:metal0',3,NULL);
INSERT INTO "items" VALUES(5,'album:metal1','album:metal1',3,NULL);
INSERT INTO "items" VALUES(6,'album:metal2','album:metal2',3,NULL);
INSERT INTO "items" VALUES(7,'album:old key','album:old key',3,3);
INSERT INTO "items" VALUES(8,'person:name:bjork','person:name:Björk',4,NULL);
INSERT INTO "items" VALUES(9,'recording:name:bjork|joga|','recording:name:Björk|Jóga',1,NULL);
INSERT INTO "items" VALUES(10,'recording:partita','recording:partita',1,NULL);
INSERT INTO "items" VALUES(11,'album:name:nighttrio|bluehours|','album:name:The Night Trio|Blue Hours',3,3);
INSERT INTO "items" VALUES(12,'person:name:nighttrio','person:name:The Night Trio',4,NULL);
INSERT INTO "items" VALUES(16,'composition:name:bach|partita|','composition:partita',0,NULL);
INSERT INTO "items" VALUES(17,'composition:partita','composition:partita',0,16);
INSERT INTO "items" VALUES(18,'concert:spring','concert:spring',5,NULL);
INSERT INTO "items" VALUES(19,'person:name:bach','person:name:Bach',4,NULL);
INSERT INTO "items" VALUES(22,'person:listener:0000000000000003','person:listener:0000000000000003',4,NULL);
CREATE TABLE links (
    item BIGINT NOT NULL,
    app BIGINT NOT NULL REFERENCES apps,
    role TEXT NOT NULL,
    position INTEGER NOT NULL,
    target BIGINT NOT NULL, founding SMALLINT NOT NULL DEFAULT 1,
    PRIMARY KEY (item, app, role, position)
) WITHOUT ROWID;
INSERT INTO "links" VALUES(3,1,'performer',0,12,1);
INSERT INTO "links" VALUES(5,2,'composer',1,19,0);
INSERT INTO "links" VALUES(9,1,'performer',0,8,1);
INSERT INTO "links" VALUES(10,2,'composition',2,16,1);
INSERT INTO "links" VALUES(16,2,'composer',0,19,1);
INSERT INTO "links" VALUES(16,2,'composer',1,19,1);
INSERT INTO "links" VALUES(18,2,'programme',3,16,1);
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
) WITHOUT ROWID;
INSERT INTO "listings" VALUES(3,1,'album:jazz2','Blue Hours','The Night Trio',NULL,NULL,NULL,0);
INSERT INTO "listings" VALUES(5,2,'album:metal1','Fjörd',NULL,NULL,NULL,1800086400.0,0);
INSERT INTO "listings" VALUES(10,2,'recording:partita',NULL,NULL,NULL,NULL,1800000000.0,0);
INSERT INTO "listings" VALUES(16,2,'composition:partita','Partita','Bach',900.0,'{"tempo":54.0,"mode":"minor"}',1800000000.0,1);
INSERT INTO "listings" VALUES(18,2,'concert:spring',NULL,NULL,NULL,NULL,1800000000.0,0);
CREATE TABLE pool (
    name TEXT NOT NULL,
    schema_version INTEGER NOT NULL,
    secret_check TEXT NOT NULL,  -- shows that a process holds the right hash key; the key cannot be had from it
    catalogue_revision BIGINT NOT NULL DEFAULT 0,
    fitting_until DOUBLE PRECISION NOT NULL DEFAULT 0
);
INSERT INTO "pool" VALUES('00000000000000000000000000000001',2,'4f51a52fce69fff9f7878bd3e1a3c956',3,1800086401.0);
CREATE TABLE profiles (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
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
INSERT INTO "profiles" VALUES(1,'27304a672b418460f2a07acca44bfa32',1,1800000000.0,1800000000.0,1,NULL,0,NULL,NULL);
INSERT INTO "profiles" VALUES(2,'5e7ae7a9015a03775de01d355848ca28',1,1800000000.0,1800086400.0,3,NULL,0,NULL,NULL);
INSERT INTO "profiles" VALUES(3,'1d5bf1ccfe0275b76605fcb3dca37740',1,1800000000.0,1800086400.0,2,NULL,0,NULL,NULL);
INSERT INTO "profiles" VALUES(4,'7116cdd9bdaf4a2e7ef9bf773bbb5497',1,1800000000.0,1800000000.0,1,NULL,0,NULL,NULL);
INSERT INTO "profiles" VALUES(5,'db0e46abc022a2f686f24094e8f90cbf',1,1800000000.0,1800000000.0,1,NULL,0,NULL,NULL);
INSERT INTO "profiles" VALUES(6,'12edcecc3d9604b2106f1f9005e16b76',1,1800000000.0,1800000000.0,1,NULL,0,NULL,NULL);
INSERT INTO "profiles" VALUES(7,'835706c002fc5c399dc50642fc1f2a4a',1,1800000000.0,1800000000.0,5,22,1,'0000000000000003','Blue Note');
INSERT INTO "profiles" VALUES(8,'835706c002fc5c399dc50642fc1f2a4a',2,1800000000.0,1800000000.0,1,NULL,0,NULL,NULL);
INSERT INTO "profiles" VALUES(9,'e3d9ee304cd9853680425cd7847b610c',2,1800000000.0,1800000000.0,0,19,0,NULL,NULL);
CREATE TABLE questions (
    profile BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    item BIGINT NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (profile, item)
) WITHOUT ROWID
;
INSERT INTO "questions" VALUES(7,4,1800000000.0);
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
INSERT INTO "reviews" VALUES('0000000000000004',7,1,'It''s superb;
play it 100% loud?',1.0,0.78101,1,1800000000.0);
INSERT INTO "reviews" VALUES('0000000000000005',2,1,'Bland.',NULL,0.17572,0,1800000000.0);
CREATE TABLE shares (
    profile BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    app BIGINT NOT NULL REFERENCES apps,
    PRIMARY KEY (profile, app)
) WITHOUT ROWID;
INSERT INTO "shares" VALUES(7,2);
CREATE TABLE spellings (
    item BIGINT NOT NULL,
    app BIGINT NOT NULL,
    key TEXT NOT NULL,
    PRIMARY KEY (item, app)
) WITHOUT ROWID;
INSERT INTO "spellings" VALUES(1,1,'album:jazz0');
INSERT INTO "spellings" VALUES(2,1,'album:jazz1');
INSERT INTO "spellings" VALUES(3,1,'album:jazz2');
INSERT INTO "spellings" VALUES(4,1,'album:metal0');
INSERT INTO "spellings" VALUES(5,1,'album:metal1');
INSERT INTO "spellings" VALUES(5,2,'album:metal1');
INSERT INTO "spellings" VALUES(6,1,'album:metal2');
INSERT INTO "spellings" VALUES(7,1,'album:old key');
INSERT INTO "spellings" VALUES(8,1,'person:name:Björk');
INSERT INTO "spellings" VALUES(9,1,'recording:name:Björk|Jóga');
INSERT INTO "spellings" VALUES(10,1,'recording:partita');
INSERT INTO "spellings" VALUES(10,2,'recording:partita');
INSERT INTO "spellings" VALUES(11,1,'album:name:The Night Trio|Blue Hours');
INSERT INTO "spellings" VALUES(12,1,'person:name:The Night Trio');
INSERT INTO "spellings" VALUES(16,2,'composition:partita');
INSERT INTO "spellings" VALUES(17,2,'composition:partita');
INSERT INTO "spellings" VALUES(18,2,'concert:spring');
INSERT INTO "spellings" VALUES(19,2,'person:name:Bach');
INSERT INTO "spellings" VALUES(22,1,'person:listener:0000000000000003');
CREATE TABLE votes (
    review TEXT NOT NULL REFERENCES reviews ON DELETE CASCADE,
    profile BIGINT NOT NULL REFERENCES profiles ON DELETE CASCADE,
    vote TEXT NOT NULL,
    PRIMARY KEY (review, profile)
) WITHOUT ROWID;
INSERT INTO "votes" VALUES('0000000000000004',1,'helpful');
INSERT INTO "votes" VALUES('0000000000000004',2,'report');
CREATE INDEX items_same_as ON items (same_as) WHERE same_as IS NOT NULL;
CREATE UNIQUE INDEX profiles_handle ON profiles (handle) WHERE handle IS NOT NULL;
CREATE INDEX profiles_persona ON profiles (persona) WHERE persona IS NOT NULL;
CREATE INDEX credentials_profile ON credentials (profile);
CREATE INDEX batches_expiry ON batches (expires);
CREATE INDEX reviews_item ON reviews (item) WHERE public = 1;
CREATE INDEX votes_profile ON votes (profile);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('apps',2);
INSERT INTO "sqlite_sequence" VALUES('profiles',9);
INSERT INTO "sqlite_sequence" VALUES('items',22);
COMMIT;
