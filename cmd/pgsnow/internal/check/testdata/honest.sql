-- Every query here is prepared, and none has a finding.
SELECT * FROM users WHERE id = $1 AND age > $2 ORDER BY id LIMIT $3::int OFFSET $4::int;
SELECT * FROM users WHERE CASE WHEN $1::bigint > 0 THEN id = $1 ELSE age = $2 END;
SELECT * FROM users WHERE id = ANY ($1) AND tags && $2::int[] AND cardinality($1) > $3;
SELECT * FROM users WHERE id % $1::int = $2::int AND id > $3 - $4::int * 1000::bigint;
SELECT count(id)::int, (id % 16)::int, id::text, id::numeric, id * 0.5::float8 FROM users GROUP BY id;
SELECT CASE WHEN id = $1 THEN $2::int ELSE 0 END FROM users;
SELECT lag(id, $1::int) OVER (), (ARRAY[id])[$2::int] FROM users;
SELECT * FROM users WHERE id IN (SELECT generate_series($1::bigint, $2::bigint, $3::int));
SELECT * FROM users WHERE id = 7::int OR name = '$1::int; SELECT id::int FROM users' /* id::int; */;
SELECT * FROM users WHERE country_id = $1::int;
SELECT * FROM users WHERE bytes > $1::int;
SELECT * FROM notes WHERE author = $1::int;
SELECT * FROM countries WHERE id = $1::int;
SELECT * FROM buyers WHERE orders > $1::int;
UPDATE orders SET quantity = quantity + $2 WHERE id = $1 RETURNING quantity::smallint;
INSERT INTO users (name, age) VALUES ($1, $2::int) RETURNING id;
INSERT INTO notes (legacy) SELECT position FROM notes;

-- These marks are operators here, and not parameters.
SELECT * FROM users WHERE meta ? 'a' AND meta ?| $1 AND tags <@ tags AND to_tsvector(name) @@to_tsquery($2);
SELECT tags[1:age], tags[:$1], age %age FROM users;
