-- Whoever calls it again for the same successor gets the same answer.
CREATE OR REPLACE FUNCTION {{schema}}.retire(number integer, successor uuid, successor_name text,
                                  OUT top bigint, OUT quick_top bigint, OUT counter_top bigint,
                                  OUT identity uuid, OUT first integer, OUT last integer)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s'
AS $pgsnow$
DECLARE
  counter CONSTANT regclass := {{literal (print schema ".counter")}};
  s {{schema}}.space;
BEGIN
  ALTER SEQUENCE {{schema}}.counter NO CYCLE; -- waits for the transactions that use next_id()
  PERFORM {{schema}}.lock_space();            -- raises a fence that is due, before it is read
  IF NOT {{schema}}.is_retired() THEN
    PERFORM {{schema}}.counter_top();         -- mends a counter that was set back
    EXECUTE format('ALTER SEQUENCE %s MAXVALUE %s', counter, nextval(counter));
    PERFORM {{schema}}.define_cutover_state(number, NULL, false, successor, successor_name);
    -- The ceiling stops next_id(). This makes it say why. Its language stays, for a statement that began before a change.
    CREATE OR REPLACE FUNCTION {{schema}}.next_id() RETURNS bigint LANGUAGE sql VOLATILE
    AS $pgsnow_retired$ SELECT {{schema}}.refuse_if_retired(); SELECT {{schema}}.catch_up() $pgsnow_retired$;
  ELSIF ({{schema}}.cutover_state()).successor IS DISTINCT FROM successor THEN
    PERFORM {{schema}}.refuse_if_retired();
  END IF;

  s := {{schema}}.read_space();
  SELECT greatest(s.fence, s.dropped_until, max(reserved_until)),
         greatest(coalesce(s.quick_fence, s.fence), s.dropped_until, max(reserved_until) FILTER (WHERE worker % 4 = 3))
    INTO top, quick_top FROM {{schema}}.worker;
  counter_top := ((pg_sequence_parameters(counter)).maximum_value >> 22) + ({{.CounterEpoch}});
  identity := s.identity;
  first := s.first_worker;
  last := s.last_worker;
END $pgsnow$;
