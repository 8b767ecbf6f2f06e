{{/* Each takes states. The settings are those under which the catalog was read. */}}

{{define "check unchanged" -}}
-- These are made anew from this file, so stop if one has changed since it was written. The digest
-- covers owners, grants, comments, options and the like. Expressions are compared as this server
-- reads them, so its version does not matter.
DECLARE
    known   record;
    scratch text;
    forms   text[];
    form    text;
    changed text[];
BEGIN
    SET LOCAL search_path = pg_catalog, pg_temp;
    SET LOCAL quote_all_identifiers = off;
    SET LOCAL DateStyle = ISO;
    SET LOCAL IntervalStyle = postgres;
    SET LOCAL TimeZone = 'UTC';
    SET LOCAL jit = off;
    FOR known IN
        SELECT pg_describe_object(object.classid, object.objid, object.objsubid) AS name, file.names[1] AS schema,
            {{if .HasRoutine}}object.classid, object.objid, {{end}}file.query AS written, live.query AS present,
            starts_with(encode(sha256(convert_to(live.facts, 'UTF8')), 'hex'), file.digest) AS same
        FROM (VALUES
{{- range $i, $s := .}}{{if $i}},{{end}}
            ({{text .Type}}, ARRAY[{{range $j, $name := .Names}}{{if $j}}, {{end}}{{text $name}}{{end}}],
{{- if $.HasRoutine}} ARRAY[{{range $j, $type := .Arguments}}{{if $j}}, {{end}}{{text $type}}{{end}}]::text[],{{end}} '{{.Digest}}',
{{- with .Query}} $query$
{{.String | trim | indent 16}} $query$)
{{- else}} NULL){{end}}
{{- end}}
        ) AS file (type, names, {{if .HasRoutine}}arguments, {{end}}digest, query)
        CROSS JOIN pg_get_object_address(file.type, file.names, {{if .HasRoutine}}file.arguments{{else}}'{}'{{end}}) AS object
        LEFT JOIN LATERAL (
{{- range $i, $source := .Sources}}{{if $i}}
            UNION ALL{{end}}
{{indent 12 $source}}
{{- end}}
        ) AS live (facts, query) ON true
    LOOP
        forms := ARRAY[known.written, known.present];
        scratch := CASE WHEN has_database_privilege(current_database(), 'TEMP') THEN 'pg_temp' ELSE quote_ident(known.schema) END || '.pgsnow_scratch';
        FOR i IN 1..2 LOOP
            form := forms[i];
            CONTINUE WHEN form IS NULL;
            BEGIN
                FOR pass IN 1..2 LOOP -- some expressions settle only when they are read a second time
{{- if .HasRoutine}}
                    IF known.classid = 'pg_proc'::regclass THEN -- replaced only until this block ends
                        EXECUTE form;
                        form := pg_get_functiondef(known.objid);
                        CONTINUE;
                    END IF;
{{- end}}
                    EXECUTE format('CREATE VIEW %s AS %s', scratch, form);
                    form := pg_get_viewdef(scratch::regclass);
                    EXECUTE format('DROP VIEW %s', scratch);
                END LOOP;
                forms[i] := form;
            EXCEPTION WHEN undefined_column OR undefined_table OR undefined_function OR undefined_object{{if .HasRoutine}} OR invalid_function_definition{{end}} THEN
                forms[i] := '';
            END;
        END LOOP;
        IF known.same IS NOT TRUE OR forms[1] IS DISTINCT FROM forms[2] THEN
            changed := changed || known.name;
        END IF;
    END LOOP;
    IF changed IS NOT NULL THEN
        RAISE 'changed since this migration was written: %', array_to_string(changed, ', ')
            USING HINT = 'Undo the change and make it again afterwards or, before Up, write the file again.';
    END IF;
    RAISE SQLSTATE 'SNOW0'; -- undoes the settings above
EXCEPTION WHEN SQLSTATE 'SNOW0' THEN
END;
{{- end}}

{{define "unchanged block" -}}
DO $$
{{template "check unchanged" .}} $$;
{{- end}}

{{define "unchanged statement"}}
{{- if . -}}
-- +goose StatementBegin
{{template "unchanged block" .}}
-- +goose StatementEnd

{{end}}
{{- end}}
