SELECT tgrelid AS relation, tgfoid AS function, array_remove(ARRAY[tgoldtable, tgnewtable]::text[], NULL) AS transitions
FROM pg_trigger
WHERE NOT tgisinternal AND tgparentid = 0
ORDER BY oid
