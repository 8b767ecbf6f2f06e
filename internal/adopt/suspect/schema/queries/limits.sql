-- Bounds each read of a user's table.
SELECT set_config('lock_timeout', '250ms', true), set_config('statement_timeout', '5s', true)
