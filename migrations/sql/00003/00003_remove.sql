-- There is no way back to version 2. This only clears the way for the removal of the whole
-- space, in the same transaction.
SET LOCAL lock_timeout = '2s';
ALTER SEQUENCE {{schema}}.counter NO CYCLE; -- waits for next_id() before holding up any renewal
DO $pgsnow$
BEGIN
  -- The removal goes by the counter, which may have been set back.
  IF {{schema}}.counter_floor() > ((SELECT last_value FROM {{schema}}.counter) >> 22) + ({{.CounterEpoch}})
     AND {{schema}}.counter_floor() >= {{schema}}.now_ms() THEN
    RAISE 'IDs are reserved until %: try again after that time', {{schema}}.from_ms({{schema}}.counter_floor()) USING ERRCODE = 'PS001';
  END IF;
  IF {{schema}}.is_shared() THEN
    PERFORM {{schema}}.refuse_while_nodes_mint();
    DROP FUNCTION {{schema}}.own_next_id(integer);
  END IF;
  CREATE OR REPLACE FUNCTION {{schema}}.is_leasable(worker integer, first_worker integer, last_worker integer) RETURNS boolean
    LANGUAGE sql RETURN false; -- it depends on node_workers()
  EXECUTE 'DROP FUNCTION ' || string_agg(format('%I.%s', {{schemaText}}, name), ', ')
     FROM unnest(ARRAY[{{template "00003_functions"}}]) AS name;
END $pgsnow$;
