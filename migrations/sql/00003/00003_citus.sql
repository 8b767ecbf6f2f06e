-- Citus. The space lives on the coordinator, in local tables. Every other node mints in SQL on a
-- worker and a counter of its own. This file has what the rest of the schema needs to know of that,
-- 00003_citus_node.sql what runs on a node, and 00003_citus_coordinator.sql what directs the nodes.
-- Without Citus, none of it lies on the path of next_id().
--
--   C1. A worker that was given to a node is never leased here again, nor given to any other counter.
--   C2. A node starts after all that can have been granted on its worker, and not ahead of its clock.
--   C3. A node starts only once the coordinator and its connected standbys have stored the gift.
--   C4. A counter mints only in the Citus group that it was made for.
--   C5. Citus copies only what is the same on every node. It never hears of a node's counter.
--   C6. A node's worker leaves this space, by a cut-over or a change of the range, only after the node
--       has stopped and its last millisecond is in dropped_until.
--
-- The argument. A node's counter runs the same code as the coordinator's, so it repeats none of its own
-- IDs. By C1 and C4 nobody else mints on its worker from its start on, and C3 keeps that true through a
-- failover. By C2 nobody had got that far before. By C6, whoever takes the worker over starts above it.
-- By C5, nothing that Citus does when it adds or synchronizes a node sets the counter or its worker.
--
-- A node cannot commit together with the coordinator, and a call to it may arrive late or lose its
-- answer. So they share a random ticket. The node stores it first, and stops. The coordinator then
-- commits it with a worker. The node starts only if it still holds that ticket, and forgets it when it
-- stops. So whenever a node mints, the coordinator has its ticket, and counts it as minting.

CREATE FUNCTION {{schema}}.citus_group() RETURNS integer
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  IF to_regclass('pg_catalog.pg_dist_local_group') IS NULL THEN
    RETURN NULL;
  END IF;
  RETURN (SELECT groupid FROM pg_dist_local_group);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.citus_group IS 'Internal. The Citus group of this server: 0 on the coordinator, and NULL without Citus.';

-- Our functions run all their DDL through this (C5), so that the commands of v0.1 and v0.2 are safe too.
-- The setting is put back, because the caller's transaction may go on with DDL of its own.
CREATE FUNCTION {{schema}}.run_ddl(statement text, on_all_nodes boolean DEFAULT false) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  setting CONSTANT text := 'citus.enable_ddl_propagation';
  was     CONSTANT text := current_setting(setting, true); -- NULL without Citus
BEGIN
  PERFORM set_config(setting, on_all_nodes::text, true) WHERE was IS NOT NULL;
  EXECUTE statement;
  PERFORM set_config(setting, was, true) WHERE was IS NOT NULL;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.run_ddl IS 'Internal. Runs a statement that Citus must keep to this server, or else one that it must pass on.';
REVOKE ALL ON FUNCTION {{schema}}.run_ddl FROM PUBLIC; -- or a gateway that exposes functions would run any SQL

-- What the coordinator knows of its nodes is written into two functions. Emptying the tables, or
-- loading other rows into them, then cannot make it forget a node that mints.
CREATE FUNCTION {{schema}}.define_nodes(workers integer[], tickets jsonb) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.run_ddl(format($sql$
    CREATE OR REPLACE FUNCTION %1$I.node_workers() RETURNS integer[] LANGUAGE sql STABLE RETURN %2$L::integer[];
    CREATE OR REPLACE FUNCTION %1$I.node_tickets() RETURNS TABLE (groupid integer, ticket uuid, worker integer, start_ms bigint)
      LANGUAGE sql STABLE AS %3$L
  $sql$, {{schemaText}}, workers, format(
    'SELECT * FROM pg_catalog.jsonb_to_recordset(%L) AS t (groupid integer, ticket uuid, worker integer, start_ms bigint)', coalesce(tickets, '[]'))));
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.define_nodes IS 'Internal. Writes node_workers() and node_tickets(). The caller has called lock_space().';
SELECT {{schema}}.define_nodes('{}', NULL);
COMMENT ON FUNCTION {{schema}}.node_workers IS 'Internal. Every worker that was ever given to a Citus node.';
COMMENT ON FUNCTION {{schema}}.node_tickets IS 'Internal. The Citus nodes that have been given a worker, and have not been stopped since.';

