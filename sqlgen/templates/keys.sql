-- Installs pgsnow_keys.mask() and pgsnow_keys.unmask(). Written by "pgsnow sql keys".
-- This file holds no secret. After you have applied it, run "pgsnow secret --store".

-- +goose Up
-- +goose StatementBegin
-- One block, so that it applies whole under any tool, and sqlc makes no model of the secrets.
DO $pgsnow$
DECLARE
  callers_path CONSTANT text := current_setting('search_path');
  granted      CONSTANT text[] := ARRAY[{{range $i, $role := .}}{{if $i}}, {{end}}{{text $role}}{{end}}]::text[];
  pgcrypto     text;
  statement    text;
  role_name    text;
BEGIN

{{template "keys_tables.sql"}}
{{template "keys_mask.sql"}}
{{template "keys_unmask.sql"}}
{{template "keys_rights.sql"}}
PERFORM set_config('search_path', callers_path, true);
END $pgsnow$;
-- +goose StatementEnd

-- +goose Down
-- This forgets the stored secrets, and leaves pgcrypto. It fails while a view needs the functions.
DROP FUNCTION pgsnow_keys.mask, pgsnow_keys.unmask, pgsnow_keys.fingerprints, pgsnow_keys.is_prefix,
  pgsnow_keys.refuse, pgsnow_keys.tag, pgsnow_keys.key_bytes, pgsnow_keys.digit_pairs, pgsnow_keys.pair,
  pgsnow_keys.key_text, pgsnow_keys.encrypt_block, pgsnow_keys.decrypt_block;
DROP TABLE pgsnow_keys.secrets;
DROP SCHEMA pgsnow_keys;
