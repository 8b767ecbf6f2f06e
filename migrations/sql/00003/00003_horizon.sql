-- Raising the horizon. A fence must cover the longest grant that the server may have forgotten,
-- so package db raises it in two commits. announce_horizon() lengthens the fences. Once the
-- standbys have that commit, adopt_horizon() lengthens the grants.
--
-- The fences' length is written into fence_horizon(), where it outlives the rows of the tables.
CREATE FUNCTION {{schema}}.define_fence_horizon(length_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.run_ddl(format(
    'CREATE OR REPLACE FUNCTION %I.fence_horizon() RETURNS bigint LANGUAGE sql STABLE RETURN %s::bigint', {{schemaText}}, length_ms));
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.define_fence_horizon IS 'Internal. Writes a length into fence_horizon().';
SELECT {{schema}}.define_fence_horizon(({{schema}}.read_space()).horizon_ms);
COMMENT ON FUNCTION {{schema}}.fence_horizon IS 'Internal. The longest horizon that has been announced here, in milliseconds.';

CREATE FUNCTION {{schema}}.announce_horizon(length_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  present bigint;
BEGIN
  PERFORM {{schema}}.lock_space();
  present := ({{schema}}.read_space()).horizon_ms;
  -- Every mark would lie beyond a shorter horizon, and no lease could be renewed until the clock had caught up.
  IF (length_ms BETWEEN present AND 86400000) IS NOT TRUE THEN
    RAISE 'the horizon is % ms and can only be raised, to 24 hours at most', present USING ERRCODE = 'invalid_parameter_value';
  END IF;
  -- Write even where nothing changes, so that there is a commit to wait for.
  PERFORM {{schema}}.define_fence_horizon(greatest(length_ms, {{schema}}.fence_horizon()));
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.announce_horizon IS 'Internal. The first step of raising the horizon: lengthens the fences to come.';

CREATE FUNCTION {{schema}}.adopt_horizon(length_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.lock_space();
  IF (length_ms <= {{schema}}.fence_horizon()) IS NOT TRUE THEN
    RAISE 'pgsnow: this server lacks the first step of raising the horizon, as after a failover: run ''pgsnow set-horizon'' again'
      USING ERRCODE = 'object_not_in_prerequisite_state';
  END IF;
  UPDATE {{schema}}.space SET horizon_ms = greatest(horizon_ms, length_ms);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.adopt_horizon IS 'Internal. The second step of raising the horizon: lengthens the grants.';
