-- v2_rows.py fills these columns in rows of schema 1. domain/precedence.py describes them.
ALTER TABLE opinions ADD COLUMN source TEXT;
ALTER TABLE opinions ADD COLUMN source_name TEXT;
ALTER TABLE opinions ADD COLUMN effective_at REAL;
ALTER TABLE opinions ADD COLUMN received_at REAL;
DROP INDEX opinions_by_song;
CREATE INDEX opinions_by_subject ON opinions (song_id, group_key);

ALTER TABLE batches ADD COLUMN source TEXT;
ALTER TABLE batches ADD COLUMN exported_at REAL;  -- the export's own date, if it has one

ALTER TABLE files ADD COLUMN rating_tags TEXT;  -- JSON: stars by tag name, at the last scan
ALTER TABLE files ADD COLUMN written_stars REAL;  -- set while Tasteapp writes these stars to the file

DROP VIEW current_opinions;

-- A newer export replaces a song's counts. Only with a library id does a song listed without counts lose them.
DROP VIEW current_totals;
CREATE VIEW current_totals AS
SELECT * FROM totals WHERE batch_id IS NULL OR batch_id NOT IN (SELECT old_batch FROM replacements) OR NOT EXISTS (
    SELECT 1 FROM entries JOIN replacements ON new_batch = entries.batch_id JOIN batches ON batches.id = new_batch
    WHERE entries.song_id = totals.song_id AND old_batch = totals.batch_id AND (
        batches.source LIKE 'library:%'
        OR EXISTS (
            SELECT 1 FROM totals AS newer WHERE newer.song_id = totals.song_id AND newer.batch_id = new_batch
            AND (newer.plays OR newer.skips)
        )
    )
);
