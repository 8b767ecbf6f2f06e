-- next_id() is one expression with the worker written into it, which the planner inlines. It tests
-- that the value which it has drawn is of this generation and not in the gap, and then that the counter
-- is at most 10 ms behind the clock. Catching up on every tick would double the WAL at low rates.
--
-- Each function that it calls costs about 1% of a single-row insert. So it reads the whole counter as
-- a time, without shifting it first, and leaves all other arithmetic to the planner.
--
-- The worker is added outside the CASE. In an INSERT of values, Citus evaluates an operator whole, but
-- takes a CASE apart: it would run every branch, and send the pieces to a node as SQL that is not valid.
--
-- The names of the counter and of catch_up() start with own, which is 'node_' on a Citus node.
-- The worker is an SQL expression.
CREATE FUNCTION {{schema}}.next_id_body(own text, worker text, generation bigint) RETURNS text
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  RETURN format($sql$
    CASE
      WHEN CASE nextval(%2$L) & (4194304 - {{.CounterSize}})::bigint WHEN %4$s::bigint << 12 THEN
        to_timestamp(currval(%2$L)::float8 * (0.001::float8 / 4194304) + (({{.CounterEpoch}} + 10.5 - %4$s / 1024.0) / 1000)::float8) >= clock_timestamp() END
      {{- if .CounterIsID}}
      THEN currval(%2$L)
      ELSE %1$s() - ((%3$s - %4$s) << 12)
    END + ((%3$s - %4$s) << 12)
      {{- else}}
      THEN (((currval(%2$L) >> 22) + {{.CounterOffset}}) << {{.TimeShift}}) | (currval(%2$L) & 4095)
      ELSE %1$s() - (%3$s::bigint << {{.Layout.SequenceBits}})
    END + (%3$s::bigint << {{.Layout.SequenceBits}})
      {{- end}}
  $sql$, {{literal (print schema ".")}} || own || 'catch_up', {{literal (print schema ".")}} || own || 'counter', worker, generation);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.next_id_body IS 'Internal. The expression that next_id() evaluates.';

CREATE OR REPLACE FUNCTION {{schema}}.define_next_id(worker bigint, generation bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  name text := 'next_id()';
  own  text := worker;
  body text;
BEGIN
  IF {{schema}}.is_shared() THEN -- on Citus, next_id() only calls this function
    name := 'own_next_id(integer)';
    own := format('%I.own_worker(0, %s)', {{schemaText}}, worker);
  END IF;
  IF {{schema}}.is_retired() THEN
    -- The counter's ceiling stops next_id(). This makes it say why. Its language stays, for a statement that began before a change.
    body := format('AS %L', {{literal (print " SELECT " schema ".refuse_if_retired(); SELECT " schema ".catch_up() ")}});
  ELSE
    body := 'RETURN ' || {{schema}}.next_id_body('', own, generation);
  END IF;
  PERFORM {{schema}}.run_ddl(format($sql$
    CREATE OR REPLACE FUNCTION %1$I.next_id_slot() RETURNS bigint LANGUAGE sql STABLE RETURN (%2$s::bigint << 10) | %3$s;
    CREATE OR REPLACE FUNCTION %1$I.%4$s RETURNS bigint LANGUAGE sql VOLATILE %5$s
  $sql$, {{schemaText}}, worker, generation, name, body));
END $pgsnow$;
SELECT {{schema}}.define_next_id({{schema}}.next_id_slot() >> 10, {{schema}}.next_id_slot() & 1023);