CREATE OR REPLACE FUNCTION {{schema}}.is_leasable(worker integer, first_worker integer, last_worker integer) RETURNS boolean
  LANGUAGE sql STABLE
  RETURN worker >= first_worker AND worker < last_worker AND worker <> {{schema}}.next_id_slot() >> 10
     AND worker <> ALL ({{schema}}.node_workers()); -- C1

-- On Citus, next_id() is the same on every node, and only calls own_next_id(0). Its body is a string,
-- so Citus sees no dependency to copy (C5). A server that mints has its own own_next_id(integer), which
-- fits that call better than this one does. The planner inlines both calls.
CREATE FUNCTION {{schema}}.own_next_id(bigint) RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  RAISE 'pgsnow: this Citus node is new or has been stopped, and cannot mint: run ''pgsnow migrate'' on the coordinator'
    USING ERRCODE = 'object_not_in_prerequisite_state';
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.own_next_id IS 'Internal. What next_id() does on a Citus node that has no counter.';

-- C4. It is declared IMMUTABLE so that it runs once for each plan, and not for each row. A server changes
-- its group only when it joins a cluster.
CREATE FUNCTION {{schema}}.own_worker(groupid integer, worker bigint) RETURNS bigint
  LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  IF coalesce({{schema}}.citus_group(), 0) <> groupid THEN
    RAISE 'pgsnow: this server has the counter of Citus group %, and is not in that group: run ''pgsnow migrate'' on the coordinator', groupid
      USING ERRCODE = 'object_not_in_prerequisite_state',
            HINT = 'It is a copy of another node, or it has left the cluster and joined it again.';
  END IF;
  RETURN worker;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.own_worker IS 'Internal. The given worker, or an error unless this server is in the given Citus group.';

CREATE FUNCTION {{schema}}.is_shared() RETURNS boolean
  LANGUAGE sql STABLE
  RETURN to_regprocedure({{literal (print schema ".own_next_id(integer)")}}) IS NOT NULL;
COMMENT ON FUNCTION {{schema}}.is_shared IS 'Internal. Whether next_id() has its form for Citus on this coordinator.';

-- C6. A node that was removed from the cluster cannot be asked, so it counts as shut down.
CREATE FUNCTION {{schema}}.refuse_while_nodes_mint(kept_first integer DEFAULT 0, kept_last integer DEFAULT -1) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  workers text;
BEGIN
  IF {{schema}}.citus_group() IS NULL THEN
    RETURN;
  END IF;
  IF NOT {{schema}}.is_shared() AND EXISTS (
      SELECT FROM pg_dist_object WHERE classid = 'pg_class'::regclass AND objid = {{literal (print schema ".counter")}}::regclass) THEN
    RAISE 'pgsnow: Citus has copied the counter of next_id() to its nodes: first run ''pgsnow migrate'' on the coordinator' USING ERRCODE = 'PS003';
  END IF;
  SELECT string_agg(worker::text, ', ' ORDER BY worker) INTO workers FROM {{schema}}.node_tickets()
   WHERE groupid IN (SELECT groupid FROM pg_dist_node) AND worker NOT BETWEEN kept_first AND kept_last;
  IF workers IS NOT NULL THEN
    RAISE 'pgsnow: Citus nodes still mint on the workers %: run SELECT %.stop_nodes(), try again, and then start them with ''pgsnow migrate''',
      workers, quote_ident({{schemaText}}) USING ERRCODE = 'PS003';
  END IF;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.refuse_while_nodes_mint IS 'Internal. Raises an error if a Citus node can mint on a worker outside a range. The caller has called lock_space().';
