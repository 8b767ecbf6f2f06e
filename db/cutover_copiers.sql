-- The signs of tools that copy this database, or copy to it. $1 is the counter of next_id().
SELECT -- Subscriptions, pglogical and Spock write as replicas, which schema version 2 guards against too.
       coalesce((SELECT min(slot_name::text) FROM pg_catalog.pg_replication_slots
                  WHERE database = current_database()
                    AND (plugin NOT IN ('pgoutput', 'pglogical', 'pglogical_output', 'spock_output') OR starts_with(slot_name::text, 'pgcopydb'))), ''),
       EXISTS (SELECT FROM pg_catalog.pg_replication_slots
                WHERE database = current_database() AND plugin = 'wal2json' AND starts_with(slot_name::text, 'pgcopydb')),
       -- From PostgreSQL 19 on, a publication can have all sequences, and a subscription lists them beside its tables.
       EXISTS (SELECT FROM pg_catalog.pg_publication AS p WHERE to_jsonb(p) ->> 'puballsequences' = 'true'),
       EXISTS (SELECT FROM pg_catalog.pg_subscription_rel WHERE srrelid = $1::text::regclass),
       -- Whether this role may read pglogical's list of sequences. NULL where there is none.
       (SELECT has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
          FROM pg_catalog.pg_class AS c JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace
         WHERE n.nspname = 'pglogical' AND c.relname = 'replication_set_seq')
