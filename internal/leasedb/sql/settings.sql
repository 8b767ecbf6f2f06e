SELECT identity::text, epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits, horizon_ms, skew_ms, first_worker, last_worker
  FROM {{schema}}.space WHERE oldest_library <= $1::integer
