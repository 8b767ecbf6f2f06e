-- The length is tested apart, since a pattern that counts takes seven times as long.
CREATE FUNCTION pgsnow_keys.is_prefix(prefix text) RETURNS boolean
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN octet_length(prefix) <= 63 AND prefix COLLATE "C" ~ '^[a-z]([a-z0-9_]*[a-z0-9])?$';

-- Raises the error that says why an ID has no key.
CREATE FUNCTION pgsnow_keys.refuse(prefix text, id bigint) RETURNS void
  LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $body$
BEGIN
  IF NOT pgsnow_keys.is_prefix(prefix) THEN
    RAISE 'the first argument is no prefix: want up to 63 of a-z, 0-9 and _, with a letter first and no _ last, such as ''usr'''
      USING ERRCODE = 'invalid_parameter_value';
  ELSIF id < 0 THEN
    RAISE 'a negative number is no ID, and has no key' USING ERRCODE = 'numeric_value_out_of_range';
  END IF;
  RAISE 'pgsnow_keys has no secrets: run "pgsnow secret --store"' USING ERRCODE = 'object_not_in_prerequisite_state';
END $body$;

-- The second half of a block, which ties a key to its prefix.
CREATE FUNCTION pgsnow_keys.tag(prefix text) RETURNS bytea
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN substr(sha256(decode(prefix, 'escape')), 1, 8);

-- A key's 130 bits are two zeros and one AES block. Here they are after six more zeros, as 17 bytes.
CREATE FUNCTION pgsnow_keys.key_bytes(prefix text, id bigint, secret bytea) RETURNS bytea
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN decode('00', 'hex') || pgsnow_keys.encrypt_block(int8send(id) || pgsnow_keys.tag(prefix), secret);

-- Every two characters of base 32, in order: 00, 01, and so on to zz. A session computes them once.
CREATE FUNCTION pgsnow_keys.digit_pairs() RETURNS bytea
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN (SELECT string_agg(substr(digits, n / 32 + 1, 1) || substr(digits, n % 32 + 1, 1), ''::bytea ORDER BY n)
            FROM CAST('0123456789abcdefghjkmnpqrstvwxyz' AS bytea) AS digits, generate_series(0, 1023) AS n);

-- The two characters for the 10 bits that start at an even bit. Those always lie within two bytes.
CREATE FUNCTION pgsnow_keys.pair(pairs bytea, bytes bytea, at_bit integer) RETURNS bytea
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN substr(pairs, (((get_byte(bytes, at_bit / 8) * 256 + get_byte(bytes, at_bit / 8 + 1)) >> (6 - at_bit % 8)) & 1023) * 2 + 1, 2);

CREATE FUNCTION pgsnow_keys.key_text(prefix text, bytes bytea, pairs bytea) RETURNS text
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN prefix || '_' || encode(
    pgsnow_keys.pair(pairs, bytes, 6) || pgsnow_keys.pair(pairs, bytes, 16) || pgsnow_keys.pair(pairs, bytes, 26) ||
    pgsnow_keys.pair(pairs, bytes, 36) || pgsnow_keys.pair(pairs, bytes, 46) || pgsnow_keys.pair(pairs, bytes, 56) ||
    pgsnow_keys.pair(pairs, bytes, 66) || pgsnow_keys.pair(pairs, bytes, 76) || pgsnow_keys.pair(pairs, bytes, 86) ||
    pgsnow_keys.pair(pairs, bytes, 96) || pgsnow_keys.pair(pairs, bytes, 106) || pgsnow_keys.pair(pairs, bytes, 116) ||
    pgsnow_keys.pair(pairs, bytes, 126), 'escape');

-- This runs for every row of a report. It has one query, and PostgreSQL inlines the functions above.
--
-- It sets no search_path, which would add an eighth to its time. Instead nothing in it depends on
-- the path: every type, function and operator names its schema, and PostgreSQL binds a RETURN body
-- when the function is created. Keep it so.
--
-- Never pass "writer" to a query: any caller can have a query's plan printed, with its values.
CREATE FUNCTION pgsnow_keys.mask(prefix text, id bigint) RETURNS text
  LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SECURITY DEFINER
AS $body$
DECLARE
  writer pg_catalog.bytea;
  bytes  pg_catalog.bytea;
BEGIN
  SELECT secret INTO writer FROM pgsnow_keys.secrets
   WHERE writes AND first_id OPERATOR(pg_catalog.<=) id AND id OPERATOR(pg_catalog.<=) last_id;
  IF writer IS NULL OR NOT pgsnow_keys.is_prefix(prefix) THEN
    PERFORM pgsnow_keys.refuse(prefix, id);
  END IF;
  bytes := pgsnow_keys.key_bytes(prefix, id, writer);
  RETURN pgsnow_keys.key_text(prefix, bytes, pgsnow_keys.digit_pairs());
END $body$;
COMMENT ON FUNCTION pgsnow_keys.mask IS 'The masked key of an ID, as the Go form Masked(prefix, mask) writes it.';
