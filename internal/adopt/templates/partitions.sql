{{comment (printf "Splits %s into one partition for each %s (UTC), by ranges of %s. Older keys go to %s." .Table.Name .Interval .Key.Name .FullOld)}}
-- Written by pgsnow from the catalog: write it again if the schema changes before it is applied.
{{- if not .Table.Partitioned}}
--
-- The table becomes that first partition, so no row is copied. It is read to prove its range and
-- its foreign keys, and is locked until that is done.
{{- end}}
--
-- An insert fails if its partition is missing. Have the table's owner run this every {{if eq .Interval "hour"}}hour{{else}}day{{end}}:
{{command (printf "SELECT %s();" .Function)}}
-- This detaches the partitions that hold only older rows, and with drop_tables => true drops them:
{{command (printf "SELECT %s(older_than => '1 year');" .Retire)}}
{{- template "notes" .}}

-- +goose Up
{{template "timeouts" .}}

-- +goose StatementBegin
DO $$
{{template "citus forbids partitioning" .Touched}}
$$;
-- +goose StatementEnd
{{- if not .Table.Partitioned}}

{{template "unchanged statement" .Before}}{{template "open" .UpFrame}}
{{- end}}

-- In a block, so that sqlc goes on seeing the one table.
-- +goose StatementBegin
DO $sql$
BEGIN
{{- if .Table.Partitioned}}
CREATE TABLE {{.FullOld}} (LIKE {{.Table.Name}} {{template "like"}});
ALTER TABLE {{.FullOld}} OWNER TO {{.Table.Owner}};
{{- if .Table.RowSecurity}}
ALTER TABLE {{.FullOld}} ENABLE ROW LEVEL SECURITY;
{{- end}}
{{- else}}
{{.Rename}}

CREATE TABLE {{.Table.Name}} (LIKE {{.FullOld}} {{template "like"}} INCLUDING COMMENTS)
    PARTITION BY RANGE ({{.Key.Name}});
{{.Dress}}
{{- end}}
END $sql$;
-- +goose StatementEnd

-- The first partition ends where this {{.Interval}} starts or, if it holds newer keys, after their {{.Interval}}.
-- +goose StatementBegin
DO $$
DECLARE
    child   CONSTANT text := {{literal .FullOld}};
    highest CONSTANT bigint := (SELECT max(t.{{.Key.Name}}) FROM {{.FullOld}} AS t);
    ends    timestamptz := greatest(date_trunc('{{.Interval}}', now(), 'UTC'), {{time .Layout.Epoch}});
BEGIN
    IF highest >= {{.Space}}.min_id(ends) THEN
        IF {{.Space}}.id_time(highest) > now() + interval '1 day' THEN
            RAISE '% holds the key %, which as an ID lies in the future', {{literal .Key.FullName}}, highest;
        END IF;
        ends := (date_trunc('{{.Interval}}', {{.Space}}.id_time(highest) AT TIME ZONE 'UTC') + interval '1 {{.Interval}}') AT TIME ZONE 'UTC';
    END IF;
    EXECUTE format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (MINVALUE) TO (%s)',
        {{literal .Table.Name}}, child, {{template "upper bound" .}});
{{- if .Table.Partitioned}}
{{include "limit rights" . | indent 4}}
{{- end}}
END $$;
-- +goose StatementEnd
{{- template "close" .UpFrame}}

-- +goose StatementBegin
CREATE FUNCTION {{.Function}}(ahead integer DEFAULT {{.Ahead}}) RETURNS SETOF regclass
LANGUAGE plpgsql STRICT
SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' SET row_security = on SET lock_timeout = {{duration .LockTimeout}}
AS $$
DECLARE
    parent  pg_class;
    reached text;
    starts  timestamptz;
    ends    timestamptz;
    child   text;
BEGIN
    IF ahead NOT BETWEEN 0 AND 1000 THEN
        RAISE 'ahead is %; give from 0 to 1000', ahead USING ERRCODE = 'invalid_parameter_value';
    END IF;
    LOCK TABLE ONLY {{.Table.Name}} IN SHARE UPDATE EXCLUSIVE MODE; -- callers take turns; queries go on
    SELECT * INTO parent FROM pg_class WHERE oid = {{literal .Table.Name}}::regclass;

    -- Go on from the highest bound, so that a missed call leaves no gap.
    SELECT bound INTO reached
    FROM pg_inherits JOIN pg_class ON oid = inhrelid,
        substring(pg_get_expr(relpartbound, oid) FROM 'TO [(]''?([0-9]+|MAXVALUE)') AS bound
    WHERE inhparent = parent.oid AND bound IS NOT NULL
    ORDER BY nullif(bound, 'MAXVALUE')::bigint DESC NULLS FIRST
    LIMIT 1;
    IF reached = 'MAXVALUE' THEN
        RETURN;
    END IF;
    starts := coalesce({{.Space}}.id_time(reached::bigint), greatest(date_trunc('{{.Interval}}', now()), {{time .Layout.Epoch}}));

    WHILE starts <= date_trunc('{{.Interval}}', now()) + ahead * interval '1 {{.Interval}}' AND starts < {{time .Layout.End}} LOOP
        ends := date_trunc('{{.Interval}}', starts) + interval '1 {{.Interval}}';
        child := format('%s.%I', parent.relnamespace::regnamespace,
            {{text .Prefix}} || to_char(starts, '{{.Stamp}}'));
        -- Attaching blocks no query on the parent, unlike CREATE TABLE ... PARTITION OF.
        EXECUTE format('CREATE TABLE %s (LIKE %s {{template "like"}})', child, parent.oid::regclass);
        EXECUTE format('ALTER TABLE %s OWNER TO %s', child, parent.relowner::regrole);
{{include "limit rights" . | indent 8}}
        IF parent.relrowsecurity THEN -- so that nobody gets around the policies by naming a partition
            EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', child);
        END IF;
        EXECUTE format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)',
            parent.oid::regclass, child, {{.Space}}.min_id(starts), {{template "upper bound" .}});
        RETURN NEXT child::regclass;
        starts := ends;
    END LOOP;
