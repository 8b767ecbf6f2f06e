-- The columns whose defaults call currval. The server records no dependency on a sequence that is named by text.
SELECT adrelid AS relation, adnum AS number
FROM pg_attrdef
WHERE adbin::text LIKE '%:funcid ' || 'currval(regclass)'::regprocedure::oid || ' %'
ORDER BY adrelid, adnum
