-- How the coordinator directs the Citus nodes. The comments cite the invariants of 00003_citus.sql.
-- 'pgsnow migrate' commits share_functions(), then assign_nodes(), waits for the standbys (C3), and calls start_nodes().
-- They take turns with installers, and do nothing without Citus.

-- The call has a connection and a transaction of its own, as the calling role. Our rollback does not undo it.
CREATE FUNCTION {{schema}}.ask_node(node_group integer, query text) RETURNS text
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  answer record;
BEGIN
  SELECT run.* INTO STRICT answer
    FROM pg_dist_node, master_run_on_worker(ARRAY[nodename], ARRAY[nodeport], ARRAY[query], false) AS run
   WHERE groupid = node_group AND noderole = 'primary';
  IF NOT answer.success THEN
    RAISE 'pgsnow: Citus node %:%: %', answer.node_name, answer.node_port, answer.result USING ERRCODE = 'PS004';
  END IF;
  RETURN answer.result;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.ask_node IS 'Internal. Runs a query on a Citus node, and returns its one value.';

-- The primary nodes other than the coordinator. One that is disabled counts only while it has a ticket.
CREATE FUNCTION {{schema}}.citus_nodes() RETURNS TABLE (groupid integer, address text, active boolean, ticket uuid, worker integer)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  IF {{schema}}.citus_group() = 0 THEN
    RETURN QUERY
    SELECT n.groupid, format('%s:%s', nodename, nodeport), isactive, t.ticket, t.worker
      FROM pg_dist_node AS n LEFT JOIN {{schema}}.node_tickets() AS t ON t.groupid = n.groupid
     WHERE n.groupid <> 0 AND noderole = 'primary' AND (isactive OR t.ticket IS NOT NULL)
     ORDER BY n.groupid;
  END IF;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.citus_nodes IS 'Internal. The Citus nodes, with the worker that each has been given.';

CREATE FUNCTION {{schema}}.needs_sharing() RETURNS boolean
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  IF {{schema}}.citus_group() IS DISTINCT FROM 0 THEN
    RETURN false;
  END IF;
  RETURN NOT {{schema}}.is_shared() OR EXISTS (
    SELECT FROM unnest(ARRAY[{{template "00003_shared_functions"}}]) AS name
     WHERE to_regprocedure({{literal (print schema ".")}} || name)::oid NOT IN (SELECT objid FROM pg_dist_object WHERE classid = 'pg_proc'::regclass));
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.needs_sharing IS 'Internal. Whether Citus has yet to be given the functions that its nodes need.';

-- From this commit on, a node either has a counter of its own or refuses to mint, and so does any node that is added.
CREATE FUNCTION {{schema}}.share_functions() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '60s'
AS $pgsnow$
DECLARE
  names   CONSTANT text[] := ARRAY(SELECT {{literal (print schema ".")}} || name FROM unnest(ARRAY[{{template "00003_shared_functions"}}]) AS name);
  node    record;
  there   jsonb;
  lacking boolean := {{schema}}.needs_sharing();
  name    text;