END $$;
-- +goose StatementEnd
ALTER FUNCTION {{.Function}} OWNER TO {{.Table.Owner}};
COMMENT ON FUNCTION {{.Function}} IS 'Makes the partitions that are missing, up to so many {{.Interval}}s after this one, and returns them.';

{{template "retire function" .}}

SELECT {{.Function}}();
ANALYZE {{.Table.Name}};

-- +goose Down
{{template "timeouts" .}}

DROP FUNCTION {{.Function}}, {{.Retire}};
{{- if .Table.Partitioned}}

LOCK TABLE {{.Table.Name}} IN ACCESS EXCLUSIVE MODE;

-- Without partitions the table can hold no rows, so Down works only while it is empty.
-- +goose StatementBegin
DO $$
DECLARE
    child regclass;
    used  boolean;
BEGIN
    FOR child IN SELECT inhrelid FROM pg_inherits WHERE inhparent = {{literal .Table.Name}}::regclass LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM %s)', child) INTO used;
        IF used THEN
            RAISE 'the partition % holds rows: move or delete them first', child;
        END IF;
        EXECUTE format('ALTER TABLE %s DETACH PARTITION %s', {{literal .Table.Name}}, child);
        EXECUTE format('DROP TABLE %s', child);
    END LOOP;
END $$;
-- +goose StatementEnd
{{- else}}

-- +goose StatementBegin
DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = to_regclass({{literal .FullOld}})) THEN
        RAISE '% has been retired, and Down would make it the table again', {{literal .FullOld}}
            USING HINT = 'If it was only detached, attach it again.';
    END IF;
{{- range .Clashing}}
    EXECUTE coalesce(( -- a partition's constraint may have taken the name
        SELECT format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', conrelid::regclass, conname, 'copy_' || oid)
        FROM pg_constraint WHERE conrelid = {{literal .Table}}::regclass AND conname = {{text .RawOld}} AND conparentid <> 0
    ), '');
    ALTER TABLE {{.Table}} RENAME CONSTRAINT {{.New}} TO {{.Old}};
{{- end}}
END $$;
-- +goose StatementEnd

{{template "unchanged statement" .Frame.States}}{{template "open" .Frame}}

-- Move every row into the first partition, and make that the table again.
ALTER TABLE {{.Table.Name}} DETACH PARTITION {{.FullOld}};
-- +goose StatementBegin
DO $$
BEGIN
    EXECUTE (
        SELECT format('INSERT INTO %1$s (%2$s) SELECT %2$s FROM %3$s',
            {{literal .FullOld}}, string_agg(quote_ident(attname), ', '), attrelid::regclass)
        FROM pg_attribute
        WHERE attrelid = {{literal .Table.Name}}::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
        GROUP BY attrelid
    );
END $$;
-- +goose StatementEnd
DROP TABLE {{.Table.Name}};
{{.RenameBack}}
{{- template "close" .Frame}}

ANALYZE {{.Table.Name}};
{{- end}}

{{- define "like"}}INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION{{end}}

{{- define "limit rights"}}
-- Default privileges must not open a partition to a role that the table is closed to.
EXECUTE (
    SELECT coalesce(string_agg(format('REVOKE %s %s ON %s FROM %s',
        CASE WHEN has_table_privilege(grantee, {{literal .Table.Name}}, privilege_type) THEN 'GRANT OPTION FOR' END,
        privilege_type, child, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END), '; '), '')
    FROM pg_class, aclexplode(relacl)
    WHERE oid = child::regclass AND grantee <> relowner
);
{{- end}}

{{- /* The layout's last partition is open, because no ID is as high as its end. */}}
{{- define "upper bound"}}CASE WHEN ends < {{time .Layout.End}} THEN {{.Space}}.min_id(ends)::text ELSE 'MAXVALUE' END{{end}}
