-- Each limit that a sequence's values will meet: its own, that of each column that it fills, and
-- that of each column that refers to one of those. A bigint's own limit is left out.
WITH RECURSIVE integer_type (oid, highest) AS (
  VALUES ('smallint'::regtype::oid, 32767::bigint), ('integer'::regtype, 2147483647), ('bigint'::regtype, NULL)
  UNION
  SELECT t.oid, highest FROM integer_type JOIN pg_type AS t ON typbasetype = integer_type.oid -- a domain
), sequence AS (
  SELECT s.*, c.oid::regclass::text AS name, seqincrement > 0 AS ascends, has_schema_privilege(relnamespace, 'USAGE') AS visible
    FROM pg_sequence AS s JOIN pg_class AS c ON c.oid = seqrelid
   WHERE (relpersistence = 'p' OR relpersistence = 'u' AND NOT pg_is_in_recovery())
     AND coalesce(obj_description(c.oid, 'pg_class'), '') NOT LIKE '%pgsnow:ignore%'
     -- The counter of an ID space has checks of its own.
     AND NOT (relname = 'counter' AND relnamespace IN (SELECT relnamespace FROM pg_class WHERE relname = 'pgsnow_version'))
), filled (sequence, relation, number) AS (
  SELECT refobjid, adrelid, adnum -- by a default that is nextval and no more
    FROM pg_attrdef AS d
    JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass
   WHERE refobjid IN (SELECT seqrelid FROM pg_sequence)
     AND pg_get_expr(adbin, 0) ~ '^\(?nextval\(''([^'']|'''')*''::regclass\)(\)::[^ ]+)?$'
  UNION
  SELECT objid, attrelid, attnum -- as an identity, or by a trigger or an ORM
    FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
   WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i') AND NOT atthasdef
     AND objid IN (SELECT seqrelid FROM pg_sequence)
), link AS (
  SELECT conrelid, own, confrelid, target FROM pg_constraint, unnest(conkey, confkey) AS pair (own, target)
   WHERE contype = 'f' AND conparentid = 0
), holder (sequence, relation, number, refers) AS (
  SELECT filled.*, false FROM filled JOIN pg_attribute ON (attrelid, attnum) = (relation, number) WHERE attinhcount = 0
  UNION
  SELECT sequence, conrelid, own, true FROM holder JOIN link ON (confrelid, target) = (relation, number)
), integer_column AS (
  SELECT holder.*, highest, format('%s.%I', relation::regclass, attname) AS name, format_type(atttypid, NULL) AS type, attname
    FROM holder
    JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
    JOIN integer_type ON integer_type.oid = atttypid
), key AS ( -- the first column that the sequence fills, and whether an index gives this role its last value
  SELECT DISTINCT ON (sequence) sequence, name, relation, attname,
         has_column_privilege(relation, number, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') AND NOT row_security_active(relation)
           AND relation IN (SELECT conrelid FROM pg_constraint WHERE conrelid = relation AND contype IN ('p', 'u') AND conkey[1] = number) AS readable
    FROM integer_column JOIN pg_class ON oid = relation
   WHERE NOT refers
   ORDER BY sequence, name
), bound AS (
  SELECT seqrelid AS sequence, '' AS holder, '' AS type, false AS refers,
         CASE WHEN ascends THEN seqmin ELSE seqmax END AS first, CASE WHEN ascends THEN seqmax ELSE seqmin END AS last
    FROM sequence WHERE NOT seqcycle
  UNION ALL
  SELECT seqrelid, c.name, type, refers,
         CASE WHEN ascends THEN greatest(seqmin, -highest - 1) ELSE least(seqmax, highest) END,
         CASE WHEN ascends THEN highest ELSE -highest - 1 END
    FROM sequence JOIN integer_column AS c ON c.sequence = seqrelid
   WHERE highest IS NOT NULL AND NOT (seqcycle AND seqmax <= highest AND seqmin >= -highest - 1)
)
SELECT s.name, coalesce(key.name, ''), ascends,
       CASE -- an expression for the sequence's present value, as far as this role can tell
         WHEN visible AND has_sequence_privilege(seqrelid, 'SELECT') THEN format('(SELECT last_value FROM %s)', s.name)
         WHEN has_sequence_privilege(seqrelid, 'USAGE') THEN format('pg_sequence_last_value(%s)', seqrelid)
         WHEN readable THEN format('(SELECT %s(%I) FROM %s)', CASE WHEN ascends THEN 'max' ELSE 'min' END, attname, relation::regclass)
         ELSE ''
       END,
       json_agg(json_build_object('column', holder, 'type', type, 'refers', refers, 'first', first, 'last', last) ORDER BY refers, holder)
  FROM sequence AS s
  JOIN bound ON bound.sequence = seqrelid AND last BETWEEN -9223372036854775807 AND 9223372036854775806
  LEFT JOIN key ON key.sequence = seqrelid
 GROUP BY 1, 2, 3, 4
 ORDER BY 1
