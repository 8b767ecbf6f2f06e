-- What a commit of this role waits for. Without pg_monitor a role sees the name of every
-- standby but not its state, and the waits of its own sessions only.
SELECT current_setting('synchronous_standby_names'),
       current_setting('synchronous_commit') = 'local',
       ARRAY(SELECT application_name FROM pg_stat_replication WHERE coalesce(state, 'streaming') IN ('streaming', 'stopping')),
       ARRAY(SELECT concat(pid, ' ', query_start) FROM pg_stat_activity WHERE wait_event = 'SyncRep')
