-- The tip that a night is set against.
CREATE TABLE cleared_tips (
  line_id INTEGER NOT NULL REFERENCES lines,
  series_id INTEGER NOT NULL REFERENCES series,
  sha TEXT NOT NULL,
  shared_sha TEXT NOT NULL, -- Its newest ancestor that is still on the line; empty for none.
  time INTEGER NOT NULL,
  PRIMARY KEY (line_id, series_id)
) WITHOUT ROWID;
INSERT INTO cleared_tips SELECT line_id, series_id, tip_sha, tip_sha, time FROM line_sweeps;

-- It tells a change again after a rebase, when its own commit may be gone.
ALTER TABLE change_log ADD COLUMN patch_id TEXT NOT NULL DEFAULT '';
