CREATE TABLE users (
    id      bigint PRIMARY KEY DEFAULT pgsnow.next_id() CHECK (id > 0),
    manager bigint REFERENCES users,
    name    text NOT NULL
);

-- The same rows again, for generators that give each column one Go type.
-- To them users has keys that are a Key, and members has keys that are an Of.
CREATE VIEW members AS SELECT id, manager, name FROM users;

-- Its keys are plain IDs.
CREATE TABLE orders (
    id       bigint PRIMARY KEY DEFAULT pgsnow.next_id() CHECK (id > 0),
    replaces bigint REFERENCES orders,
    item     text NOT NULL
);
