-- Every ID space in this database, as far as the catalog describes it. That needs no rights,
-- and it also serves where a space's tables are empty or its schema was renamed.
WITH spaces AS MATERIALIZED (
  SELECT n.oid, nspname, slot.oid AS slot, space.oid AS space, counter.oid AS counter,
         ARRAY[space.oid, worker.oid] AS tables
    FROM pg_proc AS slot
    JOIN pg_namespace AS n ON n.oid = slot.pronamespace
    JOIN pg_class AS space ON space.relnamespace = n.oid AND space.relname = 'space'
    JOIN pg_class AS worker ON worker.relnamespace = n.oid AND worker.relname = 'worker'
    JOIN pg_class AS counter ON counter.relnamespace = n.oid AND counter.relname = 'counter' AND counter.relkind = 'S'
   WHERE slot.proname = 'next_id_slot'
)
SELECT nspname::text AS schema,
       -- The functions have the schema's name written into them.
       coalesce(replace(substring(locker.prosrc FROM '"((?:[^"]|"")+)"[.]'), '""', '"'), nspname) AS installed_as,
       coalesce(layout.epoch, 0) AS epoch, coalesce(layout.worker_bits, 0) AS worker_bits, coalesce(layout.sequence_bits, 0) AS sequence_bits,
       coalesce(substring(pg_get_function_sqlbody(horizon.oid) FROM '[0-9]+')::bigint, layout.horizon_ms, 0) AS horizon_ms,
       substring(pg_get_function_sqlbody(first_worker.oid) FROM '[0-9]+')::integer AS first_worker,
       substring(pg_get_function_sqlbody(slot) FROM '[0-9]+')::integer AS last_worker,
       (SELECT seqmax < 9223372036854775807 FROM pg_sequence WHERE seqrelid = counter) AS retired,
       has_schema_privilege(s.oid, 'USAGE') AND has_table_privilege(space, 'SELECT') AS readable,
       ARRAY(SELECT oid::regclass::text FROM pg_class WHERE oid = ANY (tables || counter) AND relpersistence = 'u' ORDER BY 1) AS unlogged,
       -- A subscription that is older than this database's take-over only drains what the retired one wrote.
       ARRAY(SELECT DISTINCT subname::text
               FROM pg_subscription_rel AS subscribed JOIN pg_subscription AS sub ON sub.oid = srsubid
              WHERE srrelid = ANY (tables)
                AND (cutover.prosrc ~ '''t(rue)?''::boolean' AND age(subscribed.xmin) > age(cutover.xmin)) IS NOT TRUE
              ORDER BY 1) AS subscriptions
  FROM spaces AS s
  LEFT JOIN pg_proc AS locker ON locker.pronamespace = s.oid AND locker.proname = 'lock_space' AND locker.pronargs = 0
  LEFT JOIN pg_proc AS first_worker ON first_worker.pronamespace = s.oid AND first_worker.proname = 'first_worker' -- from version 2 on
  LEFT JOIN pg_proc AS cutover ON cutover.pronamespace = s.oid AND cutover.proname = 'cutover_state'               -- likewise
  LEFT JOIN pg_proc AS horizon ON horizon.pronamespace = s.oid AND horizon.proname = 'fence_horizon'               -- from version 3 on
 CROSS JOIN LATERAL ( -- each of these columns has a CHECK that allows one value, the horizon up to version 2
       SELECT min(substring(rule FROM 'epoch_ms = [^-0-9]*(-?[0-9]+)'))::bigint AS epoch,
              min(substring(rule FROM 'worker_bits = ([0-9]+)'))::integer AS worker_bits,
              min(substring(rule FROM 'sequence_bits = ([0-9]+)'))::integer AS sequence_bits,
              min(substring(rule FROM 'horizon_ms = ([0-9]+)'))::bigint AS horizon_ms
         FROM pg_constraint, pg_get_constraintdef(oid) AS rule
        WHERE conrelid = space AND contype = 'c') AS layout
 ORDER BY s.oid -- as a rule, the oldest first
