-- As in Go, no error repeats the key: it could be a plain ID.
CREATE FUNCTION pgsnow_keys.unmask(prefix text, key text) RETURNS bigint
  LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $body$
DECLARE
  bits   varbit := B'';
  digit  text;
  block  bytea;
  plain  bytea;
  reader pgsnow_keys.secrets;
  id     bigint;
BEGIN
  IF NOT pgsnow_keys.is_prefix(prefix) OR NOT EXISTS (SELECT FROM pgsnow_keys.secrets) THEN
    PERFORM pgsnow_keys.refuse(prefix, 0);
  END IF;
  IF octet_length(key) <> octet_length(prefix) + 27 OR NOT starts_with(key COLLATE "C", prefix || '_')
     OR right(key, 26) COLLATE "C" !~ '^[0-7][0-9a-hjkmnp-tv-z]*$' THEN
    RAISE 'invalid key: want %_ and 26 characters of base 32, in lower case', prefix USING ERRCODE = 'invalid_text_representation';
  END IF;

  FOREACH digit IN ARRAY string_to_array(right(key, 26) COLLATE "C", NULL) LOOP
    bits := bits || (strpos('0123456789abcdefghjkmnpqrstvwxyz', digit COLLATE "C") - 1)::bit(5);
  END LOOP;
  block := int8send((bits << 2)::bit(64)::bigint) || int8send((bits << 66)::bit(64)::bigint);

  -- A secret reads only the IDs that it serves, so an old one cannot forge the key of a new row.
  FOR reader IN SELECT * FROM pgsnow_keys.secrets LOOP
    plain := pgsnow_keys.decrypt_block(block, reader.secret);
    id := ('x' || encode(plain, 'hex'))::bit(64)::bigint; -- its first 8 bytes
    IF substr(plain, 9) = pgsnow_keys.tag(prefix) AND id BETWEEN reader.first_id AND reader.last_id THEN
      RETURN id;
    END IF;
  END LOOP;
  RAISE 'invalid key: it starts with %_, but is mistyped or was not made with the stored secrets', prefix
    USING ERRCODE = 'invalid_text_representation';
END $body$;
COMMENT ON FUNCTION pgsnow_keys.unmask IS 'The ID in a masked key. Any other text raises invalid_text_representation.';
