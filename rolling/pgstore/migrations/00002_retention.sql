-- +goose Up
CREATE TABLE IF NOT EXISTS {{schema}}.rolling_retention (
  table_name   text COLLATE "C" NOT NULL,
  retention_us bigint           NOT NULL,
  since_us     bigint           NOT NULL,
  until_us     bigint           NOT NULL,
  PRIMARY KEY (table_name, retention_us)
);
COMMENT ON TABLE {{schema}}.rolling_retention IS
  'The retentions in use for each table. Events after since_us are kept that long, up to until_us. Times are microseconds since 1970.';

-- The table gets the owner of the others, and serves whoever may use those.
DO $pgsnow$
DECLARE
  statement text;
BEGIN
  EXECUTE format('ALTER TABLE %I.rolling_retention OWNER TO %I', {{schemaText}},
    (SELECT tableowner FROM pg_tables WHERE schemaname = {{schemaText}} AND tablename = 'rolling_id'));
  FOR statement IN
    SELECT DISTINCT format('GRANT %s ON %I.rolling_retention TO %s',
             CASE acl.privilege_type WHEN 'SELECT' THEN 'SELECT' ELSE 'SELECT, INSERT, UPDATE, DELETE' END,
             {{schemaText}},
             CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END)
      FROM pg_class
      JOIN pg_namespace ON pg_namespace.oid = relnamespace, aclexplode(relacl) AS acl
     WHERE nspname = {{schemaText}} AND relname IN ('rolling_id', 'rolling_sketch')
       AND acl.privilege_type IN ('SELECT', 'INSERT', 'DELETE') AND acl.grantee <> relowner
  LOOP
    EXECUTE statement;
  END LOOP;
END $pgsnow$;

-- +goose Down
DROP TABLE IF EXISTS {{schema}}.rolling_retention;
