-- Several keys, with partitions, inheritance, materialized views, functions with SQL bodies and
-- arrays. @key is a key's type and default, @ref the type of what holds one, and @reader another role.
CREATE TABLE drivers (id @key PRIMARY KEY, name text);
CREATE TABLE vans (id @key PRIMARY KEY, driver_id @ref REFERENCES drivers, spare_keys @ref[] CHECK (cardinality(spare_keys) >= 2));
CREATE INDEX ON vans USING gin (spare_keys);

-- A partitioned key, two levels deep, with parts that have names and settings of their own.
CREATE TABLE trips (
    id        @key,
    day       date NOT NULL,
    van_id    @ref NOT NULL REFERENCES vans CHECK (van_id > 0),
    driver_id @ref,
    PRIMARY KEY (day, id)
) PARTITION BY RANGE (day);
CREATE TABLE trips_2026 PARTITION OF trips FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
CREATE TABLE trips_later PARTITION OF trips DEFAULT PARTITION BY RANGE (day);
CREATE TABLE trips_rest PARTITION OF trips_later DEFAULT;
ALTER TABLE trips_2026 ADD FOREIGN KEY (driver_id) REFERENCES drivers;
CREATE TABLE trips_2025 (LIKE trips INCLUDING DEFAULTS INCLUDING CONSTRAINTS, CONSTRAINT old_van FOREIGN KEY (van_id) REFERENCES vans);
ALTER TABLE trips ATTACH PARTITION trips_2025 FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE INDEX by_van ON trips (van_id) WHERE driver_id IS NOT NULL;
CREATE INDEX only_here ON trips_2026 (driver_id);
ALTER INDEX trips_rest_van_id_idx RENAME TO rest_by_van;
ALTER INDEX trips_2026_pkey RENAME TO first_year_key;
ALTER INDEX first_year_key SET (fillfactor = 70);
ALTER TABLE trips_rest REPLICA IDENTITY USING INDEX trips_rest_pkey;
COMMENT ON INDEX by_van IS 'a partitioned index';
COMMENT ON INDEX trips_2026_van_id_idx IS 'a part of it';
CREATE TABLE tolls (day date, trip_id @ref, CONSTRAINT of_trip FOREIGN KEY (day, trip_id) REFERENCES trips);
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER moved AFTER UPDATE OF van_id ON trips FOR EACH ROW EXECUTE FUNCTION pass();
ALTER TABLE trips_2026 DISABLE TRIGGER moved;
CREATE VIEW first_year AS SELECT id, van_id FROM ONLY trips_2026;

CREATE TABLE jobs (id @key PRIMARY KEY, driver_id @ref REFERENCES drivers CHECK (driver_id % 16 >= 0));
CREATE TABLE repairs (van_id @ref REFERENCES vans, FOREIGN KEY (driver_id) REFERENCES drivers, PRIMARY KEY (id)) INHERITS (jobs);

INSERT INTO drivers (id, name) OVERRIDING SYSTEM VALUE VALUES (1, 'Ann'), (2, 'Bo');
INSERT INTO vans OVERRIDING SYSTEM VALUE VALUES (1, 1, '{1,2}'), (2, 2, NULL);
INSERT INTO trips OVERRIDING SYSTEM VALUE VALUES (1, '2026-05-01', 1, 1), (2, '2028-05-01', 2, 2);
INSERT INTO tolls VALUES ('2026-05-01', 1);
INSERT INTO repairs VALUES (7, 1, 2);

CREATE FUNCTION name_of(v vans) RETURNS text STABLE RETURN (SELECT name FROM drivers WHERE id = v.driver_id);
CREATE FUNCTION on_staff(bigint) RETURNS boolean STABLE SET work_mem = '8MB'
BEGIN ATOMIC
    SELECT 'a; -- b $$' AS odd;
    SELECT EXISTS (SELECT FROM drivers WHERE coalesce(id, 0) = $1);
END;
CREATE PROCEDURE retire(van bigint) BEGIN ATOMIC DELETE FROM vans WHERE id = van; END;
ALTER TABLE vans ADD CONSTRAINT staffed CHECK (driver_id IS NULL OR on_staff(driver_id));
REVOKE ALL ON FUNCTION name_of FROM PUBLIC;
GRANT EXECUTE ON FUNCTION name_of TO @reader;
COMMENT ON FUNCTION name_of IS 'a function';

CREATE VIEW crews AS SELECT id, name_of(vans) AS name FROM vans;
CREATE FUNCTION crew_count() RETURNS bigint RETURN (SELECT count(*) FROM crews);
CREATE MATERIALIZED VIEW mileage WITH (fillfactor = 60) AS
    SELECT c.id, c.name, count(t.id) AS trips, crew_count() FROM crews AS c JOIN trips AS t ON t.van_id = c.id GROUP BY c.id, c.name;
CREATE UNIQUE INDEX mileage_key ON mileage (id);
CREATE STATISTICS mileage_spread ON id, trips FROM mileage;
ALTER MATERIALIZED VIEW mileage CLUSTER ON mileage_key, ALTER name SET STORAGE EXTERNAL, ALTER id SET STATISTICS 50;
GRANT SELECT ON mileage TO @reader;
COMMENT ON MATERIALIZED VIEW mileage IS 'a materialized view';
CREATE VIEW busy AS SELECT id FROM mileage WHERE trips > 0;
CREATE MATERIALIZED VIEW busiest AS SELECT max(id) FROM busy;
CREATE MATERIALIZED VIEW unfilled AS SELECT id FROM drivers WITH NO DATA;
