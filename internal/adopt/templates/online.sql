{{template "summary" .}}
--
-- The tables stay in use. Apply this over connections that have no statement or transaction timeout.
-- If it stops, for whatever reason, apply it again: it goes on where it was.
-- To watch it:
{{command (printf "SELECT * FROM %s ORDER BY position;" .Progress)}}
{{- if .Tables}}
-- To slow its backfill down while it runs:
{{command (printf "UPDATE %s SET pause = '200ms';" .Progress)}}
-- The backfill also waits while a replica lags by more than that table's max_lag. It sees the lag
-- only if the role that applies this file is a member of pg_read_all_stats.
{{- end}}
-- To abandon it before the swap:
{{command (printf "CALL %s();" .CleanUp)}}

-- +goose NO TRANSACTION
-- +goose Up
{{template "section" "GUARDS. They stop the migration before it changes a table."}}
-- +goose StatementBegin
DO $$
BEGIN
    IF {{include "swapped" . | indent 4 | trim}} THEN
{{include "check whole" . | indent 8}}
        RETURN;
    END IF;
    SET LOCAL row_security = off; -- fail rather than overlook rows

{{include "citus forbids adopting" .Frame.Locked | indent 4}}
{{- if .Small}}

{{include "check small" . | indent 4}}
{{- end}}
{{- if .Tables}}

{{include "check timeouts" . | indent 4}}
{{- end}}

{{include "check references" . | indent 4}}
{{- if .Keys}}

{{include "check keys" . | indent 4}}
{{- end}}
{{- with .Swap.States}}

{{include "check unchanged" . | indent 4}}
{{- end}}
{{- if .Keys}}

{{include "grant" . | indent 4}}
{{- end}}
END $$;
-- +goose StatementEnd

{{template "section" "HELPERS. They run the steps and record them, and are removed at the end."}}
{{template "helpers" .}}

-- +goose StatementBegin
DO $sql$
BEGIN
    IF to_regclass({{literal .Progress}}) IS NULL THEN
        CREATE TABLE {{.Progress}} (
            position    integer PRIMARY KEY,
            step        text NOT NULL,
            started_at  timestamptz,
            finished_at timestamptz,
            pages_done  bigint,
            pages       bigint,
            filenode    oid,
            pause       interval NOT NULL DEFAULT {{duration .Pause}}, -- after each batch of a backfill
            max_lag     interval DEFAULT {{duration .MaxLag}}, -- NULL waits for no replica
            remark      text
        );
{{indent 8 .ProgressRights}};
    END IF;
END $sql$;
-- +goose StatementEnd
INSERT INTO {{.Progress}} (step, position)
SELECT * FROM unnest(ARRAY[
{{- range .Tables}}
    {{literal (.Step "shadow")}}, {{literal (.Step "backfill")}}, {{literal (.Step "verify")}},
{{- end}}
{{- range .Indexes}}
    {{literal .Step}},
{{- end}}
    'swap'
{{- range .Validations}},
    {{literal .Step}}
{{- end}}
]) WITH ORDINALITY
ON CONFLICT DO NOTHING;

-- Pick up after an earlier run.
-- +goose StatementBegin
DO $$
DECLARE
    broken record;
BEGIN
    PERFORM FROM {{.Progress}} FOR UPDATE; -- its last step may still be running
    IF {{include "swapped" . | indent 4 | trim}} THEN
        UPDATE {{.Progress}} SET finished_at = now()
        WHERE finished_at IS NULL AND position <= (SELECT position FROM {{.Progress}} WHERE step = 'swap');
{{- if .Indexes}}
        -- CREATE INDEX CONCURRENTLY cannot stand under an IF. These empty stand-ins for its columns
        -- and its name make it do nothing.
{{- range .Indexes}}
        CREATE SEQUENCE IF NOT EXISTS {{.FullShadow}};
{{- end}}
{{- range .Tables}}
        COMMIT;
        CALL {{$.Attempt}}('ACCESS EXCLUSIVE', ARRAY[{{literal .Name}}::regclass], $sql$
            ALTER TABLE {{.Name}}{{range $i, $c := .Shadows}}{{if $i}},{{end}} ADD COLUMN IF NOT EXISTS {{$c.Shadow}} {{$c.WideType}}{{end}};
        $sql$);
{{- end}}
{{- end}}
    END IF;
{{- if .Indexes}}
    FOR broken IN -- a build that was cut short leaves an invalid index
        SELECT indrelid, indexrelid::regclass::text AS name FROM {{include "invalid indexes" . | indent 8 | trim}}
    LOOP
        CALL {{.Attempt}}('ACCESS EXCLUSIVE', ARRAY[broken.indrelid::regclass], 'DROP INDEX IF EXISTS ' || broken.name);
        COMMIT;
    END LOOP;
{{- end}}
END $$;
-- +goose StatementEnd

