-- A subscription that lags can bring the old database's rows after this one has begun to
-- grant. These triggers fire only for such rows, and keep invariants 3 and 5.

CREATE FUNCTION {{schema}}.keep_marks() RETURNS trigger
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  IF TG_OP = 'UPDATE' THEN
    NEW.reserved_until := greatest(NEW.reserved_until, OLD.reserved_until);
    NEW.floor := greatest(NEW.floor, OLD.reserved_until); -- nor may the release of the row's holder lower it
    RETURN NEW;
  ELSIF TG_OP = 'DELETE' THEN
    RETURN NULL; -- the row stays, with its mark; outside the range it is never leased
  END IF;
  UPDATE {{schema}}.worker SET reserved_until = NEW.reserved_until, floor = NEW.reserved_until WHERE worker = NEW.worker;
  RETURN CASE WHEN NOT FOUND THEN NEW END;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.keep_marks IS 'Internal. No replicated change lowers or removes a mark.';

CREATE FUNCTION {{schema}}.keep_fences() RETURNS trigger
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  NEW.fence := greatest(NEW.fence, OLD.fence);
  NEW.dropped_until := greatest(NEW.dropped_until, OLD.dropped_until);
  -- Whether this database has quick workers is its own affair: see start_quick_workers().
  NEW.quick_fence := CASE WHEN OLD.quick_fence IS NOT NULL THEN greatest(OLD.quick_fence, coalesce(NEW.quick_fence, NEW.fence)) END;
  RETURN NEW;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.keep_fences IS 'Internal. No replicated change lowers a fence.';

-- A subscriber is upgraded before its publisher, and so has written the row that then arrives.
CREATE FUNCTION {{schema}}.keep_versions() RETURNS trigger
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  RETURN CASE WHEN NOT EXISTS (SELECT FROM {{schema}}.pgsnow_version WHERE id = NEW.id) THEN NEW END;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.keep_versions IS 'Internal. Passes over a replicated version row that is here already.';

-- ENABLE TRIGGER ALL, as after pg_restore --disable-triggers, makes ordinary triggers of them.
-- The conditions keep them idle then, and take_over() enables them properly again.
CREATE TRIGGER keep_marks BEFORE INSERT OR UPDATE OR DELETE ON {{schema}}.worker FOR EACH ROW
  WHEN (current_setting('session_replication_role') = 'replica') EXECUTE FUNCTION {{schema}}.keep_marks();
CREATE TRIGGER keep_fences BEFORE UPDATE ON {{schema}}.space FOR EACH ROW
  WHEN (current_setting('session_replication_role') = 'replica') EXECUTE FUNCTION {{schema}}.keep_fences();
CREATE TRIGGER keep_versions BEFORE INSERT ON {{schema}}.pgsnow_version FOR EACH ROW
  WHEN (current_setting('session_replication_role') = 'replica') EXECUTE FUNCTION {{schema}}.keep_versions();

CREATE FUNCTION {{schema}}.enable_replica_triggers() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  ALTER TABLE {{schema}}.space ENABLE REPLICA TRIGGER keep_fences;
  ALTER TABLE {{schema}}.worker ENABLE REPLICA TRIGGER keep_marks;
  ALTER TABLE {{schema}}.pgsnow_version ENABLE REPLICA TRIGGER keep_versions;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.enable_replica_triggers IS 'Internal. Has our triggers fire for replicated rows.';
SELECT {{schema}}.enable_replica_triggers();
