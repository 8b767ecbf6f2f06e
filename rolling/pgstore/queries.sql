{{/*
The data is the quoted schema name. $1, $2 and $3 are an app, a group and a namespace, or arrays of them.
Whatever waits for rows locks them in the order of the primary key, so that nothing can deadlock.
*/}}

{{define "inScope"}}app = $1 AND group_name = $2 AND (namespace = $3 OR $3 = '__global__'){{end}}

{{/* An event's scope is a position in the first three arrays. */}}
{{define "addIDs"}}
INSERT INTO {{.}}.rolling_id AS stored (app, group_name, namespace, id, latest_at)
SELECT scope.app, scope.group_name, scope.namespace, event.id, event.at
  FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS scope (app, group_name, namespace, position)
  JOIN unnest($4::bigint[], $5::bigint[], $6::timestamptz[]) AS event (position, id, at) USING (position)
 ORDER BY scope.app COLLATE "C", scope.group_name COLLATE "C", scope.namespace COLLATE "C", event.id
    ON CONFLICT (app, group_name, namespace, id) DO UPDATE
   SET latest_at = excluded.latest_at
 WHERE stored.latest_at < excluded.latest_at
{{end}}

{{define "countIDs"}}
SELECT count(*)
  FROM {{.}}.rolling_id
 WHERE {{template "inScope"}} AND latest_at > $4
{{end}}

{{define "countGlobalIDs"}}
SELECT count(*)
  FROM (SELECT DISTINCT id
          FROM {{.}}.rolling_id
         WHERE {{template "inScope"}} AND latest_at > $4) AS ids
{{end}}

{{/* The window is left out, so that the planner cannot choose to read through it. */}}
{{define "findIDs"}}
SELECT id, latest_at
  FROM {{.}}.rolling_id
 WHERE {{template "inScope"}} AND id = ANY ($4::bigint[])
{{end}}

{{define "forgetIDs"}}
DELETE FROM {{.}}.rolling_id
 WHERE (app, group_name, namespace, id) IN (
         SELECT app, group_name, namespace, id
           FROM {{.}}.rolling_id
          WHERE {{template "inScope"}} AND id = ANY ($4::bigint[])
          ORDER BY namespace, id
            FOR UPDATE)
{{end}}

{{/*
Hops along the index to the oldest row of each of the next 1,000 scopes after the given one, and deletes up
to $5 rows that expired by $4. Returns how many, and the last scope visited; or no row if none was left.
Pruning never waits for a lock.
*/}}
{{define "pruneIDs"}}
WITH RECURSIVE visited (step, app, group_name, namespace, oldest) AS (
  SELECT 0, $1::text COLLATE "C", $2::text COLLATE "C", $3::text COLLATE "C", NULL::timestamptz
   UNION ALL
  SELECT step + 1, next.*
    FROM visited, LATERAL (
           SELECT app, group_name, namespace, latest_at
             FROM {{.}}.rolling_id
            WHERE (app, group_name, namespace) > (visited.app, visited.group_name, visited.namespace)
            ORDER BY app, group_name, namespace, latest_at
            LIMIT 1) AS next
   WHERE step < 1000
), deleted AS (
  DELETE FROM {{.}}.rolling_id
   WHERE ctid = ANY (ARRAY(
           SELECT expired.ctid
             FROM visited, LATERAL (
                    SELECT ctid
                      FROM {{.}}.rolling_id
                     WHERE (app, group_name, namespace) = (visited.app, visited.group_name, visited.namespace)
                       AND latest_at <= $4
                     ORDER BY latest_at
                       FOR UPDATE SKIP LOCKED) AS expired
            WHERE oldest <= $4
            LIMIT $5))
  RETURNING 1
)
SELECT (SELECT count(*) FROM deleted), app, group_name, namespace
  FROM visited
 WHERE step > 0
 ORDER BY step DESC
 LIMIT 1
{{end}}

{{define "upsertSketches"}}
INSERT INTO {{.}}.rolling_sketch AS stored (app, group_name, namespace, latest_at, sketch)
SELECT *
  FROM unnest($1::text[], $2::text[], $3::text[], $4::timestamptz[], $5::bytea[]) AS added (app, group_name, namespace, at, sketch)
 ORDER BY app COLLATE "C", group_name COLLATE "C", namespace COLLATE "C"
    ON CONFLICT (app, group_name, namespace) DO UPDATE
{{end}}

{{/* Creates the scopes' rows or locks them as they are, and returns the sketches of up to $6 bytes. */}}
{{define "lockSketches"}}
{{template "upsertSketches" .}}
   SET latest_at = stored.latest_at
RETURNING app || '/' || namespace || '/' || group_name, CASE WHEN length(sketch) <= $6 THEN sketch END
{{end}}

{{define "saveSketches"}}
{{template "upsertSketches" .}}
   SET latest_at = greatest(stored.latest_at, excluded.latest_at), sketch = excluded.sketch
{{end}}

{{define "readSketches"}}
SELECT namespace, sketch
  FROM {{.}}.rolling_sketch
 WHERE {{template "inScope"}} AND latest_at > $4
{{end}}

{{define "pruneSketches"}}
DELETE FROM {{.}}.rolling_sketch
 WHERE ctid = ANY (ARRAY(
         SELECT ctid
           FROM {{.}}.rolling_sketch
          WHERE latest_at <= $1
          LIMIT $2
            FOR UPDATE SKIP LOCKED))
{{end}}

{{/* $1 is the schema's name. Schema version 1 has no such table. */}}
{{define "hasClaims"}}
SELECT coalesce(has_table_privilege(to_regclass(format('%I.rolling_retention', $1::text)), 'SELECT'), false)
{{end}}

{{define "readClaims"}}
SELECT retention_us, since_us, until_us
  FROM {{.}}.rolling_retention
 WHERE table_name = $1
{{end}}

{{define "saveClaim"}}
WITH lapsed AS (
  DELETE FROM {{.}}.rolling_retention
   WHERE ctid = ANY (ARRAY(
           SELECT ctid
             FROM {{.}}.rolling_retention
            WHERE table_name = $1 AND retention_us <> $2 AND until_us < $5
              FOR UPDATE SKIP LOCKED))
)
INSERT INTO {{.}}.rolling_retention AS stored (table_name, retention_us, since_us, until_us)
VALUES ($1, $2, $3, $4)
    ON CONFLICT (table_name, retention_us) DO UPDATE
   SET until_us = greatest(stored.until_us, excluded.until_us)
{{end}}

{{/* $1 is the schema's name. */}}
{{define "isPublished"}}
SELECT EXISTS (SELECT FROM pg_catalog.pg_publication_tables WHERE schemaname = $1 AND tablename = 'rolling_version')
{{end}}
