SELECT
    c.oid,
    c.oid::regclass::text AS name,
    c.relnamespace::regnamespace::text AS schema,
    c.relname::text AS raw_name,
    pg_describe_object(c.tableoid, c.oid, 0) AS description,
    c.relowner::regrole::text AS owner,
    pg_has_role(c.relowner, 'USAGE') AS mine,
    c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AS is_table,
    c.relkind = 'p' AS partitioned,
    cardinality(parents || children) > 0 AS inherits,
    c.relispartition AS is_partition,
    parents,
    children,
    c.reloftype <> 0 AS typed,
    c.relpersistence = 'u' AS unlogged,
    EXISTS (
        SELECT FROM pg_class AS part
        WHERE part.oid = ANY (c.oid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid))
            AND (part.reloptions IS NOT NULL OR part.reltablespace <> 0)
    ) OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisclustered) AS tuned,
    coalesce((
        SELECT pg_describe_object(refclassid, refobjid, 0)
        FROM pg_depend
        WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e'
    ), '') AS extension,
    c.relrowsecurity AS row_security,
    c.relforcerowsecurity AS force_row_security,
    row_security_active(c.oid) AS hides_rows,
    has_schema_privilege(c.relnamespace, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
        AND NOT row_security_active(c.oid) AS readable,
    (SELECT conkey FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p') AS primary_key,
    coalesce((
        SELECT partattrs[0] FROM pg_partitioned_table
        WHERE partrelid = c.oid AND partstrat = 'r' AND partnatts = 1
    ), 0::smallint) AS range_key,
    c.relreplident <> 'd' AS replica_identity,
    ARRAY(SELECT quote_ident(rulename) FROM pg_rewrite WHERE ev_class = c.oid ORDER BY 1) AS rules,
    ARRAY(
        SELECT quote_ident(conname) FROM pg_constraint AS con
        WHERE conrelid = c.oid AND contype IN ('c', 'n') AND NOT convalidated
            AND to_jsonb(con) ->> 'conenforced' IS DISTINCT FROM 'false' -- a column from PostgreSQL 18 on
        ORDER BY 1
    ) AS unvalidated_checks,
    ARRAY(
        WITH RECURSIVE holder (class, oid, part) AS ( -- the row type, its arrays and domains, and their columns
            SELECT 'pg_type'::regclass::oid, c.reltype, 0
            UNION
            SELECT d.classid, d.objid, d.objsubid
            FROM holder
            JOIN pg_depend AS d ON (d.refclassid, d.refobjid) = (holder.class, holder.oid)
            WHERE holder.class = 'pg_type'::regclass
        )
        SELECT pg_describe_object(class, oid, part)
        FROM holder
        WHERE class = 'pg_class'::regclass AND part > 0 AND (SELECT relkind <> 'v' FROM pg_class WHERE oid = holder.oid)
        ORDER BY 1
    ) AS row_type_users,
    ARRAY(
        SELECT format('%s.%I', p.pronamespace::regnamespace, p.proname)
        FROM pg_depend AS d
        JOIN pg_proc AS p ON (p.tableoid, p.oid) = (d.classid, d.objid)
        WHERE (d.refclassid, d.refobjid) = ('pg_type'::regclass, c.reltype) AND p.prorettype = c.reltype
    ) AS row_functions,
    ARRAY(
        SELECT tgname::text FROM pg_trigger
        WHERE tgrelid = c.oid AND tgtype & 3 = 3 -- BEFORE, FOR EACH ROW
        ORDER BY 1
    ) AS before_triggers
FROM pg_class AS c, LATERAL (
    SELECT
        ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno) AS parents,
        ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid ORDER BY inhrelid::regclass::text COLLATE "C") AS children
) AS family
WHERE c.oid = $1
