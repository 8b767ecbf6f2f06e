-- +goose Up
-- +goose StatementBegin
{{template "00002_tables.sql" .}}
{{template "00002_grant.sql" .}}
{{template "00002_acquire.sql" .}}
{{template "00002_next_id.sql" .}}
{{template "00002_operate.sql" .}}
{{template "00002_cutover.sql" .}}
{{template "00002_replica.sql" .}}
{{template "00002_rights.sql" .}}
{{template "00002_finish.sql" .}}
-- +goose StatementEnd

-- +goose Down
-- +goose StatementBegin
{{template "00002_remove.sql" .}}
-- +goose StatementEnd
