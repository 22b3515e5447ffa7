-- A change between two values of a variable, at one commit.
CREATE TABLE change_values (
  change_uid TEXT PRIMARY KEY REFERENCES change_log ON DELETE CASCADE,
  name TEXT NOT NULL,
  value TEXT NOT NULL,
  previous_value TEXT NOT NULL
) WITHOUT ROWID;

-- The commits of dependencies that a change came from.
CREATE TABLE change_inner (
  change_uid TEXT NOT NULL REFERENCES change_log ON DELETE CASCADE,
  ordinal INTEGER NOT NULL, -- Of the culprit.
  depth INTEGER NOT NULL, -- 1 for the project's own dependency, 2 for one of that.
  name TEXT NOT NULL,
  sha TEXT NOT NULL,
  parent_sha TEXT NOT NULL,
  subject TEXT NOT NULL,
  suspects TEXT NOT NULL, -- Separated by spaces; empty where the commit is known.
  dropped INTEGER NOT NULL, -- 1 where the bump goes back, and the lack of the commit is guilty.
  PRIMARY KEY (change_uid, ordinal, depth)
) WITHOUT ROWID;

CREATE VIEW value_changes AS
SELECT h.uid AS change_id, v.name, v.value, v.previous_value
FROM change_log h JOIN change_values v ON v.change_uid = h.uid
WHERE h.state != 'dismissed';

CREATE VIEW inner_commits AS
SELECT h.uid AS change_id, i.ordinal AS culprit, i.depth, i.name, i.sha AS commit_sha, i.parent_sha, i.subject,
       nullif(i.suspects, '') AS suspects, i.dropped
FROM change_log h JOIN change_inner i ON i.change_uid = h.uid
WHERE h.state != 'dismissed';
