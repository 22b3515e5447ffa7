-- What `explain` found between two commits. A change finds it by those, since its own id may move.
CREATE TABLE explanation_log (
  series_id INTEGER NOT NULL REFERENCES series,
  base_sha TEXT NOT NULL,
  sha TEXT NOT NULL,
  depth INTEGER NOT NULL, -- How far it got. One that got less far does not replace it.
  document TEXT NOT NULL, -- JSON.
  PRIMARY KEY (series_id, sha, base_sha)
);

CREATE VIEW explanations AS
SELECT h.uid AS change_id, json_extract(e.document, '$.commit') AS commit_sha, json_extract(e.document, '$.base') AS base_sha,
       json_extract(e.document, '$.verdict') AS verdict, json_extract(e.document, '$.metric') AS metric, json_extract(e.document, '$.hunks') AS hunks,
       json_extract(e.document, '$.patch') AS patch, json_extract(e.document, '$.recovery.share') AS recovers,
       s.benchmark, s.variant, s.profiler, s.machine, s.config
FROM explanation_log e
JOIN series s ON s.id = e.series_id
LEFT JOIN known_commits c ON c.sha = e.sha
LEFT JOIN change_log h ON (h.series_id, h.commit_id, h.base_sha) = (e.series_id, c.id, e.base_sha);
