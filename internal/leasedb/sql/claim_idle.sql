SELECT now_us, token::text, lo, hi FROM {{schema}}.claim_idle($1::uuid, $2::integer, $3::bigint, $4::text, $5::integer)
