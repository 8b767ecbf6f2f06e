-- Times go as numbers, which read the same under any DateStyle.
SELECT worker, held, coalesce(holder, ''),
       coalesce(extract(epoch FROM held_since) * 1000, 0)::bigint,
       (extract(epoch FROM reserved_until) * 1000)::bigint,
       held AND coalesce((to_jsonb(w) ->> 'bridging')::boolean, false) -- version 1 lacks the column
  FROM {{schema}}.worker_status AS w
 ORDER BY worker
