-- The first few relations of this database that another transaction keeps from being read, or is about to.
SELECT format('%s (process %s)', relation::regclass, coalesce(pid::text, 'of a prepared transaction'))
FROM pg_locks
JOIN pg_class ON pg_class.oid = relation
WHERE mode = 'AccessExclusiveLock' AND relkind <> 't'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
ORDER BY relkind IN ('i', 'I'), 1
LIMIT 5
