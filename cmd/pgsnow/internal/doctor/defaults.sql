-- The roles that may insert into a table whose default is next_id() of schema $1, but cannot run it.
WITH space AS (
  SELECT (SELECT oid FROM pg_proc WHERE pronamespace = n.oid AND proname = 'next_id' AND pronargs = 0) AS next_id,
         (SELECT oid FROM pg_proc WHERE pronamespace = n.oid AND proname = 'catch_up' AND pronargs = 0) AS catch_up,
         (SELECT oid FROM pg_class WHERE relnamespace = n.oid AND relname = 'counter' AND relkind = 'S') AS counter
    FROM pg_namespace AS n WHERE nspname = $1
), unable AS (
  SELECT r.oid, rolname FROM pg_roles AS r, space
   WHERE rolname !~ '^pg_'
     AND NOT (has_function_privilege(r.oid, next_id, 'EXECUTE') AND has_function_privilege(r.oid, catch_up, 'EXECUTE')
              AND has_sequence_privilege(r.oid, counter, 'USAGE, UPDATE'))
     -- A group whose members log in is judged by those members.
     AND (rolcanlogin OR NOT EXISTS (
           SELECT FROM pg_auth_members JOIN pg_roles AS m ON m.oid = member
            WHERE roleid = r.oid AND m.rolcanlogin AND NOT m.rolsuper AND pg_has_role(m.oid, r.oid, 'USAGE')))
), callers AS (
  SELECT classid, objid FROM space JOIN pg_depend ON refclassid = 'pg_proc'::regclass AND refobjid = next_id
), minting AS ( -- by a column's own default, or by its domain's
  SELECT adrelid AS oid FROM callers JOIN pg_attrdef AS d ON classid = 'pg_attrdef'::regclass AND d.oid = objid
  UNION
  SELECT attrelid FROM callers JOIN pg_attribute ON classid = 'pg_type'::regclass AND atttypid = objid AND NOT atthasdef
)
SELECT rolname::text, array_agg(DISTINCT c.oid::regclass::text ORDER BY c.oid::regclass::text)
  FROM minting
  JOIN pg_class AS c ON c.oid = minting.oid AND relkind NOT IN ('i', 'I', 'c', 'm')
  JOIN unable ON has_any_column_privilege(unable.oid, c.oid, 'INSERT') AND has_schema_privilege(unable.oid, relnamespace, 'USAGE')
 GROUP BY rolname
 ORDER BY rolname
