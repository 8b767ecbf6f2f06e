-- Each line with a comment "want:" has one finding, which holds that text. No other line has any.

SELECT * FROM users WHERE CASE
    WHEN $1 > 0 -- want: $1 is inferred as integer, but meets the key public.users.id
    THEN id = $1 ELSE true END;
SELECT * FROM users WHERE age > $1
    AND id = $2::int -- want: $2 is cast to integer
    OR id = $2::int; -- want: $2 is cast to integer
SELECT * FROM users WHERE id = CAST($1 AS smallint); -- want: $1 is cast to smallint
SELECT * FROM users WHERE id = $1::small_id; -- want: small_id
SELECT * FROM users WHERE id = $1::float8; -- want: double precision
SELECT * FROM users WHERE id = $1::int::bigint; -- want: $1 is cast
SELECT * FROM users WHERE id = $7::int; -- want: $7 is cast
SELECT * FROM users WHERE id = $1
    OR age = $1::int; -- want: a cast to integer meets the key public.users.id
SELECT * FROM users WHERE name = 'é日本語日本語日本語日本語日本語日本語日本語日本語日本語日本語' AND
    id = $1::int AND -- want: $1
    age > 1 AND age > 2 AND age > 3 AND age > 4 AND age > 5 AND age > 6;

-- Casts of a key.
SELECT id::int FROM users; -- want: a cast to integer meets the key public.users.id
SELECT int4(id) FROM users; -- want: a cast to integer
SELECT id::text::int FROM users; -- want: a cast to integer
SELECT (max(id) + 1)::int FROM users; -- want: a cast to integer
SELECT array_agg(buyer)::int[] FROM orders; -- want: a cast to integer[] meets the key public.orders.buyer
SELECT ARRAY[id]::int[] FROM orders; -- want: public.orders.id
SELECT (lag(id) OVER ())::int FROM users; -- want: a cast to integer
SELECT buyer::int FROM orders GROUP BY buyer; -- want: a cast to integer
SELECT * FROM users JOIN orders ON orders.id = (meta ->> 'order')::int; -- want: public.orders.id
SELECT * FROM short_users; -- want: a view or policy

-- The ways in which two values meet.
SELECT * FROM users WHERE id = ANY ($1::int[]); -- want: integer[]
SELECT * FROM users WHERE id IN (SELECT unnest($1::int[])); -- want: integer[]
SELECT * FROM users WHERE id = ($1::int[])[1]; -- want: integer[]
SELECT * FROM users WHERE id = coalesce($1, 0); -- want: inferred
SELECT * FROM users WHERE id = nullif($1, 0); -- want: inferred
SELECT * FROM users WHERE id > greatest($1, 0); -- want: inferred
SELECT * FROM users WHERE id IS DISTINCT FROM $1::int; -- want: $1
SELECT * FROM users WHERE (age, id) > ($1, $2::int); -- want: $2
SELECT * FROM users WHERE (age, id) IN (SELECT $1::int, $2::int); -- want: $2
SELECT * FROM users ORDER BY array_position($1::int[], id); -- want: $1
SELECT CASE id WHEN $1::int THEN 1 END FROM users; -- want: $1
SELECT count(*) FILTER (WHERE id = $1::int) FROM users; -- want: $1
SELECT id, age FROM users UNION SELECT 1, 2 UNION SELECT $1::int, $2::int; -- want: $1
SELECT * FROM users JOIN (VALUES (1, 2), ($1::int, $2::int)) AS v (age, id) USING (age, id); -- want: $2
SELECT * FROM users, unnest($1::int[], $2::int[]) AS u (a, b) WHERE age = a AND id = b; -- want: $2
SELECT * FROM users JOIN jsonb_to_recordset($1) AS r (id int, age int) USING (id); -- want: a cast to integer
SELECT * FROM users AS u WHERE EXISTS (SELECT FROM notes WHERE u.id = $1::int); -- want: $1
SELECT * FROM users FULL JOIN orders USING (id) WHERE id = $1::int; -- want: $1
WITH "a long name (with spaces) at which the server may wrap a line" AS (SELECT age, id AS x FROM users)
SELECT (SELECT 1 FROM "a long name (with spaces) at which the server may wrap a line" WHERE x = $1::int AND age = $2); -- want: $1
WITH RECURSIVE r (n) AS (SELECT id FROM users UNION SELECT n FROM r) SELECT * FROM r WHERE n = $1::int; -- want: $1
SELECT * FROM buyers WHERE who = $1::int AND orders > $2::int; -- want: $1 is cast to integer, but meets the key public.orders.buyer
SELECT ":c" AS ":location" FROM "odd { name" WHERE "a ) b" = $1::int; -- want: public."odd { name"."a ) b"

-- Writes.
INSERT INTO orders (quantity, buyer) VALUES ($1::int, $2::int); -- want: $2
INSERT INTO orders (quantity, buyer) VALUES (1, 2), ($1::int, $2::int); -- want: $2
INSERT INTO orders (quantity, buyer) SELECT $1::int, unnest($2::int[]); -- want: $2
INSERT INTO orders (id) VALUES ($1) ON CONFLICT (id) DO UPDATE SET quantity = $2, buyer = $3::int; -- want: $3
UPDATE orders SET watcher_ids = $1::int[]; -- want: public.orders.watcher_ids
UPDATE orders SET (quantity, buyer) = (SELECT $1::int, $2::int); -- want: $2
WITH gone AS (DELETE FROM orders RETURNING quantity, id) SELECT quantity::int2, id::int FROM gone; -- want: a cast to integer
MERGE INTO orders USING users ON false WHEN NOT MATCHED THEN INSERT (quantity, buyer) VALUES ($1, $2::int); -- want: $2
INSERT INTO notes (legacy) SELECT id FROM users; -- want: the column legacy is integer

-- One query shows that notes.reader holds keys, and another is too narrow for it.
SELECT * FROM notes WHERE reader = $1::int; -- want: public.notes.reader, which your queries use for the key public.users.id
SELECT * FROM notes JOIN users ON users.id = reader;

-- Only a trigger shows that this column holds keys.
SELECT * FROM history WHERE subject = $1::int; -- want: the key public.history.subject

-- What no longer resolves.
SELECT name,
    rank_of(id) FROM users; -- want: function rank_of(bigint) does not exist
SELECT * FROM orders WHERE watcher_ids && $1::int[]; -- want: operator does not exist: bigint[] && integer[]

-- Other spellings of a parameter.
SELECT * FROM users WHERE age = @age AND id = @id::int; -- want: @id is cast
SELECT sqlc.embed(users) FROM users WHERE sqlc.narg('who') = 0 OR id = sqlc.narg(who); -- want: sqlc.narg('who') is inferred
SELECT * FROM users WHERE meta ? 'a' AND (:id = 0 OR id = :id); -- want: :id is inferred
SELECT * FROM users WHERE age IN ? AND id = ?::int; -- want: ? is cast
SELECT * FROM users WHERE id = $1::int AND %where% ORDER BY %s %s LIMIT $%d; -- want: $1
SELECT * FROM users WHERE id = $1::int AND {{ .Condition }}; -- want: $1