{{template "section" "THE CHANGE."}}
{{- range $t := .Tables}}

{{comment (printf "Give %s a bigint shadow of each column, keep it equal, fill it and prove it equal." .Name)}}
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION {{.Function}}() RETURNS trigger
LANGUAGE plpgsql AS {{.Body}};
-- +goose StatementEnd

-- +goose StatementBegin
CALL {{$.Run}}({{literal (.Step "shadow")}}, 'ACCESS EXCLUSIVE', ARRAY[{{literal .Name}}::regclass], $sql$
    ALTER TABLE {{.Name}}
{{- range .Shadows}}
        ADD COLUMN {{.Shadow}} {{.WideType}},
{{- if .NotNull}}
        ADD CONSTRAINT {{.NotNullCheck}} CHECK ({{.Shadow}} IS NOT NULL) NOT VALID,
{{- end}}
{{- end}}
        ADD CONSTRAINT {{.Check}} CHECK ({{.Equal}}) NOT VALID;
    CREATE TRIGGER {{$.Trigger}} BEFORE INSERT OR UPDATE ON {{.Name}}
        FOR EACH ROW EXECUTE FUNCTION {{.Function}}();
    ALTER TABLE {{.Name}} ENABLE ALWAYS TRIGGER {{$.Trigger}};
$sql$);
-- +goose StatementEnd

CALL {{$.Backfill}}({{literal (.Step "backfill")}}, {{literal .Name}}, $sql$
    UPDATE {{.Name}} SET {{range $i, $c := .Shadows}}{{if $i}}, {{end}}{{$c.Shadow}} = {{$c.Name}}{{end}}
    WHERE NOT ({{.Equal}})
$sql$);

-- +goose StatementBegin
CALL {{$.Run}}({{literal (.Step "verify")}}, 'SHARE UPDATE EXCLUSIVE', ARRAY[{{literal .Name}}::regclass], $sql$
{{- range .Shadows}}{{if .NotNull}}
    ALTER TABLE {{$t.Name}} VALIDATE CONSTRAINT {{.NotNullCheck}};
{{- end}}{{end}}
    ALTER TABLE {{.Name}} VALIDATE CONSTRAINT {{.Check}};
    ANALYZE {{.Name}} ({{range $i, $c := .Shadows}}{{if $i}}, {{end}}{{$c.Shadow}}{{end}});
$sql$);
-- +goose StatementEnd
{{- end}}
{{- if .Indexes}}

-- Build each index again, on the shadows.
{{- range $i, $index := .Indexes}}{{if $i}}
{{end}}
UPDATE {{$.Progress}} SET started_at = now() WHERE step = {{literal .Step}} AND finished_at IS NULL;
CREATE {{if .Unique}}UNIQUE {{end}}INDEX CONCURRENTLY IF NOT EXISTS {{.Shadow}} ON {{.On.Name}} {{.Body}};
UPDATE {{$.Progress}} SET finished_at = now() WHERE step = {{literal .Step}} AND finished_at IS NULL;
{{- end}}
{{- end}}

