SELECT
    a.attnum AS number,
    quote_ident(a.attname) AS name,
    a.attname::text AS raw_name,
    format_type(a.atttypid, a.atttypmod) AS type,
    (
        WITH RECURSIVE base AS (
            SELECT oid, typbasetype FROM pg_type WHERE oid = a.atttypid
            UNION ALL
            SELECT t.oid, t.typbasetype FROM pg_type AS t JOIN base ON t.oid = base.typbasetype
        )
        SELECT format_type(oid, NULL) FROM base WHERE typbasetype = 0
    ) AS base_type,
    a.attnotnull AS not_null,
    coalesce(pg_get_expr(d.adbin, d.adrelid), '') AS default,
    CASE a.attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' ELSE '' END AS identity,
    a.attgenerated <> '' AS generated,
    a.attinhcount > 0 AS inherited,
    EXISTS ( -- the server ties a column of the partition key to its table
        SELECT FROM pg_depend
        WHERE (classid, objid, objsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
            AND (refclassid, refobjid, deptype) = (classid, objid, 'i')
    ) AS in_partition_key,
    EXISTS (
        SELECT FROM pg_index AS i
        JOIN pg_class AS c ON c.oid = i.indexrelid
        WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum AND i.indisvalid AND i.indpred IS NULL
            AND c.relam = (SELECT oid FROM pg_am WHERE amname = 'btree')
    ) AS indexed,
    coalesce(called.volatility, '') AS volatility,
    coalesce(called.mints, false) AS minted,
    coalesce(
        (
            SELECT objid FROM pg_depend
            WHERE a.attidentity <> '' AND classid = 'pg_class'::regclass AND deptype = 'i'
                AND (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
        ),
        (
            SELECT refobjid FROM pg_depend
            WHERE (classid, objid, refclassid) = (d.tableoid, d.oid, 'pg_class'::regclass)
                AND pg_get_expr(d.adbin, d.adrelid)
                    = 'nextval(''' || replace(refobjid::regclass::text, '''', '''''') || '''::regclass)'
        ),
        0
    ) AS sequence
FROM pg_attribute AS a
LEFT JOIN pg_attrdef AS d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
CROSS JOIN LATERAL ( -- the functions that the default calls; pg_depend leaves out the server's own
    SELECT
        max(p.provolatile::text) AS volatility,
        bool_or(p.proname = 'next_id' AND EXISTS (
            SELECT FROM pg_class WHERE relname = 'pgsnow_version' AND relnamespace = p.pronamespace
        )) AS mints
    FROM regexp_matches(d.adbin::text, ':funcid (\d+)', 'g') AS found
    JOIN pg_proc AS p ON p.oid = found[1]::oid
) AS called
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
