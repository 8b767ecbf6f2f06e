{{define "00003_shared_functions"}}
    'now_ms()', 'from_ms(bigint)', 'check_time(numeric)', 'reject_id(bigint)', 'check_id(bigint)',
    'id_time(bigint)', 'id_worker(bigint)', 'id_sequence(bigint)', 'min_id(timestamptz)', 'max_id(timestamptz)',
    'id_to_crockford(bigint)', 'id_from_crockford(text)',
    'begin_change()', 'citus_group()', 'run_ddl(text, boolean)', 'own_worker(integer, bigint)', 'next_id_body(text, text, bigint)',
    'node_move_counter(bigint, bigint, bigint, bigint, bigint)', 'node_close_counter(bigint, bigint, bigint)', 'node_catch_up()',
    'node_report()', 'node_reset(uuid)', 'node_start(uuid, integer, integer, bigint)', 'node_set_rights(text[], text[])',
    'own_next_id(bigint)', 'next_id()'
{{- end -}}
-- What runs on a Citus node, when the coordinator calls for it. The comments cite the invariants of
-- 00003_citus.sql. These functions are the same everywhere, and Citus copies them.
--
-- They make the node's own objects: the table node, with one row, and while it mints, node_counter,
-- node_next_id_slot() and own_next_id(integer). No counter of the coordinator's has that name. So a node
-- is safe even where Citus had copied all of version 2 to it, and copies that again at every sync (C5).

{{template "00003_catch_up" .OnNode}}
COMMENT ON FUNCTION {{schema}}.node_catch_up IS 'Internal. catch_up() for the counter of a Citus node.';
REVOKE ALL ON FUNCTION {{schema}}.node_catch_up FROM PUBLIC;

CREATE FUNCTION {{schema}}.node_report() RETURNS jsonb
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  counter CONSTANT regclass := to_regclass({{literal (print schema ".node_counter")}});
  report  jsonb := jsonb_build_object('group', {{schema}}.citus_group(), 'started', counter IS NOT NULL);
BEGIN
  IF to_regclass({{literal (print schema ".node")}}) IS NULL THEN
    RETURN report;
  END IF;
  -- After a dump was restored into the cluster, a sync can put the coordinator's own_next_id() in the place of this node's.
  RETURN report || coalesce((SELECT jsonb_build_object('ticket', ticket, 'worker', worker, 'mints', groupid = {{schema}}.citus_group() AND EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = to_regprocedure({{literal (print schema ".own_next_id(integer)")}})
       AND refclassid = 'pg_class'::regclass AND refobjid = counter)) FROM {{schema}}.node), '{}');
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.node_report IS 'Internal. What this Citus node holds: its group, ticket and worker, and whether it mints.';

-- The row keeps the worker and its last millisecond, so whoever lost the answer can ask again.
CREATE FUNCTION {{schema}}.node_reset(new_ticket uuid) RETURNS jsonb
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s'
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.begin_change();
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  IF to_regclass({{literal (print schema ".node")}}) IS NULL THEN
    PERFORM {{schema}}.run_ddl(format($sql$
      CREATE TABLE %1$I.node (singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton), ticket uuid, groupid integer, worker integer, top_ms bigint);
      COMMENT ON TABLE %1$I.node IS 'The worker of this Citus node. One row; never edit it by hand.';
      ALTER TABLE %1$I.node OWNER TO %2$s;
      GRANT SELECT ON %1$I.node TO PUBLIC
    $sql$, {{schemaText}}, {{template "00003_node_owner"}}));
  END IF;
  INSERT INTO {{schema}}.node (ticket) VALUES (new_ticket) ON CONFLICT (singleton) DO UPDATE SET ticket = new_ticket;

  IF to_regclass({{literal (print schema ".node_counter")}}) IS NOT NULL THEN
    PERFORM {{schema}}.run_ddl({{literal (print "ALTER SEQUENCE " schema ".node_counter NO CYCLE")}}); -- waits for the transactions that use it
    -- The clock counts too, since a crash or a failover can have set the counter back.
    UPDATE {{schema}}.node
       SET top_ms = greatest(top_ms, (SELECT (last_value >> 22) + ({{.CounterEpoch}}) FROM {{schema}}.node_counter), {{schema}}.now_ms());
  END IF;
  -- A statement that was planned with the old worker fails, since no later counter has this one's OID.
  PERFORM {{schema}}.run_ddl(format($sql$
    DROP FUNCTION IF EXISTS %1$I.own_next_id(integer), %1$I.node_next_id_slot();
    DROP SEQUENCE IF EXISTS %1$I.node_counter
  $sql$, {{schemaText}}));

  RETURN (SELECT jsonb_build_object('worker', worker, 'top_ms', top_ms, 'copied_top_ms',
            -- Before the cluster was prepared, a copy of the coordinator's counter may have minted here.
            (pg_sequence_last_value(to_regclass({{literal (print schema ".counter")}})) >> 22) + ({{.CounterEpoch}}))
            FROM {{schema}}.node);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.node_reset IS 'Internal. Stops this Citus node, gives it a ticket or none, and returns how far it has minted.';

