SET LOCAL transaction_read_only = on;
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL lock_timeout = '1s';
SET LOCAL statement_timeout = '20s';
SET LOCAL idle_in_transaction_session_timeout = '2min';
SET LOCAL jit = off;
-- An error, rather than a table that only looks empty.
SET LOCAL row_security = off
