-- +goose Up
CREATE TABLE {{.Table}} (
    -- The check catches an ID that the application forgot to set: Go sends that as 0.
    id bigint PRIMARY KEY DEFAULT {{.Space}}.next_id() CHECK (id > 0)
);

-- +goose Down
DROP TABLE {{.Table}};