-- The swap: one short transaction that changes the catalog and reads no row{{if .Small}} but those of the small tables{{end}}.
-- +goose StatementBegin
CALL {{.Run}}('swap', 'ACCESS EXCLUSIVE', ARRAY[{{.Swap.Locks}}]::regclass[], $sql$
{{- if .Small}}
    DO $$
{{include "check small" . | indent 4}} $$;
{{end}}
{{- with .Swap.States}}
{{include "unchanged block" . | indent 4}}
{{end}}
    -- Take away what stands in the way.
{{indent 4 .Swap.Drop.String}}
{{- if .Tables}}

    -- DROP COLUMN would silently take along an index or constraint that is newer than this file.
    DO $$
    DECLARE
        obstacle text := (
            SELECT string_agg(DISTINCT pg_describe_object(d.classid, d.objid, 0), ', ')
            FROM pg_attribute AS a
            JOIN pg_depend AS d ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
            WHERE (a.attrelid, a.attname) IN (
{{- range $i, $c := .Shadowed}}{{if $i}},{{end}}
                ({{literal $c.Table.Name}}::regclass, {{text $c.RawName}})
{{- end}}
            )
                AND d.deptype <> 'i' -- an identity's sequence is made anew
                AND (d.classid, d.objid) NOT IN (
                    SELECT tableoid, oid FROM pg_attrdef WHERE (adrelid, adnum) = (a.attrelid, a.attnum)
                    UNION ALL
                    SELECT tableoid, oid FROM pg_constraint WHERE conrelid = a.attrelid AND contype = 'n'
                )
        );
    BEGIN
        IF obstacle IS NOT NULL THEN
            RAISE 'this migration does not know %', obstacle
                USING HINT = 'Drop it and apply the file again, or abandon the migration and write the file again.';
        END IF;
{{- if .Indexes}}
        IF EXISTS (SELECT FROM {{include "invalid indexes" . | indent 8 | trim}}) THEN
            RAISE 'an index build was cut short: apply the migration again';
        END IF;
{{- end}}
    END $$;
{{- end}}

    -- The change itself.
{{indent 4 .Swap.Rename.String}}
{{- with .Swap.Create}}

    -- Restore what stood in the way.
{{indent 4 .String}}
{{- end}}
$sql$);
-- +goose StatementEnd
{{- range .Validations}}

CALL {{$.Run}}({{literal .Step}}, 'SHARE UPDATE EXCLUSIVE', ARRAY[{{literal .Table}}::regclass],
    $sql$ ALTER TABLE {{.Table}} VALIDATE CONSTRAINT {{.Name}} $sql$);
{{- end}}

ANALYZE {{.Changed}};

{{template "section" "TIDYING UP. It touches none of your tables' rows or definitions."}}
{{- if .StandIns}}
-- sqlc cannot see into the swap, so these statements tell it the new types. The server skips each
-- CREATE that says INHERITS, because the table exists, and alters that empty table. sqlc follows it,
-- and gives the parent's column the child's type.
{{- range $s := .StandIns}}
DO $$ BEGIN CREATE TABLE IF NOT EXISTS {{.Name}} ({{range $i, $c := .Columns}}{{if $i}}, {{end}}{{.Name}} {{.Type}}{{end}}); END $$;
CREATE TABLE IF NOT EXISTS {{.Name}} () INHERITS ({{.For.Name}});
ALTER TABLE {{.Name}}{{range $i, $c := .Columns}}{{if $i}},{{end}}
{{- if not $s.For.IsTable}} ADD IF NOT EXISTS {{.Name}} {{.Type}},{{end}} ALTER {{.Name}} TYPE {{.Type}}{{end}};
DROP TABLE {{.Name}};
{{- end}}
{{end}}
CALL {{.CleanUp}}();

-- +goose Down
-- Down is not online: it is one transaction that locks and rewrites the tables.
-- +goose StatementBegin
DO $sql$
BEGIN
    IF NOT {{include "swapped" . | indent 4 | trim}} THEN
        RETURN;
    END IF;
{{include "timeouts" . | indent 4}}
{{- with .DownFrame.States}}

{{include "check unchanged" . | indent 4}}
{{- end}}

{{include "open" .DownFrame | indent 4}}
{{- if .Narrow}}

{{include "check fit" . | indent 4}}
{{- end}}

{{include "narrow" . | indent 4}}
{{- range .Sequences}}
    PERFORM {{include "setval" . | indent 4 | trim}}
{{- end}}
{{- if .DownFrame.Create}}

{{include "close" .DownFrame | indent 4}}
{{- end}}

    ANALYZE {{.Changed}};
END $sql$;
-- +goose StatementEnd
