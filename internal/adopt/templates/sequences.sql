-- Widens sequences whose columns are bigint already. No table is locked or rewritten.
-- Written by pgsnow from the catalog: write it again if the schema changes before it is applied.
{{- template "notes" .}}

-- +goose Up
SET LOCAL lock_timeout = {{duration .LockTimeout}};
{{.SetNew}}

-- +goose Down
-- This fails once a sequence has passed its old end.
SET LOCAL lock_timeout = {{duration .LockTimeout}};
{{.DropNew}}
