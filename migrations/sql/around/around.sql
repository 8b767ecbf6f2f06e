{{/* What package migrate runs around the migrations. Unlike them, these may be edited. */}}

{{/* In exported SQL, before all else. Up makes the same check in Go. */}}
{{define "beforeScript"}}
DO $pgsnow$
BEGIN
  IF version() ~ 'CockroachDB|-YB-' THEN
    RAISE 'pgsnow cannot keep IDs unique on %: install it on PostgreSQL',
      CASE WHEN version() ~ '-YB-' THEN 'YugabyteDB' ELSE 'CockroachDB' END USING ERRCODE = 'feature_not_supported';
  END IF;
END $pgsnow$;
{{end}}

{{/* In an exported upgrade, which has these settings written into it. */}}
{{define "beforeUpgradeScript"}}
DO $pgsnow$
DECLARE
  stored text := (SELECT format('epoch %s, %s/%s/%s/%s bits, horizon %s ms, skew %s ms',
                                epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits, horizon_ms, skew_ms) FROM {{schema}}.space);
  -- The horizon may have been raised since the file was written.
  given  text := format('epoch {{.Layout.EpochMillis}}, {{.Layout.TimeBits}}/{{.Layout.WorkerBits}}/{{.Layout.SequenceBits}}/{{.Layout.DatacenterBits}} bits, horizon %s ms, skew {{.Skew.Milliseconds}} ms',
                        greatest({{.Horizon.Milliseconds}}, (SELECT horizon_ms FROM {{schema}}.space)));
BEGIN
  IF stored IS NULL THEN
    RAISE 'the tables of schema % are empty: if this is a copy of a database that still grants, follow ''pgsnow doctor''; otherwise run SELECT %.initialize() first',
      quote_ident({{schemaText}}), quote_ident({{schemaText}});
  ELSIF stored <> given THEN
    RAISE 'this upgrade was written for other settings (%) than those installed (%)', given, stored
      USING HINT = 'Write it again with the --layout, --horizon and --skew that ''pgsnow status'' shows.';
  END IF;
END $pgsnow$;
{{end}}

{{/* In the transaction that creates the tables. */}}
{{define "afterInstall"}}
-- Default privileges may have let other roles write to the tables or set the counter, and so
-- make IDs repeat. USAGE on the counter stays: that is the right to mint.
DO $pgsnow$
DECLARE
  statement text;
BEGIN
  FOR statement IN
    SELECT format('REVOKE %s ON %s %s FROM %s', privilege_type, CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, oid::regclass,
                  CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
      FROM pg_class, aclexplode(relacl)
     WHERE relnamespace = {{literal schema}}::regnamespace
       AND relname IN ('space', 'worker', 'worker_status', 'counter', 'pgsnow_version', 'pgsnow_version_id_seq')
       AND grantee <> relowner AND privilege_type <> 'SELECT' AND (relname, privilege_type) <> ('counter', 'USAGE')
  LOOP
    EXECUTE statement;
  END LOOP;
END $pgsnow$;
{{end}}

{{/* At the end of exported SQL. Up makes the same calls from Go. */}}
{{define "afterScript"}}
{{- range .Grant}}
SELECT {{schema}}.grant_minting({{literal .}});
{{- end}}
{{- range .GrantReading}}
SELECT {{schema}}.grant_reading({{literal .}});
{{- end}}
{{- range .Revoke}}
SELECT {{schema}}.revoke_minting({{literal .}});
{{- end}}
SELECT {{schema}}.share_functions(); -- for Citus, whose nodes then refuse to mint until 'pgsnow migrate' has run
{{end}}
