-- The types that a number can be passed as, with the domains over them and the arrays of them.
WITH RECURSIVE numeric_type (oid, width, is_array) AS (
    SELECT oid, CASE
            WHEN oid IN ('smallint'::regtype, 'integer'::regtype) THEN 'narrow'
            WHEN oid = 'bigint'::regtype THEN 'bigint'
            ELSE 'roomy'
        END, false
    FROM pg_type
    WHERE typcategory IN ('N', 'P') AND typtype <> 'd'
    UNION
    SELECT derived.oid, width, is_array OR derived.typbasetype = 0
    FROM numeric_type AS base
    JOIN pg_type AS derived ON base.oid = CASE WHEN derived.typbasetype = 0 THEN derived.typelem ELSE derived.typbasetype END
    WHERE derived.typbasetype <> 0 OR derived.typcategory = 'A'
)
SELECT oid, typname AS name, width, is_array
FROM numeric_type JOIN pg_type USING (oid)
