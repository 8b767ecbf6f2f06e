SELECT tgrelid AS relation, tgfoid AS function, array_remove(ARRAY[tgoldtable, tgnewtable]::text[], NULL) AS transitions,
    tgtype & 7 = 7 AS before_insert -- the bits of FOR EACH ROW, BEFORE and INSERT
FROM pg_trigger
WHERE NOT tgisinternal AND tgparentid = 0
ORDER BY oid
