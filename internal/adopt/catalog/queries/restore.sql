-- The statements that give a new relation, or with $2 > 0 a new column, the settings of $1.
-- They expect that its owner has every right on it, and nobody else any.
WITH rel AS (
    SELECT
        c.*,
        c.oid::regclass AS name,
        CASE c.relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END AS keyword,
        acldefault(CASE c.relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", c.relowner) AS plain_acl
    FROM pg_class AS c
    WHERE c.oid = $1
),
col AS (
    SELECT *, quote_ident(attname) AS name
    FROM pg_attribute
    WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND $2::smallint IN (0, attnum)
),
privilege AS (
    SELECT 0 AS attnum, NULL AS column_list, a.*
    FROM rel, aclexplode(rel.relacl) WITH ORDINALITY AS a
    WHERE $2 = 0 AND (a.grantee <> rel.relowner OR NOT rel.relacl @> rel.plain_acl)
    UNION ALL
    SELECT col.attnum, ' (' || col.name || ')', a.*
    FROM col, aclexplode(col.attacl) WITH ORDINALITY AS a
),
setting (phase, attnum, position, statement, problem) AS (
    SELECT 1, 0, 0, format('ALTER %s %s OWNER TO %s', keyword, name, relowner::regrole), NULL
    FROM rel
    WHERE $2 = 0 AND NOT EXISTS ( -- an identity's sequence follows its table
        SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = $1 AND objsubid = 0 AND deptype = 'i'
    )
    UNION ALL
    SELECT 2, 0, 0, format('REVOKE ALL ON %s FROM %s', name, relowner::regrole), NULL
    FROM rel
    WHERE $2 = 0 AND NOT relacl @> plain_acl -- the owner has given some rights up
    UNION ALL
    SELECT 3, attnum, min(ordinality),
        format('GRANT %s ON %s TO %s%s',
            string_agg(concat(privilege_type, column_list), ', ' ORDER BY ordinality),
            name,
            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
            CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END),
        CASE WHEN grantor <> relowner THEN
            format('has a grant made by %s, who is not its owner; make that grant as the owner', grantor::regrole)
        END
    FROM rel, privilege
    GROUP BY name, relowner, attnum, grantor, grantee, is_grantable
    UNION ALL
    SELECT 4, 0, 0, format('COMMENT ON %s %s IS ', keyword, name) || quote_literal(obj_description($1, 'pg_class')), NULL
    FROM rel
    WHERE $2 = 0
    UNION ALL
    SELECT 5, col.attnum, s.position, s.statement, NULL
    FROM rel, col, format('ALTER %s %s ALTER COLUMN %s SET ', rel.keyword, rel.name, col.name) AS alter_column, LATERAL (VALUES
        (1, format('COMMENT ON COLUMN %s.%s IS ', rel.name, col.name) || quote_literal(col_description($1, col.attnum))),
        (2, alter_column || 'STATISTICS ' || CASE WHEN rel.relkind <> 'S' THEN nullif(col.attstattarget, -1) END),
        (3, alter_column || '(' || ( -- the options a user can set; some servers keep their own here too
            SELECT string_agg(option, ', ') FROM unnest(col.attoptions) AS option WHERE starts_with(option, 'n_distinct')
        ) || ')'),
        (4, alter_column || 'DEFAULT ' || (
            SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE rel.relkind = 'v' AND adrelid = $1 AND adnum = col.attnum
        )),
        (5, alter_column || 'STORAGE ' || (
            SELECT CASE col.attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END
            FROM pg_type WHERE oid = col.atttypid AND typstorage <> col.attstorage
        )),
        (6, alter_column || 'COMPRESSION ' || CASE col.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END)
    ) AS s (position, statement)
    UNION ALL
    SELECT 6, 0, 0, '', 'has a security label; remove it for the migration'
    FROM pg_seclabel
    WHERE classoid = 'pg_class'::regclass AND objoid = $1 AND $2 IN (0, objsubid)
)
SELECT statement, phase = 5 AND position >= 5 AS storage, coalesce(problem, '') AS problem
FROM setting
WHERE statement IS NOT NULL
ORDER BY phase, attnum, position
