SELECT oid::regclass::text COLLATE "C" FROM pg_class WHERE relkind = 'm' AND relispopulated ORDER BY 1
