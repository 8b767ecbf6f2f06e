-- A schema as an adoption leaves it. Only countries has kept its integer key.
CREATE DOMAIN small_id AS integer;
CREATE TABLE countries (id serial PRIMARY KEY, name text);
CREATE TABLE users (
    id bigint PRIMARY KEY DEFAULT pgsnow.next_id(),
    name text, age integer, tags integer[], meta jsonb, bytes bigint,
    country_id bigint REFERENCES countries
);
CREATE TABLE orders (
    id bigint PRIMARY KEY, -- minted in Go
    buyer bigint REFERENCES users, quantity integer, watcher_ids bigint[]
);
CREATE TABLE notes (author bigint, reader bigint, position bigint, legacy integer, body text);
CREATE TABLE "odd { name" ("a ) b" bigint PRIMARY KEY, ":c" integer);
CREATE VIEW buyers AS SELECT buyer AS who, count(*) AS orders FROM orders GROUP BY buyer;
CREATE VIEW short_users AS SELECT id::integer AS short FROM users;
CREATE FUNCTION rank_of(integer) RETURNS integer RETURN 1;
CREATE TABLE history (subject bigint);
CREATE FUNCTION remember() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO history VALUES (OLD.id); RETURN NULL; END$$;
CREATE TRIGGER remember AFTER DELETE ON users FOR EACH ROW EXECUTE FUNCTION remember();
