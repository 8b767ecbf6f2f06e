-- An installed pgcrypto stays in its schema. A new one goes where CREATE EXTENSION puts it.
IF NOT EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname = 'pgcrypto') THEN
  CREATE EXTENSION pgcrypto;
END IF;
PERFORM set_config('search_path', 'pg_catalog, pg_temp', true);
SELECT extnamespace::regnamespace INTO pgcrypto FROM pg_extension WHERE extname = 'pgcrypto';

IF to_regnamespace('pgsnow_keys') IS NULL THEN
  CREATE SCHEMA pgsnow_keys;
ELSIF (SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = 'pgsnow_keys') <> current_user THEN
  RAISE 'the schema pgsnow_keys belongs to another role, which could read the secrets: apply this file as that role'
    USING ERRCODE = 'insufficient_privilege';
END IF;

-- It has no CHECK, because the error for a failed one prints the row.
CREATE TABLE pgsnow_keys.secrets (
  entry    integer PRIMARY KEY, -- the place in the list of secrets, from 1
  first_id bigint  NOT NULL,    -- the secret serves the IDs from first_id to last_id
  last_id  bigint  NOT NULL,
  writes   boolean NOT NULL,    -- every secret reads, and the first of those with one start writes
  secret   bytea   NOT NULL
);
COMMENT ON TABLE pgsnow_keys.secrets IS 'The secrets of masked keys. Change them only with "pgsnow secret --store".';

CREATE FUNCTION pgsnow_keys.fingerprints(OUT start bigint, OUT fingerprint bytea) RETURNS SETOF record
  LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $body$
  SELECT first_id, sha256('pgsnow_keys'::bytea || secret) FROM pgsnow_keys.secrets ORDER BY entry
$body$;
COMMENT ON FUNCTION pgsnow_keys.fingerprints IS 'Internal. Lets "pgsnow doctor" compare secrets that it may not read.';

-- PostgreSQL binds these bodies to pgcrypto's functions now, so they follow it to another schema.
EXECUTE format($body$
  CREATE FUNCTION pgsnow_keys.encrypt_block(block bytea, secret bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN %1$s.encrypt(block, secret, 'aes-ecb/pad:none'::text);
  CREATE FUNCTION pgsnow_keys.decrypt_block(block bytea, secret bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN %1$s.decrypt(block, secret, 'aes-ecb/pad:none'::text);
$body$, pgcrypto);
