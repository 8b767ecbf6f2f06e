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
