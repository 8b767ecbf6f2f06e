-- What depends directly on column $2 of relation $1. Column 0 stands for the whole relation,
-- with its row type or, for an index, its constraint.
WITH row_type AS (
    SELECT ARRAY[oid, typarray] AS oids FROM pg_type WHERE $2::smallint = 0 AND oid = (SELECT reltype FROM pg_class WHERE oid = $1)
),
dependent AS (
    SELECT classid, objid, objsubid, deptype
    FROM pg_depend
    WHERE refclassid = 'pg_class'::regclass AND refobjid = $1 AND $2 IN (0, refobjsubid)
    UNION
    SELECT d.classid, d.objid, d.objsubid, d.deptype
    FROM row_type
    JOIN pg_depend AS d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = ANY (row_type.oids)
    UNION
    SELECT d.classid, d.objid, d.objsubid, d.deptype
    FROM pg_constraint AS c
    JOIN pg_depend AS d ON (d.refclassid, d.refobjid) = (c.tableoid, c.oid)
    WHERE c.conrelid = (SELECT indrelid FROM pg_index WHERE indexrelid = $1) AND c.conindid = $1 AND c.contype IN ('p', 'u')
),
classified AS (
    SELECT
        d.classid, d.objid, d.objsubid,
        coalesce(rule.ev_class, rel.oid, CASE WHEN con.contype IN ('p', 'u', 'x') THEN con.conindid END) AS relation,
        CASE
            -- Parts of something else, which come and go with it.
            WHEN rule.rulename = '_RETURN' AND rule.ev_class = $1 THEN NULL
            WHEN d.classid = 'pg_type'::regclass AND d.deptype = 'i' THEN NULL
            WHEN rel.relkind = 't' OR (rel.relkind = 'S' AND d.deptype = 'i') THEN NULL
            WHEN def.adrelid = $1 AND $2 IN (0, def.adnum) THEN NULL
            WHEN con.contype = 't' OR con.conparentid <> 0 OR con.coninhcount > 0 THEN NULL
            WHEN trig.tgisinternal OR trig.tgparentid <> 0 OR (rel.relkind IN ('i', 'I') AND rel.relispartition) THEN NULL

            WHEN rule.rulename = '_RETURN' AND ruled.relkind = 'v' OR rel.relkind = 'v' THEN 'view'
            WHEN rule.rulename = '_RETURN' AND ruled.relkind = 'm' OR rel.relkind = 'm' THEN 'materialized_view'
            WHEN rel.relkind IN ('i', 'I') OR con.contype IN ('p', 'u', 'x') THEN 'index'
            WHEN proc.prosqlbody IS NOT NULL AND NOT EXISTS ( -- its body depends on the relation, and its signature does not
                SELECT FROM row_type WHERE oids && (coalesce(proc.proallargtypes, proc.proargtypes::oid[]) || proc.prorettype)
            ) THEN 'routine'
            WHEN rel.relkind = 'S' THEN 'owned_sequence'
            WHEN con.contype = 'f' THEN 'foreign_key'
            WHEN con.contype = 'c' AND con.conrelid <> 0 THEN 'check'
            WHEN con.contype = 'n' THEN 'not_null'
            WHEN d.classid = 'pg_trigger'::regclass THEN 'trigger'
            WHEN d.classid = 'pg_policy'::regclass THEN 'policy'
            WHEN d.classid = 'pg_statistic_ext'::regclass THEN 'statistics'
            ELSE 'other'
        END AS kind,
        CASE
            WHEN rule.rulename = '_RETURN' THEN pg_describe_object(ruled.tableoid, ruled.oid, 0)
            WHEN att.attgenerated <> '' THEN 'generated ' || pg_describe_object('pg_class'::regclass, def.adrelid, def.adnum)
            ELSE pg_describe_object(d.classid, d.objid, d.objsubid)
        END AS description
    FROM dependent AS d
    LEFT JOIN pg_class AS rel ON (rel.tableoid, rel.oid) = (d.classid, d.objid)
    LEFT JOIN pg_rewrite AS rule ON (rule.tableoid, rule.oid) = (d.classid, d.objid)
    LEFT JOIN pg_class AS ruled ON ruled.oid = rule.ev_class
    LEFT JOIN pg_constraint AS con ON (con.tableoid, con.oid) = (d.classid, d.objid)
    LEFT JOIN pg_trigger AS trig ON (trig.tableoid, trig.oid) = (d.classid, d.objid)
    LEFT JOIN pg_proc AS proc ON (proc.tableoid, proc.oid) = (d.classid, d.objid)
    LEFT JOIN pg_attrdef AS def ON (def.tableoid, def.oid) = (d.classid, d.objid)
    LEFT JOIN pg_attribute AS att ON (att.attrelid, att.attnum) = (def.adrelid, def.adnum)
)
SELECT DISTINCT
    kind,
    CASE WHEN kind IN ('view', 'materialized_view', 'index') THEN relation ELSE objid END AS oid,
    CASE
        WHEN kind IN ('view', 'materialized_view', 'index') THEN pg_describe_object('pg_class'::regclass, relation, 0)
        ELSE description
    END COLLATE "C" AS description
FROM classified
WHERE kind IS NOT NULL AND relation IS DISTINCT FROM $1 OR kind = 'other'
ORDER BY description
