-- Guarding the rows. A subscription that lags, or a copying tool that replays changes as an
-- ordinary session, can bring another database's rows after this one has begun to grant. So
-- triggers keep invariants 3, 5 and 7 against every writer except our own functions.
--
-- Those turn on the setting pgsnow.own_write around each statement that the triggers would alter.
-- They use set_config(), since a SET clause would need a superuser. This stops accidents, not
-- attacks: whoever may write to the tables can turn it on too.
CREATE OR REPLACE FUNCTION {{schema}}.keep_marks() RETURNS trigger
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  IF TG_OP = 'UPDATE' THEN
    NEW.worker := OLD.worker;
    NEW.reserved_until := greatest(NEW.reserved_until, OLD.reserved_until);
    NEW.floor := greatest(NEW.floor, OLD.reserved_until); -- nor may the release of the row's holder lower it
    RETURN NEW;
  ELSIF TG_OP = 'DELETE' THEN
    RETURN NULL; -- the row stays, with its mark; outside the range it is never leased
  END IF;
  UPDATE {{schema}}.worker SET reserved_until = NEW.reserved_until, floor = NEW.reserved_until WHERE worker = NEW.worker;
  RETURN CASE WHEN NOT FOUND THEN NEW END;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.keep_marks IS 'Internal. No other writer lowers or removes a mark.';

CREATE OR REPLACE FUNCTION {{schema}}.keep_fences() RETURNS trigger
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  IF TG_OP = 'INSERT' THEN
    NEW.incarnation := 'restored'; -- so the next grant raises the fence
    RETURN NEW;
  END IF;
  NEW.fence := greatest(NEW.fence, OLD.fence);
  NEW.fenced_until := greatest(NEW.fenced_until, OLD.fenced_until);
  NEW.dropped_until := greatest(NEW.dropped_until, OLD.dropped_until);
  NEW.horizon_ms := greatest(NEW.horizon_ms, OLD.horizon_ms);
  -- Whether this database has quick workers is its own affair: see start_quick_workers().
  NEW.quick_fence := CASE WHEN OLD.quick_fence IS NOT NULL THEN greatest(OLD.quick_fence, coalesce(NEW.quick_fence, NEW.fence)) END;
  RETURN NEW;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.keep_fences IS 'Internal. No other writer lowers a fence or the horizon, and a row that is put back counts as a restore.';

CREATE OR REPLACE TRIGGER keep_marks BEFORE INSERT OR UPDATE OR DELETE ON {{schema}}.worker FOR EACH ROW
  WHEN (current_setting('pgsnow.own_write', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION {{schema}}.keep_marks();
CREATE OR REPLACE TRIGGER keep_fences BEFORE INSERT OR UPDATE ON {{schema}}.space FOR EACH ROW
  WHEN (current_setting('pgsnow.own_write', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION {{schema}}.keep_fences();
CREATE OR REPLACE TRIGGER keep_versions BEFORE INSERT ON {{schema}}.pgsnow_version FOR EACH ROW
  EXECUTE FUNCTION {{schema}}.keep_versions();
ALTER TABLE {{schema}}.worker ENABLE ALWAYS TRIGGER keep_marks;
ALTER TABLE {{schema}}.space ENABLE ALWAYS TRIGGER keep_fences;
ALTER TABLE {{schema}}.pgsnow_version ENABLE ALWAYS TRIGGER keep_versions;

-- A tool that disables triggers and enables them again, as pg_restore --disable-triggers does, leaves
-- them off for subscriptions. fence() and take_over() mend that. The tool may have put old rows back,
-- so this counts as a restore.
CREATE OR REPLACE FUNCTION {{schema}}.enable_replica_triggers() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  guard record;
BEGIN
  FOR guard IN
    SELECT tgrelid::regclass AS guarded, tgname FROM pg_trigger
     WHERE tgfoid IN ({{literal (print schema ".keep_fences")}}::regproc, {{literal (print schema ".keep_marks")}}::regproc, {{literal (print schema ".keep_versions")}}::regproc)
       AND tgenabled <> 'A'
  LOOP
    EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', guard.guarded, guard.tgname);
    UPDATE {{schema}}.space SET incarnation = 'restored';
  END LOOP;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.enable_replica_triggers IS 'Internal. Has our triggers fire for every writer, subscriptions included.';
