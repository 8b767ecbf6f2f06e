-- A function or procedure with a RETURN or BEGIN ATOMIC body.
SELECT
    quote_ident(p.proname) AS name,
    p.proowner::regrole::text AS owner,
    pg_has_role(p.proowner, 'USAGE') AS mine,
    left(definition, length(definition) - length(body)) AS head,
    body,
    array_to_string(ARRAY(
        SELECT format('NULL::%s AS %I', a.type::regtype, a.name)
        FROM unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames) AS a (type, name)
        WHERE a.name <> ''
    ), ', ') AS named_parameters,
    ARRAY(SELECT type::regtype::text FROM unnest(p.proargtypes) AS type) AS parameter_types,
    CASE
        WHEN EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (p.tableoid, p.oid) AND deptype = 'e')
            THEN 'belongs to an extension'
        ELSE ''
    END AS problem
FROM pg_proc AS p, rtrim(pg_get_functiondef(p.oid), E'\n') AS definition, pg_get_function_sqlbody(p.oid) AS body
WHERE p.oid = $1
