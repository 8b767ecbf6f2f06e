-- One statement for every version: to_jsonb() reads a column that may be missing.
SELECT identity::text, oldest_library,
       {{version}},
       (SELECT coalesce(max(version_id), 0) FROM {{schema}}.pgsnow_version),
       epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits,
       horizon_ms, skew_ms, first_worker, last_worker, fence, {{schema}}.now_ms(),
       coalesce((to_jsonb(s) ->> 'fenced_until')::bigint, 0), to_jsonb(s) ->> 'quick_fence' IS NOT NULL,
       EXISTS (SELECT FROM pg_catalog.pg_sequence JOIN pg_catalog.pg_class AS c ON c.oid = seqrelid
                WHERE relname = 'counter' AND seqmax < 9223372036854775807
                  AND relnamespace = (SELECT relnamespace FROM pg_catalog.pg_class WHERE oid = s.tableoid)),
       EXISTS (SELECT FROM {{schema}}.worker_status)
  FROM {{schema}}.space AS s
