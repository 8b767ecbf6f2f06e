-- Every pair of columns that a foreign key links. A partition's copy is left to its parent's.
SELECT c.conrelid AS relation, pair.own AS number, c.confrelid AS target_relation, pair.target AS target_number
FROM pg_constraint AS c, unnest(c.conkey, c.confkey) AS pair (own, target)
WHERE c.contype = 'f' AND c.conparentid = 0
ORDER BY c.conrelid::regclass::text COLLATE "C", pair.own, c.confrelid::regclass::text COLLATE "C", pair.target
