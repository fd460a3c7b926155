-- Whether the link was created before any other app used its item. Existing links stay effective.
ALTER TABLE links ADD COLUMN founding SMALLINT NOT NULL DEFAULT 1;
-- Triggers a refit.
UPDATE apps SET changes = changes + 1
