-- Stop any tool but goose, since it has run on from the Up. Only goose drops the line in quotes.
-- +goose StatementBegin
DO $$
DECLARE
    problem CONSTANT text := 'this file is for goose, and another tool would undo it at once: write it with pgsnow sql --format';
BEGIN
    IF '
-- +goose ENVSUB OFF
    ' LIKE '%goose%' THEN
        IF current_setting('application_name') = 'psql' THEN -- it goes on after an error, so end its session
            RAISE WARNING '%', problem;
            PERFORM pg_terminate_backend(pg_backend_pid());
        END IF;
        RAISE '%', problem;
    END IF;
END $$;
-- +goose StatementEnd
