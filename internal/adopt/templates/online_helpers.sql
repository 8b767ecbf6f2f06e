{{/* The procedures that run an online adoption. Each template takes an online. */}}

{{define "swapped" -}}
{{if .Keys}}{{$key := index .Keys 0 -}}
EXISTS (
    SELECT FROM pg_attrdef AS d
    JOIN pg_attribute AS a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
    JOIN pg_depend AS p ON (p.classid, p.objid, p.refclassid) = (d.tableoid, d.oid, 'pg_proc'::regclass)
    WHERE a.attrelid = {{literal $key.Table.Name}}::regclass AND a.attname = {{text $key.RawName}}
        AND p.refobjid = to_regprocedure({{literal .NextID}})
)
{{- else}}{{$column := index .Narrow 0 -}}
EXISTS (
    SELECT FROM pg_attribute
    WHERE attrelid = {{literal $column.Table.Name}}::regclass AND attname = {{text $column.RawName}} AND atttypid = '{{$column.WideType}}'::regtype
)
{{- end}}
{{- end}}

{{define "check whole" -}}
-- The swap has been run, unless something else has made only a part of its change.
IF EXISTS (
    SELECT FROM (VALUES
{{- range $i, $k := .Keys}}{{if $i}},{{end}}
        ({{literal .Table.Name}}::regclass, {{text .RawName}}, true)
{{- end}}
{{- range $i, $c := .Narrow}}{{if or $i $.Keys}},{{end}}
        ({{literal .Table.Name}}::regclass, {{text .RawName}}, false)
{{- end}}
    ) AS wanted (relation, name, mints)
    JOIN pg_attribute ON (attrelid, attname) = (relation, name)
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE atttypid = ANY ('{smallint, integer, smallint[], integer[]}'::regtype[])
        OR mints AND coalesce(pg_get_expr(adbin, adrelid), '') NOT LIKE '%next_id()'
) THEN
    RAISE 'changed since this migration was written: a part of it has been done otherwise'
        USING HINT = 'Write the file again from the current schema.';
END IF;
{{- end}}

{{define "check timeouts" -}}
-- Only a setting of the connection could lift a timeout for an index build, and that would outlive
-- a failure. So stop if one could cut a step short. A step gets a second for each MB of its table.
DECLARE
    needed_ms bigint := (
        SELECT 1000 + max(pg_total_relation_size(relation)) / 1000
        FROM unnest(ARRAY[{{range $i, $t := .Frame.Locked}}{{if $i}}, {{end}}{{literal .Name}}{{end}}]::regclass[]) AS relation
    );
    timeout text := (
        SELECT min(name) FROM pg_settings
        WHERE CASE name
            WHEN 'statement_timeout' THEN setting::bigint BETWEEN 1 AND needed_ms
            WHEN 'transaction_timeout' THEN setting <> '0'
        END
    );
BEGIN
    IF timeout IS NOT NULL THEN
        RAISE '% is %, which could cut a step short: apply this file with PGOPTIONS=''-c %=0'', or as a role that has no such limit',
            timeout, current_setting(timeout), timeout;
    END IF;
END;
{{- end}}

{{define "check small" -}}
-- The swap reads these tables whole while it holds its locks, so they must be small.
DECLARE
    small CONSTANT regclass[] := ARRAY[{{range $i, $t := .Small}}{{if $i}}, {{end}}{{literal .Name}}{{end}}];
    bytes bigint := (
        WITH RECURSIVE family (relation) AS (
            SELECT unnest(small)::oid UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = relation
        )
        SELECT sum(pg_total_relation_size(relation)) FROM family
    );
BEGIN
    IF bytes > {{.SmallLimit}} THEN
        RAISE '% cannot be changed online, and at % that is too much to do under a lock: write the file from this database to see why',
            array_to_string(small, ', '), pg_size_pretty(bytes);
    END IF;
END;
{{- end}}

{{define "invalid indexes" -}}
pg_index WHERE NOT indisvalid AND indexrelid IN (
{{- range $i, $index := .Indexes}}{{if $i}},{{end}}
    to_regclass({{literal $index.FullShadow}})
{{- end}}
)
{{- end}}

