-- Whether this session may upgrade the space, and no subscriber would stop at the new columns.
SELECT pg_catalog.pg_has_role(tableowner, 'USAGE')
       AND NOT pg_catalog.current_setting('transaction_read_only')::boolean
       AND NOT EXISTS (SELECT FROM pg_catalog.pg_publication_tables
                        WHERE schemaname = {{schemaText}} AND tablename IN ('space', 'worker', 'pgsnow_version'))
       -- Tools such as pglogical choose their tables without a publication.
       AND NOT EXISTS (SELECT FROM pg_catalog.pg_replication_slots WHERE database = current_database() AND plugin <> 'pgoutput')
  FROM pg_catalog.pg_tables
 WHERE schemaname = {{schemaText}} AND tablename = 'space'