BEGIN
  IF {{schema}}.citus_group() IS DISTINCT FROM 0 THEN
    RETURN;
  END IF;
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  IF EXISTS (SELECT FROM pg_dist_partition
              WHERE logicalrelid IN ({{literal (print schema ".space")}}::regclass, {{literal (print schema ".worker")}}::regclass)) THEN
    RAISE 'pgsnow: Citus manages the tables of the ID space, which must be local ones: ''pgsnow doctor'' says what to do' USING ERRCODE = 'PS003';
  END IF;
  FOR node IN SELECT * FROM {{schema}}.citus_nodes() WHERE active LOOP
    there := {{schema}}.ask_node(node.groupid, format($sql$
      SELECT jsonb_build_object('group', groupid,
               'space', EXISTS (SELECT FROM pg_tables WHERE schemaname = %L AND tablename = 'space'),
               'lacking', EXISTS (SELECT FROM unnest(%L::text[]) AS name WHERE to_regprocedure(name) IS NULL))
        FROM pg_dist_local_group $sql$, {{schemaText}}, names));
    IF (there -> 'group')::integer <> node.groupid THEN
      RAISE 'pgsnow: the Citus node % does not know that it is group %: run citus_activate_node() for it', node.address, node.groupid
        USING ERRCODE = 'PS003';
    ELSIF (there -> 'space')::boolean THEN
      RAISE 'pgsnow: the Citus node % has an ID space of its own, whose IDs can repeat the coordinator''s. Stop its providers, and on that node run DROP TABLE %.space, %.worker CASCADE. Then run ''pgsnow fence'' and ''pgsnow migrate'' on the coordinator',
        node.address, quote_ident({{schemaText}}), quote_ident({{schemaText}}) USING ERRCODE = 'PS003';
    END IF;
    lacking := lacking OR (there -> 'lacking')::boolean;
  END LOOP;
  IF NOT lacking THEN
    RETURN;
  END IF;

  PERFORM pg_sequence_last_value({{literal (print schema ".counter")}}); -- holds off set_worker_range() and retire()
  IF NOT {{schema}}.is_shared() THEN
    PERFORM {{schema}}.run_ddl(format($sql$
      CREATE FUNCTION %1$I.own_next_id(integer) RETURNS bigint LANGUAGE sql VOLATILE RETURN NULL::bigint;
      COMMENT ON FUNCTION %1$I.own_next_id(integer) IS 'Internal. What next_id() does on the coordinator.';
      GRANT EXECUTE ON FUNCTION %1$I.own_next_id(integer) TO PUBLIC;
      ALTER FUNCTION %1$I.own_next_id(integer) OWNER TO %2$s;
      CREATE OR REPLACE FUNCTION %1$I.next_id() RETURNS bigint LANGUAGE sql VOLATILE AS %3$L
    $sql$, {{schemaText}}, {{template "00003_node_owner"}}, {{literal (print "SELECT " schema ".own_next_id(0)")}}));
    PERFORM {{schema}}.define_next_id({{schema}}.next_id_slot() >> 10, {{schema}}.next_id_slot() & 1023);
  END IF;
  FOREACH name IN ARRAY names LOOP
    PERFORM {{schema}}.run_ddl(pg_get_functiondef(name::regprocedure), on_all_nodes => true);
  END LOOP;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.share_functions IS 'Internal. Checks the Citus nodes, and has Citus keep the decoders and next_id() on all of them.';

-- Takes in what node_reset() answered, and forgets the tickets that those nodes had when they were asked.
-- A ticket that was committed since then stays, because its node may have started.
CREATE FUNCTION {{schema}}.record_stops(answers jsonb[], old_tickets uuid[]) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $pgsnow$
DECLARE
  stop record;
BEGIN
  PERFORM pg_sequence_last_value({{literal (print schema ".counter")}}); -- the counter is locked before the tables
  PERFORM {{schema}}.lock_space();
  FOR stop IN SELECT a.* FROM unnest(answers) AS answer, jsonb_to_record(answer) AS a (worker integer, top_ms bigint, copied_top_ms bigint) LOOP
    -- As a rule the worker is out already. It is not if the coordinator was restored to before it was given.
    IF stop.worker IS NOT NULL THEN
      PERFORM {{schema}}.take_out_worker(stop.worker, stop.top_ms);
    END IF;
    -- The coordinator's own worker may have been used there. catch_up() passes over the millisecond in which a copy starts.
    IF stop.worker = {{schema}}.next_id_slot() >> 10 THEN
      PERFORM {{schema}}.advance_counter(stop.top_ms);
    END IF;
    IF stop.copied_top_ms > {{schema}}.now_ms() - 1000 AND (stop.copied_top_ms - ({{.CounterEpoch}})) % {{.CitusStride}} <> 0 THEN
      PERFORM {{schema}}.advance_counter(stop.copied_top_ms);
    END IF;
  END LOOP;
  PERFORM {{schema}}.define_nodes({{schema}}.node_workers(), jsonb_agg(t)) FROM {{schema}}.node_tickets() AS t
    WHERE array_position(old_tickets, t.ticket) IS NULL;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.record_stops IS 'Internal. Records that Citus nodes have stopped, and how far they had minted.';