{{define "helpers" -}}
-- Locks the relations and runs the commands. Other queries queue behind a waiting lock, so an
-- attempt waits only briefly; then it lets go of everything and tries again, for up to a minute.
-- +goose StatementBegin
CREATE OR REPLACE PROCEDURE {{.Attempt}}(mode text, relations regclass[], commands text)
LANGUAGE plpgsql AS $$
DECLARE
    give_up  CONSTANT timestamptz := clock_timestamp() + interval '1 minute';
    patience interval := least(interval '20ms', interval {{duration .AttemptTimeout}});
    deadline timestamptz;
    r        record;
BEGIN
    SET LOCAL row_security = off; -- fail rather than overlook rows
    LOOP
        BEGIN
            -- This lock blocks no query, and waiting for it makes autovacuum step aside.
            SET LOCAL lock_timeout = '10s';
            FOR r IN SELECT oid FROM pg_class WHERE oid = ANY (relations) AND relkind <> 'v' ORDER BY oid LOOP
                EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', r.oid::regclass);
            END LOOP;

            -- Views first, as their readers do. No order of tables suits every writer, so vary it.
            deadline := clock_timestamp() + patience;
            FOR r IN
                SELECT oid::regclass AS name, relkind, relowner::regrole FROM pg_class WHERE oid = ANY (relations)
                ORDER BY CASE relkind WHEN 'v' THEN array_position(relations, oid::regclass) END, random()
            LOOP
                PERFORM set_config('lock_timeout', greatest(extract(epoch FROM deadline - clock_timestamp()) * 1000, 1)::int::text, true);
                EXECUTE CASE r.relkind
                    WHEN 'v' THEN format('ALTER VIEW %s OWNER TO %s', r.name, r.relowner) -- locks only the view
                    ELSE format('LOCK TABLE %s IN %s MODE', r.name, mode)
                END;
            END LOOP;
            EXECUTE commands;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF clock_timestamp() > give_up THEN
                RAISE 'could not lock % for a minute: end the long transactions there and apply the migration again', relations
                    USING ERRCODE = 'lock_not_available';
            END IF;
        END;
        PERFORM pg_sleep_for(patience * (1 + random()));
        patience := least(patience * 1.5, interval {{duration .AttemptTimeout}});
    END LOOP;
END $$;
-- +goose StatementEnd

-- Runs a step and records it in the same transaction, unless it has been run.
-- +goose StatementBegin
CREATE OR REPLACE PROCEDURE {{.Run}}(name text, mode text, relations regclass[], commands text)
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE {{.Progress}} SET started_at = now() WHERE step = name AND started_at IS NULL;
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    PERFORM FROM {{.Progress}} WHERE step = name AND finished_at IS NULL FOR UPDATE;
    IF FOUND THEN
        CALL {{.Attempt}}(mode, relations, commands);
        UPDATE {{.Progress}} SET finished_at = clock_timestamp() WHERE step = name;
    END IF;
END $$;
-- +goose StatementEnd
{{- if .Tables}}

-- Runs an UPDATE over a table's pages, in transactions of about 50 ms. Rows that move or arrive
-- meanwhile have been through the copying trigger. Your own update triggers must not fire, so each
-- transaction turns them off and on again, which no other transaction can see.
-- +goose StatementBegin
CREATE OR REPLACE PROCEDURE {{.Backfill}}(name text, relation regclass, command text)
LANGUAGE plpgsql AS $$
DECLARE
    p       record;
    batch   bigint := 1;
    began   timestamptz;
    took    interval;
    disable text;
    enable  text;
    lagging text;
    waited  interval := '0';
