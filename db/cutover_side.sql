-- $1 is the counter of next_id(), and $2 its epoch.
--
-- A ticket starts with two OIDs of its database, so that a restored dump does not inherit it.
SELECT number,
       CASE WHEN starts_with(replace(ticket::text, '-', ''), oids) THEN ticket::text ELSE '' END,
       (oids || right(replace(gen_random_uuid()::text, '-', ''), 16))::uuid::text,
       taken_over, coalesce(successor::text, ''),
       -- This role may have a setting of its own, so look at the database's too.
       current_setting('default_transaction_read_only')::boolean OR EXISTS (
         SELECT FROM pg_catalog.pg_db_role_setting, unnest(setconfig) AS setting
          WHERE setrole = 0 AND setdatabase = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
            AND CASE split_part(setting, '=', 1) WHEN 'default_transaction_read_only' THEN split_part(setting, '=', 2)::boolean END),
       -- A fence leaves the counter at the very start of a millisecond, and that is no use of it.
       EXISTS (SELECT FROM {{schema}}.worker_status WHERE held) OR coalesce(
         (counter >> 22) + $2::bigint > {{schema}}.now_ms() - horizon_ms AND counter & 4095 <> 0, false),
       incarnation = {{schema}}.incarnation(),
       claimed OR coalesce(counter & 4095 <> 0, false),
       -- A new counter stands at its start, and has not been called.
       claimed OR dropped_until > 0 OR (SELECT is_called OR last_value <> 4096 FROM {{schema}}.counter)
  FROM {{schema}}.cutover_state(), {{schema}}.space, pg_sequence_last_value($1::text::regclass) AS counter,
       -- A worker's first claim sets its floor, and no release clears that.
       (SELECT EXISTS (SELECT FROM {{schema}}.worker WHERE floor > 0)) AS workers (claimed),
       (SELECT lpad(to_hex(oid::bigint), 8, '0') || lpad(to_hex($1::text::regclass::oid::bigint), 8, '0')
          FROM pg_catalog.pg_database WHERE datname = current_database()) AS own (oids)
