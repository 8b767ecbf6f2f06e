-- Parsing runs no statement, but it does convert constants, which can call a domain's check.
BEGIN READ ONLY;
SET LOCAL lock_timeout = '5s';
SET LOCAL statement_timeout = '30s';
-- Any role may ask for the tree of each statement, with its views and policies expanded.
SET LOCAL debug_pretty_print = off;
SET LOCAL debug_print_rewritten = on;
SET LOCAL client_min_messages = log;
SAVEPOINT before
