-- Moves public.orders.id to Snowflake IDs. Existing rows keep their keys.
-- Written by pgsnow from the catalog: write it again if the schema changes before it is applied.
--
-- These columns become bigint:
--   - public.orders.id (integer)
--   - public.audit.order_id (integer)
--
-- Before you apply it:
--   - public.audit.order_id has no foreign key, and is widened because it is likely to hold the
--     keys.
--   - Each widened column becomes the last of its table, and until the swap SELECT * returns its
--     shadow too. Queries that rely on the number or order of columns, such as INSERT without a
--     list of columns, must name them first.
--   - None of these keys has been used, so the values of columns could not be compared with them.
--     If this is a copy without rows, run "pgsnow plan --save" on production or a standby, and
--     follow that plan.
--   - With the layout default, every new key is above 2^53, which its IDs passed on 2019-10-02.
--     JavaScript rounds such a number without an error, and then asks for a row that does not
--     exist, or for the wrong one. Send keys as strings in JSON, or choose the layout javascript
--     when you install the ID space. Its keys stay below 2^53, but it has only 64 workers, each
--     mints at most 128 IDs a millisecond, and it ends on 2059-11-04.
--   - New keys are not consecutive. Code that takes id + 1 for the next row, or a difference of
--     keys for a count, will be wrong.
--   - Only the database was searched, so this is no all-clear. In the application, look for these
--     keys in 32 bits: int32 fields, and ::int casts or integer parameters in its SQL. "pgsnow
--     check" finds those two on an adopted copy.
--
-- The tables stay in use. Apply this over connections that have no statement or transaction timeout.
-- If it stops, for whatever reason, apply it again: it goes on where it was.
-- To watch it:
--     SELECT * FROM public.pgsnow_orders_progress ORDER BY position;
-- To slow its backfill down while it runs:
--     UPDATE public.pgsnow_orders_progress SET pause = '200ms';
-- The backfill also waits while a replica lags by more than that table's max_lag. It sees the lag
-- only if the role that applies this file is a member of pg_read_all_stats.
-- To abandon it before the swap:
--     CALL public.pgsnow_orders_clean_up();

