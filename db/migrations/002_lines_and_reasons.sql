-- A line for each branch -----------------------------------------------------------------------------------------------

CREATE TABLE lines (
  id INTEGER PRIMARY KEY,
  branch TEXT NOT NULL UNIQUE, -- Empty until a repository tells whose line it is.
  swept INTEGER NOT NULL DEFAULT 0,
  trunk INTEGER NOT NULL DEFAULT 0 -- Whether it is the repository's default branch.
);

-- The whole first-parent line, measured or not.
CREATE TABLE line_commits (
  line_id INTEGER NOT NULL REFERENCES lines,
  position INTEGER NOT NULL,
  sha TEXT NOT NULL,
  PRIMARY KEY (line_id, position),
  UNIQUE (line_id, sha)
) WITHOUT ROWID;

CREATE VIEW main_line AS SELECT id FROM lines ORDER BY swept DESC, trunk DESC, id LIMIT 1;

INSERT INTO lines (id, branch, swept) SELECT 1, '', 1
WHERE EXISTS (SELECT 1 FROM branch) OR EXISTS (SELECT 1 FROM last_sweeps) OR EXISTS (SELECT 1 FROM change_log);
INSERT INTO line_commits SELECT 1, position, sha FROM branch;
DROP VIEW commits;
DROP TABLE branch;

CREATE VIEW commits AS
SELECT c.sha AS commit_sha, b.position, strftime('%Y-%m-%dT%H:%M:%SZ', nullif(c.time, 0), 'unixepoch') AS date,
       c.subject, b.position IS NOT NULL AS on_branch, c.parents, c.tags
FROM known_commits c LEFT JOIN line_commits b ON b.line_id = (SELECT id FROM main_line) AND b.sha = c.sha;

CREATE VIEW branch_commits AS
SELECT l.branch, b.sha AS commit_sha, b.position FROM lines l JOIN line_commits b ON b.line_id = l.id;

-- Each branch has its own nights.
CREATE TABLE line_sweeps (
  line_id INTEGER NOT NULL REFERENCES lines,
  series_id INTEGER NOT NULL REFERENCES series,
  tip_sha TEXT NOT NULL,
  time INTEGER NOT NULL,
  PRIMARY KEY (line_id, series_id)
) WITHOUT ROWID;
INSERT INTO line_sweeps SELECT 1, series_id, tip_sha, time FROM last_sweeps;
DROP TABLE last_sweeps;

CREATE TABLE raised_changes (
  change_uid TEXT NOT NULL REFERENCES change_log ON DELETE CASCADE,
  line_id INTEGER NOT NULL REFERENCES lines,
  PRIMARY KEY (change_uid, line_id)
) WITHOUT ROWID;
INSERT INTO raised_changes SELECT uid, 1 FROM change_log WHERE reported;
ALTER TABLE change_log DROP COLUMN reported;

-- Findings from every command, with their reasons ----------------------------------------------------------------------

ALTER TABLE change_log ADD COLUMN by_hand INTEGER NOT NULL DEFAULT 0;
-- What it was judged by. The globs stand one to a line.
ALTER TABLE change_log ADD COLUMN watch TEXT NOT NULL DEFAULT '';
ALTER TABLE change_log ADD COLUMN threshold REAL NOT NULL DEFAULT 0;

CREATE TABLE change_reasons (
  change_uid TEXT NOT NULL REFERENCES change_log ON DELETE CASCADE,
  ordinal INTEGER NOT NULL,
  kind TEXT NOT NULL,
  old_value NOT NULL, -- A number or text, as is the next.
  new_value NOT NULL,
  unit TEXT NOT NULL,
  remark TEXT NOT NULL,
  metric TEXT NOT NULL,
  sha TEXT NOT NULL, -- The culprit, which may lie inside the merge that the change is filed under.
  PRIMARY KEY (change_uid, ordinal)
) WITHOUT ROWID;

CREATE VIEW reasons AS
SELECT h.uid AS change_id, r.sha AS commit_sha, r.kind, r.old_value AS "before", r.new_value AS "after", r.unit,
       r.remark, r.metric, s.benchmark, s.variant, s.profiler, s.machine, s.config
FROM change_log h
JOIN series s ON s.id = h.series_id
JOIN change_reasons r ON r.change_uid = h.uid
WHERE h.state != 'dismissed';

-- Searches -------------------------------------------------------------------------------------------------------------

-- Two commands may run the same search at once.
DROP INDEX open_searches;
CREATE INDEX open_searches ON searches (key) WHERE finished IS NULL;

-- A search's key now names a series by the key that all else does.
UPDATE searches SET key = coalesce((
  SELECT replace(searches.key, ' ' || config || ' ' || benchmark || ' ' || variant || ' ' || machine,
                 ' ' || length(CAST(benchmark AS BLOB)) || ':' || benchmark || length(CAST(variant AS BLOB)) || ':' || variant
                 || length(profiler) || ':' || profiler || length(CAST(machine AS BLOB)) || ':' || machine
                 || length(config) || ':' || config)
  FROM comparisons c JOIN series s ON s.id = c.series_id WHERE c.search_uid = searches.uid), key)
WHERE finished IS NULL;