BEGIN
    LOOP
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        SELECT * INTO p FROM {{.Progress}} WHERE step = name AND finished_at IS NULL FOR UPDATE;
        EXIT WHEN NOT FOUND;

        -- A replica that has replayed all it was sent goes on showing its last lag for a while.
        SELECT min(format('%s (%s behind)', application_name, replay_lag)) INTO lagging
        FROM pg_stat_replication WHERE replay_lag > p.max_lag AND replay_lsn < sent_lsn;
        IF lagging IS NOT NULL THEN
            IF waited > interval '10 minutes' THEN
                RAISE 'the replica % has lagged for ten minutes: let it catch up, or raise max_lag in %, and apply the migration again',
                    lagging, {{literal .Progress}};
            END IF;
            UPDATE {{.Progress}} SET remark = 'waits for the replica ' || lagging WHERE step = name;
            COMMIT;
            PERFORM pg_sleep_for(interval '500ms');
            waited := waited + interval '500ms';
            batch := 1;
            CONTINUE;
        END IF;
        waited := '0';

        IF p.filenode IS DISTINCT FROM pg_relation_filenode(relation) THEN -- a first run, or the table was rewritten
            p.filenode := pg_relation_filenode(relation);
            p.pages := pg_relation_size(relation) / current_setting('block_size')::int;
            p.pages_done := 0;
        END IF;

        SELECT string_agg(format('ALTER TABLE %s DISABLE TRIGGER %I;', relation, tgname), ''),
            string_agg(format('ALTER TABLE %s ENABLE %s TRIGGER %I;', relation, CASE tgenabled WHEN 'A' THEN 'ALWAYS' END, tgname), '')
        INTO disable, enable
        FROM pg_trigger
        WHERE tgrelid = relation AND tgtype & 16 <> 0 AND tgenabled IN ('O', 'A') AND NOT tgisinternal
            AND tgname <> {{text .TriggerName}};

        began := clock_timestamp();
        SET CONSTRAINTS ALL IMMEDIATE;
        CALL {{.Attempt}}(CASE WHEN disable IS NULL THEN 'ROW EXCLUSIVE' ELSE 'SHARE ROW EXCLUSIVE' END, ARRAY[relation], format(
            '%s %s AND ctid >= ''(%s,0)'' AND ctid < ''(%s,0)''; %s', disable, command, p.pages_done, p.pages_done + batch, enable));
        took := clock_timestamp() - began;

        UPDATE {{.Progress}}
        SET filenode = p.filenode, pages = p.pages, pages_done = least(p.pages_done + batch, p.pages),
            started_at = coalesce(started_at, began),
            remark = (SELECT 'cannot see how far replicas lag: grant pg_read_all_stats' FROM pg_stat_replication WHERE state IS NULL LIMIT 1),
            finished_at = CASE WHEN p.pages_done + batch >= p.pages THEN clock_timestamp() END
        WHERE step = name;
        COMMIT;

        PERFORM pg_sleep_for(p.pause) WHERE p.pages_done + batch < p.pages;
        batch := CASE WHEN took < interval '35ms' THEN least(batch * 2, 64) WHEN took > interval '70ms' THEN (batch + 1) / 2 ELSE batch END;
        IF disable IS NOT NULL THEN -- writers were held up: give them as long
            PERFORM pg_sleep_for(least(took, interval '1s'));
        END IF;
    END LOOP;
END $$;
-- +goose StatementEnd
{{- end}}

-- Removes whatever is temporary. Before the swap, that undoes the migration.
-- +goose StatementBegin
CREATE OR REPLACE PROCEDURE {{.CleanUp}}()
LANGUAGE plpgsql AS $$
BEGIN
{{- range $t := .Tables}}
    IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = {{literal .Name}}::regclass AND attname = {{text (index .Shadows 0).RawShadow}}) THEN
        CALL {{$.Attempt}}('ACCESS EXCLUSIVE', ARRAY[{{literal .Name}}::regclass], $sql$
            DROP TRIGGER IF EXISTS {{$.Trigger}} ON {{.Name}};
            ALTER TABLE {{.Name}}{{range $i, $c := .Shadows}}{{if $i}},{{end}} DROP COLUMN {{$c.Shadow}}{{end}};
        $sql$);
        COMMIT;
    END IF;
{{- end}}
{{- range .Tables}}
    DROP FUNCTION IF EXISTS {{.Function}};
{{- end}}
{{- range .Indexes}}
    DROP SEQUENCE IF EXISTS {{.FullShadow}};
{{- end}}
{{- range .StandIns}}
    DROP TABLE IF EXISTS {{.Name}};
{{- end}}
    DROP PROCEDURE IF EXISTS {{.Attempt}}, {{.Run}}, {{.Backfill}}, {{.CleanUp}};
    DROP TABLE IF EXISTS {{.Progress}};
END $$;
-- +goose StatementEnd
{{- end}}
