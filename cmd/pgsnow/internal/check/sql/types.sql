-- The types that matter to a key, with the domains over them and the arrays of them.
WITH RECURSIVE known (oid, width) AS (
    VALUES ('smallint'::regtype::oid, 'narrow'), ('integer'::regtype, 'narrow'),
           ('real'::regtype, 'float'), ('double precision'::regtype, 'float'),
           ('bigint'::regtype, 'bigint')
    UNION
    SELECT derived.oid, width
    FROM known
    JOIN pg_type AS derived ON known.oid = CASE WHEN derived.typtype = 'd' THEN derived.typbasetype ELSE derived.typelem END
    WHERE derived.typtype = 'd' OR derived.typcategory = 'A'
)
SELECT oid, format_type(oid, NULL), width FROM known