-- +goose NO TRANSACTION
-- +goose Up
-- ================================================================================================
-- GUARDS. They stop the migration before it changes a table.
-- ================================================================================================
-- +goose StatementBegin
DO $$
BEGIN
    IF EXISTS (
        SELECT FROM pg_attrdef AS d
        JOIN pg_attribute AS a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
        JOIN pg_depend AS p ON (p.classid, p.objid, p.refclassid) = (d.tableoid, d.oid, 'pg_proc'::regclass)
        WHERE a.attrelid = 'public.orders'::regclass AND a.attname = 'id'
            AND p.refobjid = to_regprocedure('pgsnow.next_id()')
    ) THEN
        -- The swap has been run, unless something else has made only a part of its change.
        IF EXISTS (
            SELECT FROM (VALUES
                ('public.orders'::regclass, 'id', true),
                ('public.orders'::regclass, 'id', false),
                ('public.audit'::regclass, 'order_id', false)
            ) AS wanted (relation, name, mints)
            JOIN pg_attribute ON (attrelid, attname) = (relation, name)
            LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
            WHERE atttypid = ANY ('{smallint, integer, smallint[], integer[]}'::regtype[])
                OR mints AND coalesce(pg_get_expr(adbin, adrelid), '') NOT LIKE '%next_id()'
        ) THEN
            RAISE 'changed since this migration was written: a part of it has been done otherwise'
                USING HINT = 'Write the file again from the current schema.';
        END IF;
        RETURN;
    END IF;
    SET LOCAL row_security = off; -- fail rather than overlook rows

    -- Citus would not carry this change to its shards.
    DECLARE
        managed text;
    BEGIN
        IF to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL THEN
            SELECT min(logicalrelid::text) INTO managed FROM pg_catalog.pg_dist_partition WHERE logicalrelid = ANY (ARRAY[
                'public.orders',
                'public.audit'
            ]::regclass[]);
        END IF;
        IF managed IS NOT NULL THEN
            RAISE 'Citus manages the table %, so pgsnow cannot change it. Undistribute it, apply this file, and distribute it again', managed
                USING ERRCODE = 'feature_not_supported';
        END IF;
    END;

    -- Only a setting of the connection could lift a timeout for an index build, and that would outlive
    -- a failure. So stop if one could cut a step short. A step gets a second for each MB of its table.
    DECLARE
        needed_ms bigint := (
            SELECT 1000 + max(pg_total_relation_size(relation)) / 1000
            FROM unnest(ARRAY['public.orders', 'public.audit']::regclass[]) AS relation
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

    -- A foreign key that is newer than this file would be left too narrow.
    DECLARE
        missed text := (
            WITH RECURSIVE holder (relation, name) AS (
                VALUES
                    ('public.orders'::regclass, 'id'),
                    ('public.audit'::regclass, 'order_id')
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

    -- IDs only grow, so none will equal a key that is below today's.
    DECLARE
        relation text;
        key      text;
        highest  bigint;
    BEGIN
        FOR relation, key IN VALUES
            ('public.orders', 'id')
        LOOP
            EXECUTE format('SELECT max(%s) FROM %s', key, relation) INTO highest;
            IF highest > pgsnow.max_id(clock_timestamp()) THEN
                RAISE '%.% holds a key that a future ID could equal', relation, key
                    USING HINT = 'Give such rows lower keys first.';
            END IF;
        END LOOP;
    END;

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
                file.query AS written, live.query AS present,
                starts_with(encode(sha256(convert_to(live.facts, 'UTF8')), 'hex'), file.digest) AS same
            FROM (VALUES
                ('index', ARRAY['public', 'orders_pkey'], 'b5e049127c86', NULL),
                ('view', ARRAY['public', 'order_names'], 'c37670352d45', $query$
                    SELECT o.id,
                        c.name
                       FROM (public.orders o
                         JOIN public.customers c ON ((c.id = o.customer_id))) $query$),
                ('table column', ARRAY['public', 'orders', 'id'], '285f88b0a70b', NULL),
                ('table column', ARRAY['public', 'audit', 'order_id'], '37db1dee7ac3', NULL)
            ) AS file (type, names, digest, query)
            CROSS JOIN pg_get_object_address(file.type, file.names, '{}') AS object
            LEFT JOIN LATERAL (
                SELECT ROW(
                    indrelid::regclass, indisunique, indnullsnotdistinct, indimmediate, indisreplident, indisclustered, indnkeyatts, indoption,
                    (SELECT ROW(amname, reloptions) FROM pg_class AS c JOIN pg_am AS am ON am.oid = c.relam WHERE c.oid = indexrelid),
                    ARRAY(
                        SELECT ROW(attname, nullif(indcollation[n], 0)::regcollation, (SELECT opcname FROM pg_opclass WHERE oid = indclass[n] AND NOT opcdefault))
                        FROM generate_series(0, indnatts - 1) AS n LEFT JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[n]) ORDER BY n
                    ),
                    obj_description(indexrelid, 'pg_class'),
                    ARRAY(SELECT ROW(contype, obj_description(oid, 'pg_constraint')) FROM pg_constraint WHERE (conrelid, conindid) = (indrelid, indexrelid) AND contype <> 'f')
                )::text, CASE WHEN coalesce(indexprs, indpred) IS NOT NULL THEN format('SELECT ROW(%s) IS NULL FROM %s WHERE %s',
                    pg_get_expr(indexprs, indrelid), indrelid::regclass, coalesce(pg_get_expr(indpred, indrelid), 'true')) END
                FROM pg_index WHERE object.classid = 'pg_class'::regclass AND indexrelid = object.objid
                UNION ALL
                SELECT ROW(
                    pg_get_userbyid(c.relowner), c.relrowsecurity, c.relforcerowsecurity, obj_description(c.oid, 'pg_class'),
                    ARRAY(SELECT o FROM unnest(c.reloptions) AS o WHERE c.relkind IN ('v', 'm') ORDER BY o COLLATE "C"),
                    ARRAY(
                        SELECT ROW(part, p.grantee::regrole, p.privilege_type, p.is_grantable)::text COLLATE "C"
                        FROM (
                            SELECT '', coalesce(c.relacl, acldefault('r', c.relowner))
                            UNION ALL SELECT attname::text, attacl FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped
                        ) AS rights (part, acl), aclexplode(acl) AS p
                        WHERE p.privilege_type <> 'MAINTAIN' ORDER BY 1
                    ),
                    ARRAY(
                        SELECT ROW(attname, note, value)::text COLLATE "C"
                        FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) AND c.relkind = 'v',
                            col_description(attrelid, attnum) AS note, pg_get_expr(adbin, adrelid) AS value
                        WHERE attrelid = c.oid AND coalesce(note, value) IS NOT NULL ORDER BY 1
                    ),
                    ARRAY(
                        SELECT DISTINCT (pg_identify_object(d.classid, d.objid, 0)).identity COLLATE "C"
                        FROM pg_depend AS d
                        WHERE (d.refclassid, d.refobjid) = (c.tableoid, c.oid) AND d.deptype IN ('n', 'a') AND CASE d.classid
                            WHEN 'pg_class'::regclass THEN (SELECT relkind IN ('i', 'I', 'S') FROM pg_class WHERE oid = d.objid)
                            WHEN 'pg_constraint'::regclass THEN (SELECT contype IN ('p', 'u', 'x', 'f') AND conparentid = 0 FROM pg_constraint WHERE oid = d.objid)
                            WHEN 'pg_trigger'::regclass THEN (SELECT NOT tgisinternal AND tgparentid = 0 FROM pg_trigger WHERE oid = d.objid)
                            WHEN 'pg_rewrite'::regclass THEN (SELECT (ev_class, rulename) <> (c.oid, '_RETURN') FROM pg_rewrite WHERE oid = d.objid)
                            ELSE d.classid <> 'pg_attrdef'::regclass
                        END ORDER BY 1
                    )
                )::text, CASE WHEN c.relkind IN ('v', 'm') THEN rtrim(pg_get_viewdef(c.oid), ';') END
                FROM pg_class AS c WHERE (c.tableoid, c.oid, 0) = (object.classid, object.objid, object.objsubid) AND c.relkind NOT IN ('i', 'I')
                UNION ALL
                SELECT ROW(
                    atttypid::regtype, attnotnull, attidentity, pg_get_expr(adbin, adrelid), col_description(attrelid, attnum), nullif(attstattarget, -1),
                    ARRAY(SELECT o FROM unnest(attoptions) AS o WHERE starts_with(o, 'n_distinct') ORDER BY o COLLATE "C"),
                    ARRAY(SELECT item::text COLLATE "C" FROM unnest(attacl) AS item ORDER BY 1)
                )::text, NULL
                FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
                WHERE object.classid = 'pg_class'::regclass AND (attrelid, attnum) = (object.objid, object.objsubid)
            ) AS live (facts, query) ON true
        LOOP
            forms := ARRAY[known.written, known.present];
            scratch := CASE WHEN has_database_privilege(current_database(), 'TEMP') THEN 'pg_temp' ELSE quote_ident(known.schema) END || '.pgsnow_scratch';
            FOR i IN 1..2 LOOP
                form := forms[i];
                CONTINUE WHEN form IS NULL;
                BEGIN
                    FOR pass IN 1..2 LOOP -- some expressions settle only when they are read a second time
                        EXECUTE format('CREATE VIEW %s AS %s', scratch, form);
                        form := pg_get_viewdef(scratch::regclass);
                        EXECUTE format('DROP VIEW %s', scratch);
                    END LOOP;
                    forms[i] := form;
                EXCEPTION WHEN undefined_column OR undefined_table OR undefined_function OR undefined_object THEN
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

    -- The new default runs with the rights of whoever inserts. So each role that may insert into a
    -- table, its partitions or its views gets what "pgsnow migrate --grant" gives. Down leaves that.
    DECLARE
        writer text;
        target text;
    BEGIN
        FOR writer, target IN
            WITH RECURSIVE family (relation) AS (
                SELECT unnest(ARRAY[
                    'public.orders'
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
            PERFORM pgsnow.grant_minting(writer);
        END LOOP;
    EXCEPTION WHEN insufficient_privilege THEN
        RAISE 'role % may insert into %, and must be able to mint IDs: as the owner of the ID space, run pgsnow migrate --grant %',
            writer, target, writer USING ERRCODE = 'insufficient_privilege', DETAIL = SQLERRM;
    END;
END $$;
-- +goose StatementEnd

-- ================================================================================================
-- HELPERS. They run the steps and record them, and are removed at the end.
-- ================================================================================================
-- Locks the relations and runs the commands. Other queries queue behind a waiting lock, so an
-- attempt waits only briefly; then it lets go of everything and tries again, for up to a minute.
-- +goose StatementBegin
CREATE OR REPLACE PROCEDURE public.pgsnow_orders_attempt(mode text, relations regclass[], commands text)
LANGUAGE plpgsql AS $$
DECLARE
    give_up  CONSTANT timestamptz := clock_timestamp() + interval '1 minute';
    patience interval := least(interval '20ms', interval '500ms');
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
        patience := least(patience * 1.5, interval '500ms');
    END LOOP;
END $$;
-- +goose StatementEnd

-- Runs a step and records it in the same transaction, unless it has been run.
-- +goose StatementBegin
CREATE OR REPLACE PROCEDURE public.pgsnow_orders_run(name text, mode text, relations regclass[], commands text)
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE public.pgsnow_orders_progress SET started_at = now() WHERE step = name AND started_at IS NULL;
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    PERFORM FROM public.pgsnow_orders_progress WHERE step = name AND finished_at IS NULL FOR UPDATE;
    IF FOUND THEN
        CALL public.pgsnow_orders_attempt(mode, relations, commands);
        UPDATE public.pgsnow_orders_progress SET finished_at = clock_timestamp() WHERE step = name;
    END IF;
END $$;
-- +goose StatementEnd

-- Runs an UPDATE over a table's pages, in transactions of about 50 ms. Rows that move or arrive
-- meanwhile have been through the copying trigger. Your own update triggers must not fire, so each
-- transaction turns them off and on again, which no other transaction can see.
-- +goose StatementBegin
CREATE OR REPLACE PROCEDURE public.pgsnow_orders_backfill(name text, relation regclass, command text)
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
        SELECT * INTO p FROM public.pgsnow_orders_progress WHERE step = name AND finished_at IS NULL FOR UPDATE;
        EXIT WHEN NOT FOUND;

        -- A replica that has replayed all it was sent goes on showing its last lag for a while.
        SELECT min(format('%s (%s behind)', application_name, replay_lag)) INTO lagging
        FROM pg_stat_replication WHERE replay_lag > p.max_lag AND replay_lsn < sent_lsn;
        IF lagging IS NOT NULL THEN
            IF waited > interval '10 minutes' THEN
                RAISE 'the replica % has lagged for ten minutes: let it catch up, or raise max_lag in %, and apply the migration again',
                    lagging, 'public.pgsnow_orders_progress';
            END IF;
            UPDATE public.pgsnow_orders_progress SET remark = 'waits for the replica ' || lagging WHERE step = name;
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
            AND tgname <> '~pgsnow_orders';

        began := clock_timestamp();
        SET CONSTRAINTS ALL IMMEDIATE;
        CALL public.pgsnow_orders_attempt(CASE WHEN disable IS NULL THEN 'ROW EXCLUSIVE' ELSE 'SHARE ROW EXCLUSIVE' END, ARRAY[relation], format(
            '%s %s AND ctid >= ''(%s,0)'' AND ctid < ''(%s,0)''; %s', disable, command, p.pages_done, p.pages_done + batch, enable));
        took := clock_timestamp() - began;

        UPDATE public.pgsnow_orders_progress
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

-- Removes whatever is temporary. Before the swap, that undoes the migration.
-- +goose StatementBegin
CREATE OR REPLACE PROCEDURE public.pgsnow_orders_clean_up()
LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = 'public.orders'::regclass AND attname = 'id_pgsnow') THEN
        CALL public.pgsnow_orders_attempt('ACCESS EXCLUSIVE', ARRAY['public.orders'::regclass], $sql$
            DROP TRIGGER IF EXISTS "~pgsnow_orders" ON public.orders;
            ALTER TABLE public.orders DROP COLUMN id_pgsnow;
        $sql$);
        COMMIT;
    END IF;
    IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = 'public.audit'::regclass AND attname = 'order_id_pgsnow') THEN
        CALL public.pgsnow_orders_attempt('ACCESS EXCLUSIVE', ARRAY['public.audit'::regclass], $sql$
            DROP TRIGGER IF EXISTS "~pgsnow_orders" ON public.audit;
            ALTER TABLE public.audit DROP COLUMN order_id_pgsnow;
        $sql$);
        COMMIT;
    END IF;
    DROP FUNCTION IF EXISTS public.pgsnow_orders_copy_1;
    DROP FUNCTION IF EXISTS public.pgsnow_orders_copy_2;
    DROP SEQUENCE IF EXISTS public.orders_pkey_pgsnow;
    DROP TABLE IF EXISTS public.pgsnow_orders_stand_in_1;
    DROP TABLE IF EXISTS public.pgsnow_orders_stand_in_2;
    DROP TABLE IF EXISTS public.pgsnow_orders_stand_in_3;
    DROP PROCEDURE IF EXISTS public.pgsnow_orders_attempt, public.pgsnow_orders_run, public.pgsnow_orders_backfill, public.pgsnow_orders_clean_up;
    DROP TABLE IF EXISTS public.pgsnow_orders_progress;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
DO $sql$
BEGIN
    IF to_regclass('public.pgsnow_orders_progress') IS NULL THEN
        CREATE TABLE public.pgsnow_orders_progress (
            position    integer PRIMARY KEY,
            step        text NOT NULL,
            started_at  timestamptz,
            finished_at timestamptz,
            pages_done  bigint,
            pages       bigint,
            filenode    oid,
            pause       interval NOT NULL DEFAULT '0s', -- after each batch of a backfill
            max_lag     interval DEFAULT '10s', -- NULL waits for no replica
            remark      text
        );
        DO $$ BEGIN EXECUTE ( -- undoes default privileges
            SELECT coalesce(string_agg(DISTINCT format('REVOKE ALL ON %1$s FROM %2$s; GRANT ALL ON %1$s TO %3$s',
                oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, relowner::regrole), '; '), '')
            FROM pg_class, aclexplode(relacl)
            WHERE oid = ANY (ARRAY['public.pgsnow_orders_progress']::regclass[])
        ); END $$;
    END IF;
END $sql$;
-- +goose StatementEnd
INSERT INTO public.pgsnow_orders_progress (step, position)
SELECT * FROM unnest(ARRAY[
    'shadow public.orders', 'backfill public.orders', 'verify public.orders',
    'shadow public.audit', 'backfill public.audit', 'verify public.audit',
    'index public.orders_pkey',
    'swap'
]) WITH ORDINALITY
ON CONFLICT DO NOTHING;

-- Pick up after an earlier run.
-- +goose StatementBegin
DO $$
DECLARE
    broken record;
BEGIN
    PERFORM FROM public.pgsnow_orders_progress FOR UPDATE; -- its last step may still be running
    IF EXISTS (
        SELECT FROM pg_attrdef AS d
        JOIN pg_attribute AS a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
        JOIN pg_depend AS p ON (p.classid, p.objid, p.refclassid) = (d.tableoid, d.oid, 'pg_proc'::regclass)
        WHERE a.attrelid = 'public.orders'::regclass AND a.attname = 'id'
            AND p.refobjid = to_regprocedure('pgsnow.next_id()')
    ) THEN
        UPDATE public.pgsnow_orders_progress SET finished_at = now()
        WHERE finished_at IS NULL AND position <= (SELECT position FROM public.pgsnow_orders_progress WHERE step = 'swap');
        -- CREATE INDEX CONCURRENTLY cannot stand under an IF. These empty stand-ins for its columns
        -- and its name make it do nothing.
        CREATE SEQUENCE IF NOT EXISTS public.orders_pkey_pgsnow;
        COMMIT;
        CALL public.pgsnow_orders_attempt('ACCESS EXCLUSIVE', ARRAY['public.orders'::regclass], $sql$
            ALTER TABLE public.orders ADD COLUMN IF NOT EXISTS id_pgsnow bigint;
        $sql$);
        COMMIT;
        CALL public.pgsnow_orders_attempt('ACCESS EXCLUSIVE', ARRAY['public.audit'::regclass], $sql$
            ALTER TABLE public.audit ADD COLUMN IF NOT EXISTS order_id_pgsnow bigint;
        $sql$);
    END IF;
    FOR broken IN -- a build that was cut short leaves an invalid index
        SELECT indrelid, indexrelid::regclass::text AS name FROM pg_index WHERE NOT indisvalid AND indexrelid IN (
            to_regclass('public.orders_pkey_pgsnow')
        )
    LOOP
        CALL public.pgsnow_orders_attempt('ACCESS EXCLUSIVE', ARRAY[broken.indrelid::regclass], 'DROP INDEX IF EXISTS ' || broken.name);
        COMMIT;
    END LOOP;
END $$;
-- +goose StatementEnd

-- ================================================================================================
-- THE CHANGE.
-- ================================================================================================

-- Give public.orders a bigint shadow of each column, keep it equal, fill it and prove it equal.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION public.pgsnow_orders_copy_1() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    NEW."id_pgsnow" := NEW."id";
    RETURN NEW;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CALL public.pgsnow_orders_run('shadow public.orders', 'ACCESS EXCLUSIVE', ARRAY['public.orders'::regclass], $sql$
    ALTER TABLE public.orders
        ADD COLUMN id_pgsnow bigint,
        ADD CONSTRAINT pgsnow_orders_not_null_1 CHECK (id_pgsnow IS NOT NULL) NOT VALID,
        ADD CONSTRAINT pgsnow_orders_equal CHECK (id_pgsnow IS NOT DISTINCT FROM id) NOT VALID;
    CREATE TRIGGER "~pgsnow_orders" BEFORE INSERT OR UPDATE ON public.orders
        FOR EACH ROW EXECUTE FUNCTION public.pgsnow_orders_copy_1();
    ALTER TABLE public.orders ENABLE ALWAYS TRIGGER "~pgsnow_orders";
$sql$);
-- +goose StatementEnd

CALL public.pgsnow_orders_backfill('backfill public.orders', 'public.orders', $sql$
    UPDATE public.orders SET id_pgsnow = id
    WHERE NOT (id_pgsnow IS NOT DISTINCT FROM id)
$sql$);

-- +goose StatementBegin
CALL public.pgsnow_orders_run('verify public.orders', 'SHARE UPDATE EXCLUSIVE', ARRAY['public.orders'::regclass], $sql$
    ALTER TABLE public.orders VALIDATE CONSTRAINT pgsnow_orders_not_null_1;
    ALTER TABLE public.orders VALIDATE CONSTRAINT pgsnow_orders_equal;
    ANALYZE public.orders (id_pgsnow);
$sql$);
-- +goose StatementEnd

-- Give public.audit a bigint shadow of each column, keep it equal, fill it and prove it equal.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION public.pgsnow_orders_copy_2() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    NEW."order_id_pgsnow" := NEW."order_id";
    RETURN NEW;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CALL public.pgsnow_orders_run('shadow public.audit', 'ACCESS EXCLUSIVE', ARRAY['public.audit'::regclass], $sql$
    ALTER TABLE public.audit
        ADD COLUMN order_id_pgsnow bigint,
        ADD CONSTRAINT pgsnow_orders_equal CHECK (order_id_pgsnow IS NOT DISTINCT FROM order_id) NOT VALID;
    CREATE TRIGGER "~pgsnow_orders" BEFORE INSERT OR UPDATE ON public.audit
        FOR EACH ROW EXECUTE FUNCTION public.pgsnow_orders_copy_2();
    ALTER TABLE public.audit ENABLE ALWAYS TRIGGER "~pgsnow_orders";
$sql$);
-- +goose StatementEnd

CALL public.pgsnow_orders_backfill('backfill public.audit', 'public.audit', $sql$
    UPDATE public.audit SET order_id_pgsnow = order_id
    WHERE NOT (order_id_pgsnow IS NOT DISTINCT FROM order_id)
$sql$);

-- +goose StatementBegin
CALL public.pgsnow_orders_run('verify public.audit', 'SHARE UPDATE EXCLUSIVE', ARRAY['public.audit'::regclass], $sql$
    ALTER TABLE public.audit VALIDATE CONSTRAINT pgsnow_orders_equal;
    ANALYZE public.audit (order_id_pgsnow);
$sql$);
-- +goose StatementEnd

-- Build each index again, on the shadows.
UPDATE public.pgsnow_orders_progress SET started_at = now() WHERE step = 'index public.orders_pkey' AND finished_at IS NULL;
CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS orders_pkey_pgsnow ON public.orders USING btree (id_pgsnow);
UPDATE public.pgsnow_orders_progress SET finished_at = now() WHERE step = 'index public.orders_pkey' AND finished_at IS NULL;

-- The swap: one short transaction that changes the catalog and reads no row.
-- +goose StatementBegin
CALL public.pgsnow_orders_run('swap', 'ACCESS EXCLUSIVE', ARRAY['public.order_names', 'public.orders', 'public.audit']::regclass[], $sql$
    DO $$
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
                file.query AS written, live.query AS present,
                starts_with(encode(sha256(convert_to(live.facts, 'UTF8')), 'hex'), file.digest) AS same
            FROM (VALUES
                ('index', ARRAY['public', 'orders_pkey'], 'b5e049127c86', NULL),
                ('view', ARRAY['public', 'order_names'], 'c37670352d45', $query$
                    SELECT o.id,
                        c.name
                       FROM (public.orders o
                         JOIN public.customers c ON ((c.id = o.customer_id))) $query$),
                ('table column', ARRAY['public', 'orders', 'id'], '285f88b0a70b', NULL),
                ('table column', ARRAY['public', 'audit', 'order_id'], '37db1dee7ac3', NULL)
            ) AS file (type, names, digest, query)
            CROSS JOIN pg_get_object_address(file.type, file.names, '{}') AS object
            LEFT JOIN LATERAL (
                SELECT ROW(
                    indrelid::regclass, indisunique, indnullsnotdistinct, indimmediate, indisreplident, indisclustered, indnkeyatts, indoption,
                    (SELECT ROW(amname, reloptions) FROM pg_class AS c JOIN pg_am AS am ON am.oid = c.relam WHERE c.oid = indexrelid),
                    ARRAY(
                        SELECT ROW(attname, nullif(indcollation[n], 0)::regcollation, (SELECT opcname FROM pg_opclass WHERE oid = indclass[n] AND NOT opcdefault))
                        FROM generate_series(0, indnatts - 1) AS n LEFT JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[n]) ORDER BY n
                    ),
                    obj_description(indexrelid, 'pg_class'),
                    ARRAY(SELECT ROW(contype, obj_description(oid, 'pg_constraint')) FROM pg_constraint WHERE (conrelid, conindid) = (indrelid, indexrelid) AND contype <> 'f')
                )::text, CASE WHEN coalesce(indexprs, indpred) IS NOT NULL THEN format('SELECT ROW(%s) IS NULL FROM %s WHERE %s',
                    pg_get_expr(indexprs, indrelid), indrelid::regclass, coalesce(pg_get_expr(indpred, indrelid), 'true')) END
                FROM pg_index WHERE object.classid = 'pg_class'::regclass AND indexrelid = object.objid
                UNION ALL
                SELECT ROW(
                    pg_get_userbyid(c.relowner), c.relrowsecurity, c.relforcerowsecurity, obj_description(c.oid, 'pg_class'),
                    ARRAY(SELECT o FROM unnest(c.reloptions) AS o WHERE c.relkind IN ('v', 'm') ORDER BY o COLLATE "C"),
                    ARRAY(
                        SELECT ROW(part, p.grantee::regrole, p.privilege_type, p.is_grantable)::text COLLATE "C"
                        FROM (
                            SELECT '', coalesce(c.relacl, acldefault('r', c.relowner))
                            UNION ALL SELECT attname::text, attacl FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped
                        ) AS rights (part, acl), aclexplode(acl) AS p
                        WHERE p.privilege_type <> 'MAINTAIN' ORDER BY 1
                    ),
                    ARRAY(
                        SELECT ROW(attname, note, value)::text COLLATE "C"
                        FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) AND c.relkind = 'v',
                            col_description(attrelid, attnum) AS note, pg_get_expr(adbin, adrelid) AS value
                        WHERE attrelid = c.oid AND coalesce(note, value) IS NOT NULL ORDER BY 1
                    ),
                    ARRAY(
                        SELECT DISTINCT (pg_identify_object(d.classid, d.objid, 0)).identity COLLATE "C"
                        FROM pg_depend AS d
                        WHERE (d.refclassid, d.refobjid) = (c.tableoid, c.oid) AND d.deptype IN ('n', 'a') AND CASE d.classid
                            WHEN 'pg_class'::regclass THEN (SELECT relkind IN ('i', 'I', 'S') FROM pg_class WHERE oid = d.objid)
                            WHEN 'pg_constraint'::regclass THEN (SELECT contype IN ('p', 'u', 'x', 'f') AND conparentid = 0 FROM pg_constraint WHERE oid = d.objid)
                            WHEN 'pg_trigger'::regclass THEN (SELECT NOT tgisinternal AND tgparentid = 0 FROM pg_trigger WHERE oid = d.objid)
                            WHEN 'pg_rewrite'::regclass THEN (SELECT (ev_class, rulename) <> (c.oid, '_RETURN') FROM pg_rewrite WHERE oid = d.objid)
                            ELSE d.classid <> 'pg_attrdef'::regclass
                        END ORDER BY 1
                    )
                )::text, CASE WHEN c.relkind IN ('v', 'm') THEN rtrim(pg_get_viewdef(c.oid), ';') END
                FROM pg_class AS c WHERE (c.tableoid, c.oid, 0) = (object.classid, object.objid, object.objsubid) AND c.relkind NOT IN ('i', 'I')
                UNION ALL
                SELECT ROW(
                    atttypid::regtype, attnotnull, attidentity, pg_get_expr(adbin, adrelid), col_description(attrelid, attnum), nullif(attstattarget, -1),
                    ARRAY(SELECT o FROM unnest(attoptions) AS o WHERE starts_with(o, 'n_distinct') ORDER BY o COLLATE "C"),
                    ARRAY(SELECT item::text COLLATE "C" FROM unnest(attacl) AS item ORDER BY 1)
                )::text, NULL
                FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
                WHERE object.classid = 'pg_class'::regclass AND (attrelid, attnum) = (object.objid, object.objsubid)
            ) AS live (facts, query) ON true
        LOOP
            forms := ARRAY[known.written, known.present];
            scratch := CASE WHEN has_database_privilege(current_database(), 'TEMP') THEN 'pg_temp' ELSE quote_ident(known.schema) END || '.pgsnow_scratch';
            FOR i IN 1..2 LOOP
                form := forms[i];
                CONTINUE WHEN form IS NULL;
                BEGIN
                    FOR pass IN 1..2 LOOP -- some expressions settle only when they are read a second time
                        EXECUTE format('CREATE VIEW %s AS %s', scratch, form);
                        form := pg_get_viewdef(scratch::regclass);
                        EXECUTE format('DROP VIEW %s', scratch);
                    END LOOP;
                    forms[i] := form;
                EXCEPTION WHEN undefined_column OR undefined_table OR undefined_function OR undefined_object THEN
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
    END; $$;

    -- Take away what stands in the way.
    DROP VIEW public.order_names;
    ALTER TABLE public.orders DROP CONSTRAINT orders_pkey;
    ALTER TABLE public.orders ALTER COLUMN id DROP IDENTITY;
    DROP TRIGGER "~pgsnow_orders" ON public.orders;
    ALTER TABLE public.orders DROP CONSTRAINT pgsnow_orders_equal;
    DROP TRIGGER "~pgsnow_orders" ON public.audit;
    ALTER TABLE public.audit DROP CONSTRAINT pgsnow_orders_equal;

    -- DROP COLUMN would silently take along an index or constraint that is newer than this file.
    DO $$
    DECLARE
        obstacle text := (
            SELECT string_agg(DISTINCT pg_describe_object(d.classid, d.objid, 0), ', ')
            FROM pg_attribute AS a
            JOIN pg_depend AS d ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
            WHERE (a.attrelid, a.attname) IN (
                ('public.orders'::regclass, 'id'),
                ('public.audit'::regclass, 'order_id')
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
        IF EXISTS (SELECT FROM pg_index WHERE NOT indisvalid AND indexrelid IN (
            to_regclass('public.orders_pkey_pgsnow')
        )) THEN
            RAISE 'an index build was cut short: apply the migration again';
        END IF;
    END $$;

    -- The change itself.
    ALTER TABLE public.orders DROP COLUMN id;
    ALTER TABLE public.orders RENAME COLUMN id_pgsnow TO id;
    ALTER TABLE public.orders ALTER COLUMN id SET NOT NULL;
    ALTER TABLE public.orders DROP CONSTRAINT pgsnow_orders_not_null_1;
    ALTER TABLE public.audit DROP COLUMN order_id;
    ALTER TABLE public.audit RENAME COLUMN order_id_pgsnow TO order_id;
    ALTER TABLE public.orders ALTER COLUMN id SET DEFAULT pgsnow.next_id();

    -- Restore what stood in the way.
    ALTER INDEX public.orders_pkey_pgsnow RENAME TO orders_pkey;
    ALTER TABLE public.orders ADD CONSTRAINT orders_pkey PRIMARY KEY USING INDEX orders_pkey;
    CREATE VIEW public.order_names AS
     SELECT o.id,
        c.name
       FROM (public.orders o
         JOIN public.customers c ON ((c.id = o.customer_id)));
    DO $$ BEGIN EXECUTE ( -- undoes default privileges
        SELECT coalesce(string_agg(DISTINCT format('REVOKE ALL ON %1$s FROM %2$s; GRANT ALL ON %1$s TO %3$s',
            oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, relowner::regrole), '; '), '')
        FROM pg_class, aclexplode(relacl)
        WHERE oid = ANY (ARRAY['public.order_names']::regclass[])
    ); END $$;
    ALTER VIEW public.order_names OWNER TO postgres;
$sql$);
-- +goose StatementEnd

ANALYZE public.orders, public.audit;

-- ================================================================================================
-- TIDYING UP. It touches none of your tables' rows or definitions.
-- ================================================================================================
-- sqlc cannot see into the swap, so these statements tell it the new types. The server skips each
-- CREATE that says INHERITS, because the table exists, and alters that empty table. sqlc follows it,
-- and gives the parent's column the child's type.
DO $$ BEGIN CREATE TABLE IF NOT EXISTS public.pgsnow_orders_stand_in_1 (id bigint); END $$;
CREATE TABLE IF NOT EXISTS public.pgsnow_orders_stand_in_1 () INHERITS (public.orders);
ALTER TABLE public.pgsnow_orders_stand_in_1 ALTER id TYPE bigint;
DROP TABLE public.pgsnow_orders_stand_in_1;
DO $$ BEGIN CREATE TABLE IF NOT EXISTS public.pgsnow_orders_stand_in_2 (order_id bigint); END $$;
CREATE TABLE IF NOT EXISTS public.pgsnow_orders_stand_in_2 () INHERITS (public.audit);
ALTER TABLE public.pgsnow_orders_stand_in_2 ALTER order_id TYPE bigint;
DROP TABLE public.pgsnow_orders_stand_in_2;
DO $$ BEGIN CREATE TABLE IF NOT EXISTS public.pgsnow_orders_stand_in_3 ("id" bigint); END $$;
CREATE TABLE IF NOT EXISTS public.pgsnow_orders_stand_in_3 () INHERITS (public.order_names);
ALTER TABLE public.pgsnow_orders_stand_in_3 ADD IF NOT EXISTS "id" bigint, ALTER "id" TYPE bigint;
DROP TABLE public.pgsnow_orders_stand_in_3;

CALL public.pgsnow_orders_clean_up();

-- +goose Down
-- Stop any tool but goose, since it has run on from the Up. Only goose drops the line in quotes.
-- +goose StatementBegin
DO $$
DECLARE
    problem CONSTANT text := 'this file is for goose, and another tool would undo it at once: write it with pgsnow sql --format';
BEGIN
    IF '
-- +goose ENVSUB OFF
    ' LIKE '%goose%' THEN
        IF current_setting('application_name') = 'psql' THEN -- it goes on after an error, so end its session
            RAISE WARNING '%', problem;
            PERFORM pg_terminate_backend(pg_backend_pid());
        END IF;
        RAISE '%', problem;
    END IF;
END $$;
-- +goose StatementEnd

-- Down is not online: it is one transaction that locks and rewrites the tables.
-- +goose StatementBegin
DO $sql$
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_attrdef AS d
        JOIN pg_attribute AS a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
        JOIN pg_depend AS p ON (p.classid, p.objid, p.refclassid) = (d.tableoid, d.oid, 'pg_proc'::regclass)
        WHERE a.attrelid = 'public.orders'::regclass AND a.attname = 'id'
            AND p.refobjid = to_regprocedure('pgsnow.next_id()')
    ) THEN
        RETURN;
    END IF;
    SET LOCAL lock_timeout = '5s';
    SET LOCAL row_security = off; -- fail rather than overlook rows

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
                file.query AS written, live.query AS present,
                starts_with(encode(sha256(convert_to(live.facts, 'UTF8')), 'hex'), file.digest) AS same
            FROM (VALUES
                ('view', ARRAY['public', 'order_names'], 'c37670352d45', $query$
                    SELECT o.id,
                        c.name
                       FROM (public.orders o
                         JOIN public.customers c ON ((c.id = o.customer_id))) $query$)
            ) AS file (type, names, digest, query)
            CROSS JOIN pg_get_object_address(file.type, file.names, '{}') AS object
            LEFT JOIN LATERAL (
                SELECT ROW(
                    pg_get_userbyid(c.relowner), c.relrowsecurity, c.relforcerowsecurity, obj_description(c.oid, 'pg_class'),
                    ARRAY(SELECT o FROM unnest(c.reloptions) AS o WHERE c.relkind IN ('v', 'm') ORDER BY o COLLATE "C"),
                    ARRAY(
                        SELECT ROW(part, p.grantee::regrole, p.privilege_type, p.is_grantable)::text COLLATE "C"
                        FROM (
                            SELECT '', coalesce(c.relacl, acldefault('r', c.relowner))
                            UNION ALL SELECT attname::text, attacl FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped
                        ) AS rights (part, acl), aclexplode(acl) AS p
                        WHERE p.privilege_type <> 'MAINTAIN' ORDER BY 1
                    ),
                    ARRAY(
                        SELECT ROW(attname, note, value)::text COLLATE "C"
                        FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) AND c.relkind = 'v',
                            col_description(attrelid, attnum) AS note, pg_get_expr(adbin, adrelid) AS value
                        WHERE attrelid = c.oid AND coalesce(note, value) IS NOT NULL ORDER BY 1
                    ),
                    ARRAY(
                        SELECT DISTINCT (pg_identify_object(d.classid, d.objid, 0)).identity COLLATE "C"
                        FROM pg_depend AS d
                        WHERE (d.refclassid, d.refobjid) = (c.tableoid, c.oid) AND d.deptype IN ('n', 'a') AND CASE d.classid
                            WHEN 'pg_class'::regclass THEN (SELECT relkind IN ('i', 'I', 'S') FROM pg_class WHERE oid = d.objid)
                            WHEN 'pg_constraint'::regclass THEN (SELECT contype IN ('p', 'u', 'x', 'f') AND conparentid = 0 FROM pg_constraint WHERE oid = d.objid)
                            WHEN 'pg_trigger'::regclass THEN (SELECT NOT tgisinternal AND tgparentid = 0 FROM pg_trigger WHERE oid = d.objid)
                            WHEN 'pg_rewrite'::regclass THEN (SELECT (ev_class, rulename) <> (c.oid, '_RETURN') FROM pg_rewrite WHERE oid = d.objid)
                            ELSE d.classid <> 'pg_attrdef'::regclass
                        END ORDER BY 1
                    )
                )::text, CASE WHEN c.relkind IN ('v', 'm') THEN rtrim(pg_get_viewdef(c.oid), ';') END
                FROM pg_class AS c WHERE (c.tableoid, c.oid, 0) = (object.classid, object.objid, object.objsubid) AND c.relkind NOT IN ('i', 'I')
            ) AS live (facts, query) ON true
        LOOP
            forms := ARRAY[known.written, known.present];
            scratch := CASE WHEN has_database_privilege(current_database(), 'TEMP') THEN 'pg_temp' ELSE quote_ident(known.schema) END || '.pgsnow_scratch';
            FOR i IN 1..2 LOOP
                form := forms[i];
                CONTINUE WHEN form IS NULL;
                BEGIN
                    FOR pass IN 1..2 LOOP -- some expressions settle only when they are read a second time
                        EXECUTE format('CREATE VIEW %s AS %s', scratch, form);
                        form := pg_get_viewdef(scratch::regclass);
                        EXECUTE format('DROP VIEW %s', scratch);
                    END LOOP;
                    forms[i] := form;
                EXCEPTION WHEN undefined_column OR undefined_table OR undefined_function OR undefined_object THEN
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

    -- Views go before the tables are locked, which is the order in which their readers lock.
    DROP VIEW public.order_names;

    LOCK TABLE public.orders, public.audit IN ACCESS EXCLUSIVE MODE;

    DECLARE
        c       record;
        misfits boolean;
    BEGIN
        FOR c IN SELECT * FROM (VALUES
            ('public.orders', 'id', 'integer', 2147483647),
            ('public.audit', 'order_id', 'integer', 2147483647)
        ) AS narrow (relation, name, type, highest) LOOP
            EXECUTE format('SELECT EXISTS (SELECT FROM %s AS t WHERE $1 < ANY (ARRAY[t.%2$s]) OR -$1 - 1 > ANY (ARRAY[t.%2$s]))', c.relation, c.name)
                INTO misfits USING c.highest;
            IF misfits THEN
                RAISE '%.% holds keys that no longer fit the type %', c.relation, c.name, c.type USING ERRCODE = 'numeric_value_out_of_range';
            END IF;
        END LOOP;
    END;

    ALTER TABLE public.orders ALTER COLUMN id DROP DEFAULT;
    ALTER TABLE public.orders ALTER COLUMN id TYPE integer;
    ALTER TABLE public.audit ALTER COLUMN order_id TYPE integer;
    ALTER TABLE public.orders ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY
        (SEQUENCE NAME public.orders_id_seq START 1 INCREMENT 1 MINVALUE 1 MAXVALUE 2147483647 CACHE 1);
    DO $$ BEGIN EXECUTE ( -- undoes default privileges
        SELECT coalesce(string_agg(DISTINCT format('REVOKE ALL ON %1$s FROM %2$s; GRANT ALL ON %1$s TO %3$s',
            oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, relowner::regrole), '; '), '')
        FROM pg_class, aclexplode(relacl)
        WHERE oid = ANY (ARRAY['public.orders_id_seq']::regclass[])
    ); END $$;
    PERFORM setval('public.orders_id_seq', max(t.key))
    FROM (SELECT k.id FROM public.orders AS k) AS t (key)
    WHERE t.key BETWEEN SYMMETRIC 1 AND 2147483647;

    -- Restore what stood in the way.
    CREATE VIEW public.order_names AS
     SELECT o.id,
        c.name
       FROM (public.orders o
         JOIN public.customers c ON ((c.id = o.customer_id)));
    DO $$ BEGIN EXECUTE ( -- undoes default privileges
        SELECT coalesce(string_agg(DISTINCT format('REVOKE ALL ON %1$s FROM %2$s; GRANT ALL ON %1$s TO %3$s',
            oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, relowner::regrole), '; '), '')
        FROM pg_class, aclexplode(relacl)
        WHERE oid = ANY (ARRAY['public.order_names']::regclass[])
    ); END $$;
    ALTER VIEW public.order_names OWNER TO postgres;

    ANALYZE public.orders, public.audit;
END $sql$;
-- +goose StatementEnd
