-- How many physical standbys are connected, how many have not stored the WAL up to $1, and
-- how many do not show. Every role sees the position of a slot; that of a sender needs pg_monitor.
SELECT count(*), count(*) FILTER (WHERE stored < $1::pg_lsn), count(*) FILTER (WHERE stored IS NULL)
  FROM (SELECT coalesce(sender.flush_lsn, slot.restart_lsn) AS stored
          FROM pg_catalog.pg_stat_replication AS sender
          JOIN pg_catalog.pg_stat_activity AS backend USING (pid)
          LEFT JOIN pg_catalog.pg_replication_slots AS slot ON slot.active_pid = sender.pid
         WHERE backend.datid IS NULL -- a logical sender has a database
           AND sender.state IS DISTINCT FROM 'backup') AS standbys
