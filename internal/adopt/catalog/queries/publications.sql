SELECT t.relid AS relation, quote_ident(p.pubname) AS name
FROM pg_publication AS p, pg_get_publication_tables(p.pubname::text) AS t
ORDER BY p.pubname
