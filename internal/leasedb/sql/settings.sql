-- $2 is the table worker, which a minting role may not read. Its size shows whether it was emptied.
SELECT identity::text, epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits, horizon_ms, skew_ms, first_worker, last_worker,
       quick_fence IS NOT NULL
  FROM {{schema}}.space
 WHERE oldest_library <= $1::integer AND pg_catalog.pg_relation_size($2::text::regclass) > 0
