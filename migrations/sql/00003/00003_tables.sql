-- Renewals queue behind these locks, and pg_dump can hold them up for hours. So give up
-- well before a provider's call times out, and before a deadlock would be broken.
SET LOCAL lock_timeout = '500ms';
SELECT pg_sequence_last_value({{literal (print schema ".counter")}}); -- locks the counter, before the tables
LOCK {{schema}}.space, {{schema}}.worker IN ACCESS EXCLUSIVE MODE;

-- Newer servers refuse to add a column together with its default while a function's body uses the table's row type.
ALTER TABLE {{schema}}.space
  DROP CONSTRAINT IF EXISTS space_horizon_ms_check,
  ADD COLUMN fenced_until bigint;
UPDATE {{schema}}.space SET fenced_until = 0;
ALTER TABLE {{schema}}.space ALTER fenced_until SET DEFAULT 0, ALTER fenced_until SET NOT NULL;
COMMENT ON COLUMN {{schema}}.space.fenced_until IS 'The time last given to fence_until(). reset_fence() lowers no fence below it.';

CREATE OR REPLACE FUNCTION {{schema}}.refuse_emptied(name text) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  RAISE 'pgsnow: the table %.% is empty: let any restore finish; if this is a copy of a database that still grants, follow ''pgsnow doctor''; otherwise, as its owner, run SELECT %.initialize()',
    quote_ident({{schemaText}}), name, quote_ident({{schemaText}}) USING ERRCODE = 'PS002';
END $pgsnow$;