CREATE FUNCTION {{schema}}.take_out_worker(taken integer, top_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM set_config('pgsnow.own_write', 'on', true);
  WITH dropped AS (DELETE FROM {{schema}}.worker WHERE worker = taken RETURNING reserved_until)
  UPDATE {{schema}}.space -- C6. Any fence covers a mark in the past, and a space that has never minted should not look used.
     SET dropped_until = greatest(dropped_until, top_ms, (SELECT reserved_until FROM dropped WHERE reserved_until >= {{schema}}.now_ms()));
  PERFORM set_config('pgsnow.own_write', 'off', true);
  PERFORM {{schema}}.define_nodes(array_remove({{schema}}.node_workers(), taken) || taken, jsonb_agg(t)) FROM {{schema}}.node_tickets() AS t; -- C1
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.take_out_worker IS 'Internal. Ends the leasing of a worker for good. The caller has called lock_space().';

CREATE FUNCTION {{schema}}.assign_nodes() RETURNS uuid[]
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '60s'
AS $pgsnow$
DECLARE
  node        record;
  report      jsonb;
  waiting     uuid[] := '{}';
  groups      integer[]; -- these four are about the nodes that need a worker
  old_tickets uuid[];
  new_tickets uuid[];
  answers     jsonb[];
  s           {{schema}}.space;
  now_ms      bigint;
  picked      record;
BEGIN
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  PERFORM {{schema}}.read_space(); -- its lock also brings in what the last installer has defined
  IF {{schema}}.is_retired() THEN
    RETURN waiting;
  END IF;
  -- Talk to the nodes first, so that no renewal waits for one.
  FOR node IN SELECT * FROM {{schema}}.citus_nodes() WHERE active LOOP
    report := {{schema}}.ask_node(node.groupid, {{literal (print "SELECT " schema ".node_report()")}});
    IF (report ->> 'ticket')::uuid = node.ticket AND NOT (report -> 'started')::boolean THEN
      waiting := waiting || node.ticket; -- an earlier run got this far
    ELSIF ((report ->> 'ticket')::uuid = node.ticket AND (report ->> 'mints')::boolean) IS NOT TRUE THEN
      groups := groups || node.groupid;
      old_tickets := old_tickets || node.ticket;
      new_tickets := new_tickets || gen_random_uuid();
      answers := answers || {{schema}}.ask_node(node.groupid,
        format('SELECT %I.node_reset(%L)', {{schemaText}}, new_tickets[cardinality(new_tickets)]))::jsonb;
    END IF;
  END LOOP;
  IF groups IS NULL THEN
    RETURN waiting;
  END IF;

  PERFORM {{schema}}.record_stops(answers, old_tickets); -- locks the space, and raises a fence that is due
  PERFORM {{schema}}.refuse_if_retired();
  s := {{schema}}.read_space();
  now_ms := {{schema}}.now_ms();
  FOR i IN 1 .. cardinality(groups) LOOP
    -- It starts as a grant would (C2). Take the worker that can start first, and spare the quick ones if that costs no time.
    SELECT w.worker, start_ms, count(*) OVER () AS free INTO picked
      FROM {{schema}}.worker AS w, {{schema}}.is_quick(w.worker, s.quick_fence) AS quick,
           greatest(w.reserved_until, CASE WHEN quick THEN s.quick_fence ELSE s.fence END, now_ms) AS start_ms
     WHERE {{schema}}.is_free(w, s, now_ms)
     ORDER BY start_ms, quick, w.worker LIMIT 1;
    IF (picked.free >= 2) IS NOT TRUE THEN
      RAISE 'pgsnow: the range %-% has too few free workers to give one to each Citus node: close providers, or have ''pgsnow set-range'' add workers that no other space uses',
        s.first_worker, s.last_worker USING ERRCODE = 'PS003';
    END IF;
    PERFORM {{schema}}.take_out_worker(picked.worker, NULL);
    PERFORM {{schema}}.define_nodes({{schema}}.node_workers(), coalesce(jsonb_agg(t), '[]') ||
        jsonb_build_object('groupid', groups[i], 'ticket', new_tickets[i], 'worker', picked.worker, 'start_ms', picked.start_ms))
       FROM {{schema}}.node_tickets() AS t WHERE t.groupid <> groups[i];
  END LOOP;
  RETURN waiting || new_tickets;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.assign_nodes IS 'Internal. Gives a worker to each Citus node that needs one. Returns the tickets of those that wait to start.';

CREATE FUNCTION {{schema}}.start_nodes(tickets uuid[]) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '60s'
AS $pgsnow$
DECLARE
  latest CONSTANT bigint := (SELECT max(start_ms) FROM {{schema}}.node_tickets() WHERE ticket = ANY (tickets));
BEGIN
  IF NOT tickets <@ ARRAY(SELECT ticket FROM {{schema}}.node_tickets()) THEN
    RAISE 'pgsnow: the Citus nodes were stopped meanwhile, or the coordinator failed over: run ''pgsnow migrate'' again' USING ERRCODE = 'PS003';
  ELSIF latest > {{schema}}.now_ms() + 40000 THEN
    RAISE 'pgsnow: a fence keeps the Citus nodes from minting until %: run ''pgsnow migrate'' again then', {{schema}}.from_ms(latest)
      USING ERRCODE = 'PS003';
  END IF;
  PERFORM pg_sleep((latest + 1 - {{schema}}.now_ms()) / 1000.0); -- C2
  PERFORM {{schema}}.share_rights(tickets);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.start_nodes IS 'Internal. Starts the Citus nodes with these tickets, which the standbys must have, and brings the rights on all nodes up to date.';

CREATE FUNCTION {{schema}}.share_rights(tickets_to_start uuid[] DEFAULT '{}') RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '60s'
AS $pgsnow$
DECLARE
  readers text[];
  minters text[];
  role    regrole;
  node    record;
BEGIN
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  IF NOT EXISTS (SELECT FROM {{schema}}.citus_nodes() WHERE ticket IS NOT NULL) THEN
    RETURN;
  END IF;
  SELECT array_agg(DISTINCT name), coalesce(array_agg(DISTINCT name) FILTER (WHERE mints), '{}') INTO readers, minters
    FROM (SELECT (aclexplode(coalesce(nspacl, acldefault('n', nspowner)))).*, false AS mints FROM pg_namespace WHERE nspname = {{schemaText}}
           UNION ALL
          SELECT (aclexplode(relacl)).*, true FROM pg_class WHERE oid = {{literal (print schema ".counter")}}::regclass) AS acl,
         coalesce(pg_get_userbyid(nullif(grantee, 0))::text, 'public') AS name
   WHERE privilege_type = 'USAGE';

  -- A role that is older than the cluster is not on the nodes. Citus creates it there when it gets a right on a shared function.
  FOR role IN
    SELECT oid FROM pg_roles WHERE rolname = ANY (readers) AND NOT starts_with(rolname, 'pg_')
       AND oid NOT IN (SELECT objid FROM pg_dist_object WHERE classid = 'pg_authid'::regclass)
  LOOP
    PERFORM {{schema}}.run_ddl(format('GRANT EXECUTE ON FUNCTION %I.own_next_id(bigint) TO %s', {{schemaText}}, role), on_all_nodes => true);
  END LOOP;

  FOR node IN SELECT t.* FROM {{schema}}.citus_nodes() AS n JOIN {{schema}}.node_tickets() AS t USING (ticket) WHERE active LOOP
    -- One statement, so that a node never mints with other rights than these.
    PERFORM {{schema}}.ask_node(node.groupid, format('SELECT %I.node_set_rights(%L, %L)', {{schemaText}}, readers, minters) ||
      CASE WHEN node.ticket = ANY (tickets_to_start)
           THEN format(' FROM %I.node_start(%L, %s, %s, %s)', {{schemaText}}, node.ticket, node.groupid, node.worker, node.start_ms) ELSE '' END);
  END LOOP;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.share_rights IS 'Internal. Lets the same roles decode and mint on the Citus nodes as here.';

CREATE FUNCTION {{schema}}.stop_nodes() RETURNS integer
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '60s'
AS $pgsnow$
DECLARE
  tickets uuid[];
  answers jsonb[];
BEGIN
  PERFORM {{schema}}.begin_change();
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  PERFORM {{schema}}.read_space(); -- its lock also brings in what the last installer has defined
  IF NOT {{schema}}.is_shared() THEN
    RETURN 0;
  END IF;
  -- Stop none unless all can be reached. Those without a ticket are stopped too, since a restored coordinator may have forgotten one.
  PERFORM {{schema}}.ask_node(groupid, {{literal (print "SELECT " schema ".node_report()")}}) FROM {{schema}}.citus_nodes();
  SELECT array_agg(ticket), array_agg({{schema}}.ask_node(groupid, {{literal (print "SELECT " schema ".node_reset(NULL)")}})::jsonb)
    INTO tickets, answers FROM {{schema}}.citus_nodes();
  PERFORM {{schema}}.record_stops(answers, tickets);
  RETURN coalesce(cardinality(answers), 0);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.stop_nodes IS 'Stops next_id() on every Citus node but the coordinator, until ''pgsnow migrate'' runs again. Returns how many nodes there are.';
