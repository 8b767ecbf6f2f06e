-- There is no way back to version 1 (invariant 5). This only clears the way for the removal
-- of the whole space, in the same transaction.
SET LOCAL lock_timeout = '2s';
ALTER SEQUENCE {{schema}}.counter NO CYCLE; -- waits for next_id() before holding up any renewal
DROP TRIGGER keep_fences ON {{schema}}.space;
DROP TRIGGER keep_marks ON {{schema}}.worker;
DROP TRIGGER keep_versions ON {{schema}}.pgsnow_version;
DO $pgsnow$
BEGIN
  EXECUTE 'DROP FUNCTION ' || string_agg(format('%I.%s', {{schemaText}}, name), ', ')
     FROM unnest(ARRAY[{{template "00002_functions"}}]) AS name;
END $pgsnow$;
