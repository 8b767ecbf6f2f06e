-- What already has one of the names $2 in the schema of table $1.
SELECT pg_describe_object(named.class, named.oid, 0)
FROM (
    SELECT tableoid, oid, relnamespace, relname FROM pg_class
    UNION ALL
    SELECT tableoid, oid, typnamespace, typname FROM pg_type WHERE typrelid = 0
    UNION ALL
    SELECT tableoid, oid, pronamespace, proname FROM pg_proc
) AS named (class, oid, schema, name)
WHERE named.schema = (SELECT relnamespace FROM pg_class WHERE oid = $1) AND named.name = ANY ($2::name[])
ORDER BY 1
