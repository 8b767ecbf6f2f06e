SELECT {{schema}}.release($1::integer[], $2::uuid[], $3::bigint[])
