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
INSERT INTO "batches" VALUES(1,'tasteapp','other.json',1.79940667847961187362e+09,'tasteapp:',1.79940667554915618899e+09,1.79940667555947446821e+09,'8d41a6ca632566007c7b24d05df33701b093facb6c607fd88686fa5f5d8f818c');
INSERT INTO "batches" VALUES(2,'spreadsheet','all.csv',1.79940668222295665741e+09,'spreadsheet:rating',1.79940667924631476403e+09,1.79940667924631476403e+09,'e4f2fab46397985b1ce1da9ba94f001d5d40176f292c1e7f35f33c77d7fb7a4b');
INSERT INTO "batches" VALUES(3,'spreadsheet','party.csv',1.79940668492585182196e+09,'spreadsheet:rating',1.79940668276472640041e+09,1.79940668276472640041e+09,'be6acacaeee3b17793c88b395062f3e8f01be7a7c5457c64e8257dcc76c42e98');
INSERT INTO "batches" VALUES(4,'itunes-xml','old.xml',1.79940669060094404221e+09,'itunes:A1',1608640020.0,1.7994066864885504246e+09,'b5caf9b6b6db669433bc5605abd5ba71a09169656526826dc4dc71dcc1226cdd');
INSERT INTO "batches" VALUES(5,'itunes-xml','new.xml',1.79940669310231089587e+09,'itunes:A1',1799406691.0,1.79940669152180862428e+09,'5753ae21ecb534b6ad159efeac14fe67510f944fea44bfecb5437ddb49c2550d');
INSERT INTO "batches" VALUES(6,'spreadsheet','dated.csv',1.79940669526845431328e+09,'spreadsheet:rating',1330819200.0,1.79940669347884845729e+09,'12f1f6a84f0257c1dbc9927af540a2b4605c614a8f862c063adcf8471b0d4c8a');
CREATE TABLE entries (
    song_id INTEGER NOT NULL REFERENCES songs,
    batch_id INTEGER REFERENCES batches ON DELETE CASCADE,
    key TEXT,  -- finds the song again in the next export from the same source
    tags TEXT,  -- JSON
    location TEXT,
    added_at REAL
);
INSERT INTO "entries" VALUES(1,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(2,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(3,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(1,1,'Edited	Nina Vale	Harbour	/music/1.flac','{"title":"Edited","artist":"Nina Vale","album":"Harbour","length":0.2}','/music/1.flac',NULL);
INSERT INTO "entries" VALUES(2,1,'Echoed	Nina Vale	Harbour	/music/2.flac','{"title":"Echoed","artist":"Nina Vale","album":"Harbour","length":0.2}','/music/2.flac',NULL);
INSERT INTO "entries" VALUES(3,1,'Restored	Nina Vale	Harbour	/music/3.flac','{"title":"Restored","artist":"Nina Vale","album":"Harbour","length":0.2}','/music/3.flac',NULL);
INSERT INTO "entries" VALUES(4,2,'Blanked	Ana	None	','{"title":"Blanked","artist":"Ana"}',NULL,NULL);
INSERT INTO "entries" VALUES(4,3,'Blanked	Ana	None	','{"title":"Blanked","artist":"Ana"}',NULL,NULL);
INSERT INTO "entries" VALUES(6,3,'Other	Ana	None	','{"title":"Other","artist":"Ana"}',NULL,NULL);
INSERT INTO "entries" VALUES(7,4,'1','{"title":"Misdated","artist":"Nina Vale","album":"Harbour"}',NULL,NULL);
INSERT INTO "entries" VALUES(8,4,'2','{"title":"Withdrawn","artist":"Nina Vale","album":"Harbour"}',NULL,NULL);
INSERT INTO "entries" VALUES(8,5,'2','{"title":"Withdrawn","artist":"Nina Vale","album":"Harbour"}',NULL,NULL);
INSERT INTO "entries" VALUES(3,5,'3','{"title":"Restored","artist":"Nina Vale","album":"Harbour"}',NULL,NULL);
INSERT INTO "entries" VALUES(7,6,'Misdated	Nina Vale	None	','{"title":"Misdated","artist":"Nina Vale"}',NULL,1330819200.0);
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
INSERT INTO "files" VALUES(1,'/music/1.flac',10964,1799406663709962989,'e3de7d31cb3987fd2dbe709b',1,1,NULL,NULL,NULL,NULL);
INSERT INTO "files" VALUES(2,'/music/2.flac',11072,1799406660569963148,'0f1aca0349aea7c13383e940',1,1,NULL,NULL,NULL,NULL);
INSERT INTO "files" VALUES(3,'/music/3.flac',11205,1799406645369305586,'a2e0b9c521fd1a57c52dc443',1,1,NULL,NULL,NULL,NULL);
CREATE TABLE fingerprints (
    sound_id INTEGER PRIMARY KEY REFERENCES sounds ON DELETE CASCADE,
    seconds REAL NOT NULL,
    bits BLOB NOT NULL
);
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
INSERT INTO "opinions" VALUES(1,'song',2,NULL,'stars',2.0,1.79940664536662578583e+09,'tag',NULL);
INSERT INTO "opinions" VALUES(2,'song',1,NULL,'stars',5.0,1.79940665244804358477e+09,'hand',NULL);
INSERT INTO "opinions" VALUES(3,'song',2,NULL,'stars',4.0,1.79940665612474489211e+09,'hand',NULL);
INSERT INTO "opinions" VALUES(4,'song',1,NULL,'stars',5.0,1.7994066597507650852e+09,'tag',NULL);
INSERT INTO "opinions" VALUES(5,'song',2,NULL,'stars',4.0,1.7994066597507650852e+09,'tag',NULL);
INSERT INTO "opinions" VALUES(6,'song',2,NULL,'stars',3.0,1.79940666343592214591e+09,'hand',NULL);
INSERT INTO "opinions" VALUES(7,'song',1,NULL,'stars',2.0,1.7994066637099630833e+09,'tag',NULL);
INSERT INTO "opinions" VALUES(8,'song',1,NULL,'stars',2.0,1.79940667554915618899e+09,'import',1);
INSERT INTO "opinions" VALUES(9,'song',2,NULL,'stars',4.0,1.79940667554915618899e+09,'import',1);
INSERT INTO "opinions" VALUES(10,'song',3,NULL,'stars',5.0,1.79940667554915618899e+09,'import',1);
INSERT INTO "opinions" VALUES(11,'song',4,NULL,'stars',5.0,1.79940667924631476403e+09,'import',2);
INSERT INTO "opinions" VALUES(12,'song',4,NULL,'note','our song',1.79940667924631476403e+09,'import',2);
INSERT INTO "opinions" VALUES(15,'song',6,NULL,'stars',3.0,1.79940668276472640041e+09,'import',3);
INSERT INTO "opinions" VALUES(16,'song',7,NULL,'stars',2.0,1608640020.0,'import',4);
INSERT INTO "opinions" VALUES(17,'song',8,NULL,'stars',4.0,1608640020.0,'import',4);
INSERT INTO "opinions" VALUES(18,'song',3,NULL,'stars',1.0,1799406691.0,'import',5);
INSERT INTO "opinions" VALUES(19,'song',7,NULL,'stars',5.0,1330819200.0,'import',6);
CREATE TABLE playlist_entries (
    playlist_id INTEGER NOT NULL REFERENCES playlists ON DELETE CASCADE,
    position INTEGER NOT NULL,
    song_id INTEGER NOT NULL REFERENCES songs,
    PRIMARY KEY (playlist_id, position)
) WITHOUT ROWID;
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
CREATE TABLE predictions (
    song_id INTEGER PRIMARY KEY REFERENCES songs ON DELETE CASCADE,
    rating REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    confidence REAL NOT NULL,
    say REAL NOT NULL  -- how far the service has earned this listener's trust
);
CREATE TABLE resume (
    part TEXT PRIMARY KEY,
    value BLOB NOT NULL
);
INSERT INTO "resume" VALUES('queue',X'83A8736F6E675F696473C418020000000000000001000000000000000300000000000000A7726561736F6E738101AB41206661766F7572697465A6737570706C79A34D6978');
INSERT INTO "resume" VALUES('place',X'83A5696E64657801A8706F736974696F6ECB4012000000000000A7736574746C6564C3');
CREATE TABLE revisions (
    topic TEXT PRIMARY KEY,
    revision INTEGER NOT NULL
);
INSERT INTO "revisions" VALUES('folders',1338164857668191219);
INSERT INTO "revisions" VALUES('songs',48429438099170347);
INSERT INTO "revisions" VALUES('history',4457456634799172375);
INSERT INTO "revisions" VALUES('opinions',4070111147473844537);
INSERT INTO "revisions" VALUES('sound',3007463987000013851);
INSERT INTO "revisions" VALUES('pool',352316934258104863);
INSERT INTO "revisions" VALUES('playlists',3190746010663973770);
INSERT INTO "revisions" VALUES('settings',3579569886624170051);
CREATE TABLE scan_problems (
    path TEXT PRIMARY KEY,
    cause TEXT NOT NULL
);
CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL  -- JSON
);
INSERT INTO "settings" VALUES('forgotten','[{"song_id":5,"at":1799406697.3821208,"tags":{"title":"Secret","artist":"Ana"},"location":null,"standing":1,"keys":[["spreadsheet","spreadsheet:rating","Secret\tAna\tNone\t"]]}]');
INSERT INTO "settings" VALUES('analysis_paused','true');
INSERT INTO "settings" VALUES('explore.grid_orders','{"Albums":"Newest"}');
INSERT INTO "settings" VALUES('folders.watch','false');
INSERT INTO "settings" VALUES('left_out','{"folders":["/music/sleep"],"genres":["Christmas"]}');
INSERT INTO "settings" VALUES('mix_discovery','0.7');
INSERT INTO "settings" VALUES('mix_source','{"search":"genre:folk","playlist_id":1,"song_id":2}');
INSERT INTO "settings" VALUES('mix_spoken','true');
INSERT INTO "settings" VALUES('playback.device','{"id":"usb-1","name":"Headphones"}');
INSERT INTO "settings" VALUES('playback.notifications','false');
INSERT INTO "settings" VALUES('playback.private','true');
INSERT INTO "settings" VALUES('playback.repeat','"all"');
INSERT INTO "settings" VALUES('playback.replay_gain','"album"');
INSERT INTO "settings" VALUES('playback.tray','false');
INSERT INTO "settings" VALUES('playback.volume','0.5');
INSERT INTO "settings" VALUES('service.pen_name','"Gull"');
INSERT INTO "settings" VALUES('songs.columns','[{"name":"Title","width":180},{"name":"Rating","width":122}]');
INSERT INTO "settings" VALUES('songs.show_unplayable','true');
INSERT INTO "settings" VALUES('songs.sorted_by','["Rating",true]');
INSERT INTO "settings" VALUES('window.layout','{"geometry":"AQI="}');
INSERT INTO "settings" VALUES('window.theme','"dark"');
INSERT INTO "settings" VALUES('window.view','"Albums"');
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
INSERT INTO "songs" VALUES(1,'Edited','Nina Vale','Harbour',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0.2,NULL,NULL,NULL,NULL,'music',NULL,0);
INSERT INTO "songs" VALUES(2,'Echoed','Nina Vale','Harbour',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0.2,NULL,NULL,NULL,NULL,'music',NULL,0);
INSERT INTO "songs" VALUES(3,'Restored','Nina Vale','Harbour',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0.2,NULL,NULL,NULL,NULL,'music',NULL,0);
INSERT INTO "songs" VALUES(4,'Blanked','Ana',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'music',NULL,0);
INSERT INTO "songs" VALUES(6,'Other','Ana',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'music',NULL,0);
INSERT INTO "songs" VALUES(7,'Misdated','Nina Vale','Harbour',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'music',1330819200.0,0);
INSERT INTO "songs" VALUES(8,'Withdrawn','Nina Vale','Harbour',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'music',NULL,0);
CREATE TABLE sounds (
    id INTEGER PRIMARY KEY,
    audio_id TEXT NOT NULL UNIQUE,
    analyser_version INTEGER NOT NULL,
    attributes BLOB,  -- little-endian float32, in the order of music.sound.ATTRIBUTES; NULL if undecodable
    vector BLOB       -- little-endian float16; NULL for silence
);
CREATE TABLE takes (
    sound_id INTEGER PRIMARY KEY REFERENCES sounds ON DELETE CASCADE,
    take INTEGER
);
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
INSERT INTO "sqlite_sequence" VALUES('playlists',3);
INSERT INTO "sqlite_sequence" VALUES('songs',8);
INSERT INTO "sqlite_sequence" VALUES('opinions',19);
INSERT INTO "sqlite_sequence" VALUES('batches',6);
COMMIT;
PRAGMA user_version = 1;
