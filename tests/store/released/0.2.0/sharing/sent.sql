BEGIN TRANSACTION;
CREATE TABLE sent (
    url TEXT, item TEXT, kind TEXT, amount REAL, day REAL, PRIMARY KEY (url, item, kind)
) WITHOUT ROWID;
INSERT INTO "sent" VALUES('https://service.example','person:name:Ana','like',NULL,NULL);
INSERT INTO "sent" VALUES('https://service.example','recording:name:Nina Vale|Edited','rating',5.0,1799971200.0);
COMMIT;
