-- What each function, or the function of an operator, does with a key. $1 are the narrow types.
WITH polymorphic AS (
    SELECT array_agg(oid) AS types FROM pg_type WHERE typtype = 'p' AND typname ~ '^any.'
), function AS (
    SELECT p.oid, proname, proargtypes::oid[] AS arguments, prorettype = ANY (types) AS returns_polymorphic, types,
        pronamespace = 'pg_catalog'::regnamespace AND proname IN ('min', 'max', 'abs', 'generate_series') AS picks
    FROM pg_proc AS p, polymorphic
)
SELECT oid, proname::text,
    oid IN (SELECT castfunc FROM pg_cast) AS casts,
    oid IN (SELECT oprcode::oid FROM pg_operator WHERE oprname IN ('+', '-')) AS adds,
    arguments && $1::oid[] AS takes_narrow,
    -- The arguments, counted from 0, that hold values of one kind, as an array and its element do.
    ARRAY(
        SELECT (position - 1)::integer FROM unnest(arguments) WITH ORDINALITY AS argument (type, position)
        WHERE type = ANY (types) OR picks AND position <= 2
    ) AS alike,
    returns_polymorphic OR picks AS returns_alike
FROM function
