{{/* Parts that both forms of adopt share. Each takes an adoption. */}}

{{define "summary" -}}
{{if not .Keys -}}
-- Widens integer columns. Their values and defaults stay.
{{- else if eq (len .Keys) 1 -}}
{{comment (printf "Moves %s to Snowflake IDs. Existing rows keep their keys." (index .Keys 0).FullName)}}
{{- else -}}
-- Moves {{len .Keys}} keys to Snowflake IDs. Existing rows keep their keys.
{{- end}}
-- Written by pgsnow from the catalog: write it again if the schema changes before it is applied.
{{- if gt (len .Keys) 1}}
--
-- These keys take IDs:
{{- range .Keys}}
{{item .FullName.String}}
{{- end}}
{{- end}}
{{- with .Narrow}}
--
-- These columns become bigint:
{{- range .}}
{{item (printf "%s (%s)%s" .FullName .Type (or (and .Table.Children ", and in its partitions or children") ""))}}
{{- end}}
{{- end}}
{{- template "notes" .}}
{{- end}}

{{/* Takes a title. These lines part the statements that matter from the guards. */}}
{{define "section" -}}
-- ================================================================================================
-- {{.}}
-- ================================================================================================
{{- end}}

{{define "check references" -}}
-- A foreign key that is newer than this file would be left too narrow.
DECLARE
    missed text := (
        WITH RECURSIVE holder (relation, name) AS (
            VALUES
{{- range $i, $c := .Holders}}{{if $i}},{{end}}
                ({{literal $c.Table.Name}}::regclass, {{text $c.RawName}})
{{- end}}
            UNION
            SELECT inhrelid::regclass, name FROM holder JOIN pg_inherits ON inhparent = relation
        )
        SELECT string_agg(format('%s.%I', own.attrelid::regclass, own.attname), ', ')
        FROM pg_constraint AS c
        CROSS JOIN unnest(c.conkey, c.confkey) AS pair (own, target)
        JOIN pg_attribute AS own ON (own.attrelid, own.attnum) = (c.conrelid, pair.own)
        JOIN pg_attribute AS target ON (target.attrelid, target.attnum) = (c.confrelid, pair.target)
        WHERE c.conparentid = 0
            AND (target.attrelid, target.attname) IN (TABLE holder)
            AND (own.attrelid, own.attname) NOT IN (TABLE holder)
    );
BEGIN
    IF missed IS NOT NULL THEN
        RAISE 'this migration does not know that % refers to the key', missed
            USING HINT = 'Write the file again from the current schema.';
    END IF;
END;
{{- end}}

{{define "check keys" -}}
-- IDs only grow, so none will equal a key that is below today's.
DECLARE
    relation text;
    key      text;
    highest  bigint;
BEGIN
    FOR relation, key IN VALUES
{{- range $i, $k := .Keys}}{{if $i}},{{end}}
        ({{literal .Table.Name}}, {{literal .Name}})
{{- end}}
    LOOP
        EXECUTE format('SELECT max(%s) FROM %s', key, relation) INTO highest;
        IF highest > {{.Space}}.max_id(clock_timestamp()) THEN
            RAISE '%.% holds a key that a future ID could equal', relation, key
                USING HINT = 'Give such rows lower keys first.';
        END IF;
    END LOOP;
END;
{{- end}}

{{define "grant" -}}
-- The new default runs with the rights of whoever inserts. So each role that may insert into a
-- table, its partitions or its views gets what "pgsnow migrate --grant" gives. Down leaves that.
DECLARE
    writer text;
    target text;
BEGIN
    FOR writer, target IN
        WITH RECURSIVE family (relation) AS (
            SELECT unnest(ARRAY[
{{- range $i, $k := .Keys}}{{if $i}},{{end}}
                {{literal .Table.Name}}
{{- end}}
            ]::regclass[])::oid
            UNION
            SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = relation
        ),
        way (relation) AS (
            TABLE family
            UNION
            SELECT r.ev_class
            FROM way
            JOIN pg_depend AS d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, way.relation)
            JOIN pg_rewrite AS r ON (r.tableoid, r.oid) = (d.classid, d.objid)
            WHERE pg_relation_is_updatable(r.ev_class, false) & 8 <> 0
        )
        SELECT CASE p.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(p.grantee) END, min(c.oid::regclass::text)
        FROM way
        JOIN pg_class AS c ON c.oid = way.relation
        JOIN pg_attribute AS a ON a.attrelid = c.oid
        CROSS JOIN aclexplode(coalesce(c.relacl, acldefault('r', c.relowner)) || a.attacl) AS p
        WHERE p.privilege_type = 'INSERT'
        GROUP BY p.grantee
        UNION
        SELECT pg_get_userbyid(roleid), 'every table' FROM pg_auth_members WHERE roleid = 'pg_write_all_data'::regrole
    LOOP
        PERFORM {{.Space}}.grant_minting(writer);
    END LOOP;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE 'role % may insert into %, and must be able to mint IDs: as the owner of the ID space, run pgsnow migrate --grant %',
        writer, target, writer USING ERRCODE = 'insufficient_privilege', DETAIL = SQLERRM;
END;
{{- end}}

{{define "check fit" -}}
DECLARE
    c       record;
    misfits boolean;
BEGIN
    FOR c IN SELECT * FROM (VALUES
{{- range $i, $c := .Narrow}}{{if $i}},{{end}}
        ({{literal .Table.Name}}, {{literal .Name}}, '{{.Type}}', {{.Limit}})
{{- end}}
    ) AS narrow (relation, name, type, highest) LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM %s AS t WHERE $1 < ANY (ARRAY[t.%2$s]) OR -$1 - 1 > ANY (ARRAY[t.%2$s]))', c.relation, c.name)
            INTO misfits USING c.highest;
        IF misfits THEN
            RAISE '%.% holds keys that no longer fit the type %', c.relation, c.name, c.type USING ERRCODE = 'numeric_value_out_of_range';
        END IF;
    END LOOP;
END;
{{- end}}

{{define "narrow" -}}
{{- with .DropNew}}
{{.}}
{{- end}}
{{- range .Widened}}
ALTER TABLE {{.Name}}{{range $i, $c := $.NarrowIn .}}{{if $i}},{{end}} ALTER COLUMN {{$c.Name}} TYPE {{$c.Type}}{{end}};
{{- end}}
{{- with .RestoreOld}}
{{.}}
{{- end}}
{{- end}}

{{/* Takes a droppedSequence. What follows SELECT or PERFORM to move it past every key that it could repeat. */}}
{{define "setval" -}}
setval({{literal .Name}}, {{if .Last}}{{if .Descending}}least{{else}}greatest{{end}}({{.Last}}, {{end -}}
    {{if .Descending}}min{{else}}max{{end}}(t.key){{if .Last}}){{end}})
FROM ({{range $i, $k := .Keys}}{{if $i}} UNION ALL {{end}}SELECT k.{{.Name}} FROM {{.Table.Name}} AS k{{end}}) AS t (key)
WHERE t.key BETWEEN SYMMETRIC {{.Start}} AND {{.End}};
{{- end}}
