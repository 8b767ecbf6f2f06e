-- name: Decode :one
SELECT pgsnow.id_time(id) AS minted, pgsnow.id_worker(id) AS worker, pgsnow.id_to_crockford(id) AS code FROM events;

-- name: Since :many
SELECT id FROM events WHERE id >= pgsnow.min_id($1);

-- name: Mint :one
SELECT pgsnow.next_id();

-- name: KeyOf :one
SELECT pgsnow_keys.mask('evt', $1);

-- name: ByKey :one
SELECT id FROM events WHERE id = (SELECT pgsnow_keys.unmask('evt', $1));
