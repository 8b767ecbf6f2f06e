-- Moves 2 keys to Snowflake IDs. Existing rows keep their keys.
-- Written by pgsnow from the catalog: write it again if the schema changes before it is applied.
--
-- These keys take IDs:
--   - public.customers.id
--   - public.orders.id
--
-- These columns become bigint:
--   - public.customers.id (integer)
--   - public.orders.id (integer)
--   - public.orders.customer_id (integer)
--
-- Before you apply it:
--   - public.audit.order_id is integer and is not widened, but by its name refers to
--     public.orders.id. It is likely to hold these keys: if so, write this file again with --widen
--     public.audit.order_id.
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
-- The tables of those columns are rewritten, and can be neither read nor written until all is done.

-- +goose Up
SET LOCAL lock_timeout = '5s';
SET LOCAL row_security = off; -- fail rather than overlook rows

-- ================================================================================================
-- GUARDS. They check the schema, and let those who insert mint IDs.
-- ================================================================================================
-- +goose StatementBegin
DO $$
BEGIN
    -- Citus would not carry this change to its shards.
    DECLARE
        managed text;
    BEGIN
        IF to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL THEN
            SELECT min(logicalrelid::text) INTO managed FROM pg_catalog.pg_dist_partition WHERE logicalrelid = ANY (ARRAY[
                'public.customers',
                'public.orders'
            ]::regclass[]);
        END IF;
        IF managed IS NOT NULL THEN
            RAISE 'Citus manages the table %, so pgsnow cannot change it. Undistribute it, apply this file, and distribute it again', managed
                USING ERRCODE = 'feature_not_supported';
        END IF;
    END;

    -- A foreign key that is newer than this file would be left too narrow.
    DECLARE
        missed text := (
            WITH RECURSIVE holder (relation, name) AS (
                VALUES
                    ('public.customers'::regclass, 'id'),
                    ('public.orders'::regclass, 'id'),
                    ('public.orders'::regclass, 'customer_id')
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

    -- The new default runs with the rights of whoever inserts. So each role that may insert into a
    -- table, its partitions or its views gets what "pgsnow migrate --grant" gives. Down leaves that.
    DECLARE
        writer text;
        target text;
    BEGIN
        FOR writer, target IN
            WITH RECURSIVE family (relation) AS (
                SELECT unnest(ARRAY[
                    'public.customers',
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

-- +goose StatementBegin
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
            ('table constraint', ARRAY['public', 'orders', 'orders_customer_id_fkey'], '8f3add0e3285', NULL),
            ('view', ARRAY['public', 'order_names'], 'c37670352d45', $query$
                SELECT o.id,
                    c.name
                   FROM (public.orders o
                     JOIN public.customers c ON ((c.id = o.customer_id))) $query$)
        ) AS file (type, names, digest, query)
        CROSS JOIN pg_get_object_address(file.type, file.names, '{}') AS object
        LEFT JOIN LATERAL (
            SELECT ROW(CASE WHEN conbin IS NULL THEN pg_get_constraintdef(oid) END, convalidated, conbin IS NOT NULL AND connoinherit, obj_description(oid, 'pg_constraint'))::text,
                'SELECT FROM ' || conrelid::regclass || ' WHERE ' || pg_get_expr(conbin, conrelid)
            FROM pg_constraint WHERE (tableoid, oid) = (object.classid, object.objid)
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
-- +goose StatementEnd

-- ================================================================================================
-- MAKING WAY. What is taken away here is restored after the change.
-- ================================================================================================
-- Views go before the tables are locked, which is the order in which their readers lock.
DROP VIEW public.order_names;

LOCK TABLE public.customers, public.orders IN ACCESS EXCLUSIVE MODE;
ALTER TABLE public.orders DROP CONSTRAINT orders_customer_id_fkey;

-- +goose StatementBegin
DO $$
-- IDs only grow, so none will equal a key that is below today's.
DECLARE
    relation text;
    key      text;
    highest  bigint;
BEGIN
    FOR relation, key IN VALUES
        ('public.customers', 'id'),
        ('public.orders', 'id')
    LOOP
        EXECUTE format('SELECT max(%s) FROM %s', key, relation) INTO highest;
        IF highest > pgsnow.max_id(clock_timestamp()) THEN
            RAISE '%.% holds a key that a future ID could equal', relation, key
                USING HINT = 'Give such rows lower keys first.';
        END IF;
    END LOOP;
END;
$$;
-- +goose StatementEnd

-- ================================================================================================
-- THE CHANGE.
-- ================================================================================================
ALTER TABLE public.customers ALTER COLUMN id DROP DEFAULT;
ALTER TABLE public.orders ALTER COLUMN id DROP IDENTITY;
DROP SEQUENCE public.customers_id_seq;
ALTER TABLE public.customers ALTER COLUMN id TYPE bigint;
ALTER TABLE public.orders ALTER COLUMN id TYPE bigint, ALTER COLUMN customer_id TYPE bigint;
ALTER TABLE public.customers ALTER COLUMN id SET DEFAULT pgsnow.next_id();
ALTER TABLE public.orders ALTER COLUMN id SET DEFAULT pgsnow.next_id();

-- ================================================================================================
-- RESTORING.
-- ================================================================================================
ALTER TABLE public.orders ADD CONSTRAINT orders_customer_id_fkey
    FOREIGN KEY (customer_id) REFERENCES public.customers(id);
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
ANALYZE public.customers, public.orders;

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

SET LOCAL lock_timeout = '5s';
SET LOCAL row_security = off; -- fail rather than overlook rows

-- ================================================================================================
-- GUARDS. They change nothing.
-- ================================================================================================
-- +goose StatementBegin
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
            ('table constraint', ARRAY['public', 'orders', 'orders_customer_id_fkey'], '8f3add0e3285', NULL),
            ('view', ARRAY['public', 'order_names'], 'c37670352d45', $query$
                SELECT o.id,
                    c.name
                   FROM (public.orders o
                     JOIN public.customers c ON ((c.id = o.customer_id))) $query$)
        ) AS file (type, names, digest, query)
        CROSS JOIN pg_get_object_address(file.type, file.names, '{}') AS object
        LEFT JOIN LATERAL (
            SELECT ROW(CASE WHEN conbin IS NULL THEN pg_get_constraintdef(oid) END, convalidated, conbin IS NOT NULL AND connoinherit, obj_description(oid, 'pg_constraint'))::text,
                'SELECT FROM ' || conrelid::regclass || ' WHERE ' || pg_get_expr(conbin, conrelid)
            FROM pg_constraint WHERE (tableoid, oid) = (object.classid, object.objid)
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
-- +goose StatementEnd

-- ================================================================================================
-- MAKING WAY. What is taken away here is restored after the change.
-- ================================================================================================
-- Views go before the tables are locked, which is the order in which their readers lock.
DROP VIEW public.order_names;

LOCK TABLE public.customers, public.orders IN ACCESS EXCLUSIVE MODE;
ALTER TABLE public.orders DROP CONSTRAINT orders_customer_id_fkey;

-- +goose StatementBegin
DO $$
DECLARE
    c       record;
    misfits boolean;
BEGIN
    FOR c IN SELECT * FROM (VALUES
        ('public.customers', 'id', 'integer', 2147483647),
        ('public.orders', 'id', 'integer', 2147483647),
        ('public.orders', 'customer_id', 'integer', 2147483647)
    ) AS narrow (relation, name, type, highest) LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM %s AS t WHERE $1 < ANY (ARRAY[t.%2$s]) OR -$1 - 1 > ANY (ARRAY[t.%2$s]))', c.relation, c.name)
            INTO misfits USING c.highest;
        IF misfits THEN
            RAISE '%.% holds keys that no longer fit the type %', c.relation, c.name, c.type USING ERRCODE = 'numeric_value_out_of_range';
        END IF;
    END LOOP;
END;
$$;
-- +goose StatementEnd

-- ================================================================================================
-- THE CHANGE, UNDONE.
-- ================================================================================================
ALTER TABLE public.customers ALTER COLUMN id DROP DEFAULT;
ALTER TABLE public.orders ALTER COLUMN id DROP DEFAULT;
ALTER TABLE public.customers ALTER COLUMN id TYPE integer;
ALTER TABLE public.orders ALTER COLUMN id TYPE integer, ALTER COLUMN customer_id TYPE integer;
CREATE SEQUENCE public.customers_id_seq AS integer
    START 1 INCREMENT 1 MINVALUE 1 MAXVALUE 2147483647 CACHE 1;
DO $$ BEGIN EXECUTE ( -- undoes default privileges
    SELECT coalesce(string_agg(DISTINCT format('REVOKE ALL ON %1$s FROM %2$s; GRANT ALL ON %1$s TO %3$s',
        oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, relowner::regrole), '; '), '')
    FROM pg_class, aclexplode(relacl)
    WHERE oid = ANY (ARRAY['public.customers_id_seq']::regclass[])
); END $$;
ALTER SEQUENCE public.customers_id_seq OWNER TO postgres;
ALTER SEQUENCE public.customers_id_seq OWNED BY public.customers.id;
ALTER TABLE public.orders ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY
    (SEQUENCE NAME public.orders_id_seq START 1 INCREMENT 1 MINVALUE 1 MAXVALUE 2147483647 CACHE 1);
DO $$ BEGIN EXECUTE ( -- undoes default privileges
    SELECT coalesce(string_agg(DISTINCT format('REVOKE ALL ON %1$s FROM %2$s; GRANT ALL ON %1$s TO %3$s',
        oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, relowner::regrole), '; '), '')
    FROM pg_class, aclexplode(relacl)
    WHERE oid = ANY (ARRAY['public.orders_id_seq']::regclass[])
); END $$;
ALTER TABLE public.customers ALTER COLUMN id SET DEFAULT nextval('public.customers_id_seq'::regclass);
SELECT setval('public.customers_id_seq', max(t.key))
FROM (SELECT k.id FROM public.customers AS k) AS t (key)
WHERE t.key BETWEEN SYMMETRIC 1 AND 2147483647;
SELECT setval('public.orders_id_seq', max(t.key))
FROM (SELECT k.id FROM public.orders AS k) AS t (key)
WHERE t.key BETWEEN SYMMETRIC 1 AND 2147483647;

-- ================================================================================================
-- RESTORING.
-- ================================================================================================
ALTER TABLE public.orders ADD CONSTRAINT orders_customer_id_fkey
    FOREIGN KEY (customer_id) REFERENCES public.customers(id);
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
ANALYZE public.customers, public.orders;
