-- Renewals queue behind these locks, and pg_dump can hold them up for hours. So give up
-- well before a provider's call times out, and before a deadlock would be broken.
SET LOCAL lock_timeout = '500ms';
LOCK {{schema}}.space, {{schema}}.worker IN ACCESS EXCLUSIVE MODE;

ALTER TABLE {{schema}}.space
  ADD COLUMN quick_fence  bigint,
  ADD COLUMN quick_wanted boolean NOT NULL DEFAULT {{not .NoQuickWorkers}};
COMMENT ON COLUMN {{schema}}.space.quick_fence IS 'The fence of the quick workers. NULL until they start; they never end.';
COMMENT ON COLUMN {{schema}}.space.quick_wanted IS 'Whether quick workers may start.';

ALTER TABLE {{schema}}.worker ADD COLUMN bridging boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN {{schema}}.worker.bridging IS 'Whether the current claim is a bridge: a second lease, which covers a gap in the ranges of its holder.';

CREATE OR REPLACE VIEW {{schema}}.worker_status AS
SELECT worker,
       held,
       CASE WHEN held THEN holder_name END AS holder,
       CASE WHEN held THEN {{schema}}.from_ms(held_since) END AS held_since,
       {{schema}}.from_ms(reserved_until) AS reserved_until,
       worker % 4 = 3 AND (SELECT quick_fence IS NOT NULL FROM {{schema}}.space) AS quick,
       held AND bridging AS bridging
  FROM (SELECT *, holder IS NOT NULL AND reserved_until >= (SELECT {{schema}}.now_ms()) AS held
          FROM {{schema}}.worker
         WHERE worker BETWEEN (SELECT first_worker FROM {{schema}}.space) AND (SELECT last_worker - 1 FROM {{schema}}.space)) AS w;

CREATE FUNCTION {{schema}}.refuse_emptied(name text) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  RAISE 'pgsnow: the table %.% is empty: let any restore finish; else, as its owner, run SELECT %.initialize()',
    quote_ident({{schemaText}}), name, quote_ident({{schemaText}}) USING ERRCODE = 'PS002';
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.refuse_emptied IS 'Internal. Raises the error for a table of ours that has lost its rows.';

CREATE FUNCTION {{schema}}.read_space() RETURNS {{schema}}.space
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  s {{schema}}.space;
BEGIN
  SELECT * INTO s FROM {{schema}}.space;
  IF NOT FOUND THEN
    PERFORM {{schema}}.refuse_emptied('space');
  END IF;
  RETURN s;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.read_space IS 'Internal. The row of the table space.';