CREATE FUNCTION {{schema}}.node_start(given_ticket uuid, given_group integer, given_worker integer, start_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $pgsnow$
DECLARE
  early  CONSTANT bigint := start_ms - {{schema}}.now_ms(); -- the coordinator's clock has passed the start
  worker CONSTANT text := format('%I.own_worker(%s, %s)', {{schemaText}}, given_group, given_worker); -- C4
BEGIN
  -- C2. A row with this node's ID may commit on another node while this one loses the last of its WAL.
  -- A counter that follows the clock is past those IDs when the node is back. One that leads would not be.
  IF early > {{.Skew.Milliseconds}} THEN
    RAISE 'its clock is at least % ms behind the coordinator''s: correct that', early;
  END IF;
  PERFORM pg_sleep((early + 1) / 1000.0);

  PERFORM {{schema}}.begin_change();
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  UPDATE {{schema}}.node SET groupid = given_group, worker = given_worker WHERE ticket = given_ticket AND {{schema}}.citus_group() = given_group;
  IF NOT FOUND THEN
    RAISE 'it was stopped or replaced meanwhile: run ''pgsnow migrate'' again';
  ELSIF to_regclass({{literal (print schema ".node_counter")}}) IS NOT NULL THEN
    RETURN; -- another call was first
  END IF;
  -- The counter starts in the gap of its millisecond, so the first ID has a later one.
  PERFORM {{schema}}.run_ddl(format($sql$
    CREATE SEQUENCE %1$I.node_counter AS bigint MINVALUE 0 START %2$s CACHE 1 NO CYCLE;
    COMMENT ON SEQUENCE %1$I.node_counter IS 'The state of next_id() on this Citus node. Never set it by hand, and keep CACHE 1.';
    CREATE FUNCTION %1$I.node_next_id_slot() RETURNS bigint LANGUAGE sql STABLE RETURN %3$s << 10;
    CREATE FUNCTION %1$I.own_next_id(integer) RETURNS bigint LANGUAGE sql VOLATILE RETURN %4$s;
    GRANT EXECUTE ON FUNCTION %1$I.own_next_id(integer) TO PUBLIC;
    ALTER SEQUENCE %1$I.node_counter OWNER TO %5$s;
    ALTER FUNCTION %1$I.node_next_id_slot() OWNER TO %5$s;
    ALTER FUNCTION %1$I.own_next_id(integer) OWNER TO %5$s
  $sql$, {{schemaText}}, ((greatest(start_ms, {{schema}}.now_ms()) - ({{.CounterEpoch}})) << 22) + {{.ClosedCount}}, worker,
         {{schema}}.next_id_body('node_', worker, 0), {{template "00003_node_owner"}}));
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.node_start IS 'Internal. Lets this Citus node mint on a worker, if it holds the ticket.';

-- Roles are named as has_schema_privilege() takes them, so PUBLIC is 'public'. A role that this node lacks is passed over.
CREATE FUNCTION {{schema}}.node_set_rights(readers text[], minters text[]) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $pgsnow$
DECLARE
  counter   CONSTANT regclass := to_regclass({{literal (print schema ".node_counter")}});
  catch_up  CONSTANT regprocedure := {{literal (print schema ".node_catch_up()")}};
  statement text;
BEGIN
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  FOR statement IN
    WITH guarded (kind, name, owner, acl, needed) AS (
      SELECT 'FUNCTION', catch_up::text, proowner, coalesce(proacl, acldefault('f', proowner)), 'EXECUTE' FROM pg_proc WHERE oid = catch_up
       UNION ALL
      SELECT 'TABLE', oid::regclass::text, relowner, relacl, CASE oid WHEN counter THEN 'USAGE' END FROM pg_class
       WHERE oid IN (counter, to_regclass({{literal (print schema ".node")}})))
    -- This also takes back what default privileges gave, which could let a role set the counter.
    SELECT format('REVOKE %s ON %s %s FROM %I', privilege_type, kind, name, role)
      FROM guarded, aclexplode(acl), coalesce(pg_get_userbyid(nullif(grantee, 0)), 'public') AS role
     WHERE grantee <> owner AND privilege_type <> 'SELECT' AND (privilege_type = needed AND role = ANY (minters)) IS NOT TRUE
  LOOP
    PERFORM {{schema}}.run_ddl(statement);
  END LOOP;

  FOR statement IN
    WITH roles AS MATERIALIZED (
      SELECT role FROM unnest(readers) AS role WHERE role = 'public' OR role IN (SELECT rolname FROM pg_roles))
    SELECT format('GRANT USAGE ON SCHEMA %I TO %I', {{schemaText}}, role) FROM roles
     WHERE NOT has_schema_privilege(role, {{schemaText}}, 'USAGE')
     UNION ALL
    SELECT format('GRANT USAGE ON SEQUENCE %s TO %I', counter, role) FROM roles
     WHERE role = ANY (minters) AND NOT has_sequence_privilege(role, counter, 'USAGE')
     UNION ALL
    SELECT format('GRANT EXECUTE ON FUNCTION %s TO %I', routine, role)
      FROM roles, unnest(ARRAY[{{template "00003_shared_functions"}}]) AS name, to_regprocedure({{literal (print schema ".")}} || name) AS routine
     WHERE (routine <> catch_up OR role = ANY (minters)) AND NOT has_function_privilege(role, routine, 'EXECUTE')
       AND name <> 'own_next_id(bigint)' -- the caller's open transaction may be granting that one
  LOOP
    PERFORM {{schema}}.run_ddl(statement);
  END LOOP;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.node_set_rights IS 'Internal. Lets the given roles decode IDs on this Citus node, and lets exactly the given ones mint.';

{{- define "00003_node_owner"}}(SELECT proowner::regrole FROM pg_proc WHERE oid = {{literal (print schema ".node_catch_up()")}}::regprocedure){{end}}
