-- Fails the DDL statement at which the countdown reaches zero.
CREATE SCHEMA sabotage;
CREATE SEQUENCE sabotage.countdown INCREMENT -1 MAXVALUE 1000000 START -1;
CREATE FUNCTION sabotage.strike() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    IF nextval('sabotage.countdown') = 0 THEN
        RAISE 'sabotage';
    END IF;
END $$;
CREATE EVENT TRIGGER sabotage ON ddl_command_end EXECUTE FUNCTION sabotage.strike();
