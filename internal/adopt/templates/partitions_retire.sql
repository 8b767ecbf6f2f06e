{{comment (printf "Adds a function that retires old partitions of %s, and changes nothing else." .Table.Name)}}

-- +goose Up
{{template "retire function" .}}

-- +goose Down
DROP FUNCTION {{.Retire}};

{{- define "retire function" -}}
-- +goose StatementBegin
CREATE FUNCTION {{.Retire}}(older_than interval, drop_tables boolean DEFAULT false) RETURNS SETOF text
LANGUAGE plpgsql STRICT
SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' SET row_security = off SET lock_timeout = {{duration .LockTimeout}}
AS $$
DECLARE
    child text;
BEGIN
    IF now() - older_than > now() THEN
        RAISE 'older_than is %; give an age, such as ''90 days''', older_than USING ERRCODE = 'invalid_parameter_value';
    END IF;
    LOCK TABLE ONLY {{.Table.Name}} IN SHARE UPDATE EXCLUSIVE MODE; -- callers take turns; queries go on
    FOR child IN
        SELECT name
        FROM (
            -- A serial key tells no time, and the first partition may hold such rows from as
            -- late as the span of the second. So those two are retired together.
            SELECT oid::regclass::text, bound,
                CASE WHEN span LIKE '%(MINVALUE)%' THEN lead(bound) OVER (ORDER BY bound) ELSE bound END
            FROM pg_inherits JOIN pg_class ON oid = inhrelid,
                pg_get_expr(relpartbound, oid) AS span,
                CAST(substring(span FROM 'TO [(]''?([0-9]+)') AS bigint) AS bound
            WHERE inhparent = {{literal .Table.Name}}::regclass AND NOT inhdetachpending
        ) AS partition (name, bound, ends)
        WHERE {{.Space}}.id_time(ends) <= now() - older_than
        ORDER BY bound
    LOOP
        -- This blocks the table until the transaction ends, and fails if a foreign key refers to one of the rows.
        EXECUTE format('ALTER TABLE %s DETACH PARTITION %s', {{literal .Table.Name}}, child);
        IF drop_tables THEN
            EXECUTE format('DROP TABLE %s', child);
        END IF;
        RETURN NEXT child;
    END LOOP;
END $$;
-- +goose StatementEnd
ALTER FUNCTION {{.Retire}} OWNER TO {{.Table.Owner}};
COMMENT ON FUNCTION {{.Retire}} IS 'Detaches, or drops, the partitions whose rows are all older than the given age, and returns their names.';
{{- end}}
