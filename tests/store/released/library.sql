BEGIN TRANSACTION;
CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    format TEXT NOT NULL,
    name TEXT NOT NULL,
    imported_at REAL NOT NULL,
    library TEXT,  -- shared by all exports of one library; null for a history
    as_of REAL NOT NULL DEFAULT 0,  -- when the export was made, going by its content
    saved_at REAL NOT NULL DEFAULT 0,  -- the file's own time, which settles a tie
    digest TEXT UNIQUE  -- of the content, so that a second import is recognised
);
INSERT INTO "batches" VALUES(1,'itunes-xml','Library.xml',1625920020.0,'itunes:A1',1608640020.0,1617280020.0,'96486b50a7816b97b44cd004b285fc39638a7346406c7ae7a892343d5f81c772');
INSERT INTO "batches" VALUES(2,'lastfm','scrobbles.csv',1625920140.0,NULL,1617280020.0,1617280020.0,'ed51026da09aea004be27775286c357c4dc8f41a99bccfe8618683b63a138bc0');
CREATE TABLE entries (
    song_id INTEGER NOT NULL REFERENCES songs,
    batch_id INTEGER REFERENCES batches ON DELETE CASCADE,
    key TEXT,  -- finds the song again in the next export from the same source
    tags TEXT,  -- JSON
    location TEXT,
    added_at REAL
);
INSERT INTO "entries" VALUES(1,NULL,NULL,NULL,NULL,1600000020.0);
INSERT INTO "entries" VALUES(1,1,'1','{"title":"Tide","artist":"Nina Vale","album":"Harbour"}',NULL,NULL);
INSERT INTO "entries" VALUES(2,1,'2','{"title":"Ébb","artist":"Nina Vale","album":"Harbour"}',NULL,1600000020.0);
INSERT INTO "entries" VALUES(3,2,'Gull	Nina Vale	None	','{"title":"Gull","artist":"Nina Vale"}',NULL,NULL);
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
INSERT INTO "files" VALUES(1,'/music/tide.flac',221597,1600000020000000000,'26f77c657b8ad31205b73612',1,1,-6.5,NULL,NULL,NULL);
CREATE TABLE fingerprints (
    sound_id INTEGER PRIMARY KEY REFERENCES sounds ON DELETE CASCADE,
    seconds REAL NOT NULL,
    bits BLOB NOT NULL
);
INSERT INTO "fingerprints" VALUES(1,15.0,X'31D5F3A4E7A41E641C6E1D5C651E671A6339E3B193B590A390633C672CCD7FDD47DC877C8F609DE399E779067B14773C76BA168B168F9E938E53EA5339F239AEB4A8E4E1C4E16D473B673B771B95D395D3ACDF8CDE8C3C8C3458355233679327C713CED4CCDC59DC59885B8A5BAA17FF24B734671567456C6FDAEFDAEBD9E369D3719A719C919CB9FC3EE02ED7A8DFB19FB13BA5738776479F429F72B8B220BE20BDA6EDC6459345939B179B769B6C7A6C7668A6E98FCD8F865F8E5F625463C463E45EC31E139C939E938E53EA5339F239AEBCACE4E1C4E16D473B473B671B15D395D3ADDF8CDE8C3C8C34583552336793278713CED4CCDC59DC598C5B8A5BAA17FF24B7B4673467556C6FDAEFDAEFD9E369B3719A719CD19CB9FC3EE02ED7A8DFB19FB13BA57387774797429F72B8B220B620BDA6ADC645D345939B979B769B6C7A6C7668A6E98FCD8F865F8E5F625463C463E476C31E139C939CB0BDB831793111F311E30C686C486E4C73CC6394639D6EBA0EBAC6F2D5E1FDE7D9678BA7338B378B3F739672FE7AF90C790C6B8C68');
CREATE TABLE folders (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    scanned INTEGER NOT NULL DEFAULT 0,  -- a scan has run to its end, so whatever appears from now on is new
    online INTEGER NOT NULL DEFAULT 1
);
INSERT INTO "folders" VALUES(1,'/music',1,1);
CREATE TABLE links (
    song_id INTEGER PRIMARY KEY REFERENCES songs ON DELETE CASCADE,
    same_as INTEGER REFERENCES songs ON DELETE CASCADE
);
INSERT INTO "links" VALUES(2,NULL);
CREATE TABLE listens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    song_id INTEGER NOT NULL REFERENCES songs,
    at REAL NOT NULL,
    began INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    heard REAL,
    position REAL,
    batch_id INTEGER REFERENCES batches ON DELETE CASCADE  -- null for this player's own
);
INSERT INTO "listens" VALUES(1,1,1625920020.0,2,1,200.0,200.0,NULL);
INSERT INTO "listens" VALUES(2,3,1600000520.0,0,8,NULL,NULL,2);
INSERT INTO "listens" VALUES(3,3,1600009020.0,0,8,NULL,NULL,2);
INSERT INTO "listens" VALUES(4,1,1626006420.0,2,2,5.0,5.0,NULL);
CREATE TABLE opinions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    song_id INTEGER REFERENCES songs,
    group_key TEXT,
    aspect TEXT NOT NULL,
    value,  -- a number for stars and likes, text for a note, null to withdraw the one before
    at REAL NOT NULL,
    origin TEXT NOT NULL,
    batch_id INTEGER REFERENCES batches ON DELETE CASCADE,
    CHECK ((song_id IS NULL) != (group_key IS NULL))
);
INSERT INTO "opinions" VALUES(1,'song',1,NULL,'stars',3.0,1600000020.0,'tag',NULL);
INSERT INTO "opinions" VALUES(2,'song',2,NULL,'stars',4.0,1608640020.0,'import',1);
INSERT INTO "opinions" VALUES(3,'song',1,NULL,'stars',4.5,1626006420.0,'hand',NULL);
INSERT INTO "opinions" VALUES(4,'artist',NULL,'ninavale','like',1,1626006420.0,'hand',NULL);
INSERT INTO "opinions" VALUES(5,'artist',NULL,'ninavale','note','Saw her "live"',1626006420.0,'hand',NULL);
CREATE TABLE playlist_entries (
    playlist_id INTEGER NOT NULL REFERENCES playlists ON DELETE CASCADE,
    position INTEGER NOT NULL,
    song_id INTEGER NOT NULL REFERENCES songs,
    PRIMARY KEY (playlist_id, position)
) WITHOUT ROWID;
INSERT INTO "playlist_entries" VALUES(4,1,1);
INSERT INTO "playlist_entries" VALUES(5,1,1);
INSERT INTO "playlist_entries" VALUES(4,0,2);
INSERT INTO "playlist_entries" VALUES(5,0,2);
INSERT INTO "playlist_entries" VALUES(5,2,2);
CREATE TABLE playlists (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    search TEXT,  -- a saved search has this, and no entries
    source TEXT,  -- equal for every copy of one imported playlist
    batch_id INTEGER REFERENCES batches ON DELETE CASCADE  -- null for the listener's own, and once they edit it
);
INSERT INTO "playlists" VALUES(1,'Favourites','rating:>=4',NULL,NULL);
INSERT INTO "playlists" VALUES(2,'Undiscovered','plays:0 skips:0',NULL,NULL);
INSERT INTO "playlists" VALUES(3,'Fading','plays:>=5 played:>1y',NULL,NULL);
INSERT INTO "playlists" VALUES(4,'Road trip',NULL,'itunes:A1:Road trip',1);
INSERT INTO "playlists" VALUES(5,'Mine',NULL,NULL,NULL);
CREATE TABLE predictions (
    song_id INTEGER PRIMARY KEY REFERENCES songs ON DELETE CASCADE,
    rating REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    confidence REAL NOT NULL,
    say REAL NOT NULL  -- how far the service has earned this listener's trust
);
INSERT INTO "predictions" VALUES(2,0.75,0.5,1.0,0.4,1.0);
CREATE TABLE resume (
    part TEXT PRIMARY KEY,
    value BLOB NOT NULL
);
INSERT INTO "resume" VALUES('queue',X'83A8736F6E675F696473C41001000000000000000100000000000000A7726561736F6E738101AB41206661766F7572697465A6737570706C79C0');
INSERT INTO "resume" VALUES('place',X'83A5696E64657801A8706F736974696F6ECB4012000000000000A7736574746C6564C2');
CREATE TABLE revisions (
    topic TEXT PRIMARY KEY,
    revision INTEGER NOT NULL
);
INSERT INTO "revisions" VALUES('folders',3752146200797931168);
INSERT INTO "revisions" VALUES('sound',3195556834556790900);
INSERT INTO "revisions" VALUES('history',4424738297566177481);
INSERT INTO "revisions" VALUES('listens',3831465824365602990);
INSERT INTO "revisions" VALUES('opinions',98939551570895313);
INSERT INTO "revisions" VALUES('songs',1449350736776428392);
INSERT INTO "revisions" VALUES('playlists',3254011363882897933);
INSERT INTO "revisions" VALUES('settings',3967205470545246306);
INSERT INTO "revisions" VALUES('pool',423777520090363342);
CREATE TABLE scan_problems (
    path TEXT PRIMARY KEY,
    cause TEXT NOT NULL
);
INSERT INTO "scan_problems" VALUES('/music/empty.mp3','The file is empty');
CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL  -- JSON
);
INSERT INTO "settings" VALUES('window.theme','"dark"');
INSERT INTO "settings" VALUES('left_out','{"folders":[],"genres":["Christmas"]}');
INSERT INTO "settings" VALUES('mix_discovery','0.7');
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
INSERT INTO "songs" VALUES(1,'Tide','Nina Vale','Harbour',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,'Folk',2019,0,15.0,NULL,NULL,NULL,NULL,'music',1600000020.0,0);
INSERT INTO "songs" VALUES(2,'Ébb','Nina Vale','Harbour',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'music',1600000020.0,0);
INSERT INTO "songs" VALUES(3,'Gull','Nina Vale',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'music',NULL,1);
CREATE TABLE sounds (
    id INTEGER PRIMARY KEY,
    audio_id TEXT NOT NULL UNIQUE,
    analyser_version INTEGER NOT NULL,
    attributes BLOB,  -- little-endian float32, in the order of music.sound.ATTRIBUTES; NULL if undecodable
    vector BLOB       -- little-endian float16; NULL for silence
);
INSERT INTO "sounds" VALUES(1,'26f77c657b8ad31205b73612',1,X'0000F0429CC4603F85EB113F0000B0C17B14EE3F9A09D0444260653C00000000000030410000803F5EBA293F33339942D1227B40',X'B34061C09241A13BF5B51D3C5839724157A5DF3F1AB090399F34B0BF12BEF83A9DBAD7397B3D79B499B964BC2C3D5B3BC93D01B25E387D38723969BAAAAD4CB585306BB6D2B552B95DB6FD3886B50BBDDA39F4BBF3BD02B3283C19BC3DB8993A003F7B38F9B8DCB1AD3C14A72B3DDA386EADF23DE03112B4DB375AAF97B67DB4');
CREATE TABLE takes (
    sound_id INTEGER PRIMARY KEY REFERENCES sounds ON DELETE CASCADE,
    take INTEGER
);
INSERT INTO "takes" VALUES(1,1);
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
INSERT INTO "totals" VALUES(1,'tag',2,0,NULL,NULL,1600000020.0,NULL);
INSERT INTO "totals" VALUES(1,'itunes:A1',5,1,NULL,NULL,1608640020.0,1);
INSERT INTO "totals" VALUES(2,'itunes:A1',3,0,NULL,NULL,1608640020.0,1);
CREATE INDEX entries_by_song ON entries (song_id);
CREATE INDEX listens_by_song ON listens (song_id);
CREATE INDEX totals_by_song ON totals (song_id);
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
CREATE INDEX files_by_path ON files (path);
CREATE INDEX files_by_audio ON files (audio_id);
CREATE INDEX opinions_by_song ON opinions (song_id);
CREATE INDEX links_by_target ON links (same_as);
CREATE INDEX playlists_by_source ON playlists (source);
CREATE INDEX playlist_entries_by_song ON playlist_entries (song_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('playlists',5);
INSERT INTO "sqlite_sequence" VALUES('songs',3);
INSERT INTO "sqlite_sequence" VALUES('opinions',5);
INSERT INTO "sqlite_sequence" VALUES('batches',2);
INSERT INTO "sqlite_sequence" VALUES('listens',4);
COMMIT;
PRAGMA user_version = 1;
