-- How many physical standbys are connected, how many have not stored the WAL up to $1, and
-- how many do not show how far they are.
--
-- Every role sees a sender's name and the position of its slot. The rest needs pg_monitor.
SELECT count(*), count(*) FILTER (WHERE stored < $1::pg_lsn), count(*) FILTER (WHERE stored IS NULL)
  FROM (SELECT coalesce(sender.flush_lsn, slot.restart_lsn) AS stored
          FROM pg_catalog.pg_stat_replication AS sender
          JOIN pg_catalog.pg_stat_activity AS backend USING (pid)
          LEFT JOIN pg_catalog.pg_replication_slots AS slot ON slot.active_pid = sender.pid
         WHERE backend.datid IS NULL -- a logical sender has a database
           -- Archivers and backups take the WAL too, but never replay it, and cannot be promoted.
           -- A role that cannot see that goes by their usual names.
           AND CASE WHEN sender.state IS NOT NULL THEN sender.replay_lsn IS NOT NULL
                    ELSE sender.application_name NOT IN ('pg_receivewal', 'pg_basebackup', 'barman_receive_wal', 'barman_streaming_backup')
               END) AS standbys
