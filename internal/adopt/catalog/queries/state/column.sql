SELECT ROW(
    atttypid::regtype, attnotnull, attidentity, pg_get_expr(adbin, adrelid), col_description(attrelid, attnum), nullif(attstattarget, -1),
    ARRAY(SELECT o FROM unnest(attoptions) AS o WHERE starts_with(o, 'n_distinct') ORDER BY o COLLATE "C"),
    ARRAY(SELECT item::text COLLATE "C" FROM unnest(attacl) AS item ORDER BY 1)
)::text, NULL
FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE object.classid = 'pg_class'::regclass AND (attrelid, attnum) = (object.objid, object.objsubid)
