-- +goose Up
-- +goose StatementBegin
{{template "00003_tables.sql" .}}
{{template "00003_horizon.sql" .}}
{{template "00003_guards.sql" .}}
{{template "00003_grant.sql" .}}
{{template "00003_acquire.sql" .}}
{{template "00003_counter.sql" .}}
{{template "00003_operate.sql" .}}
{{template "00003_cutover.sql" .}}
{{template "00003_rights.sql" .}}
{{template "00003_finish.sql" .}}
-- +goose StatementEnd

-- +goose Down
-- +goose StatementBegin
{{template "00003_remove.sql" .}}
-- +goose StatementEnd
