SELECT status, coalesce(worker, 0), coalesce(token::text, ''), coalesce(lo, 0), coalesce(hi, 0)
  FROM {{schema}}.acquire_leases($1::uuid, $2::integer, $3::bigint, $4::text,
                                 $5::integer[], $6::uuid[], $7::integer, $8::integer,
                                 $9::integer[], $10::uuid[], $11::integer)
