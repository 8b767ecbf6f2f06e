-- name: AddUser :one
INSERT INTO users (id, manager, name) VALUES ($1, $2, 'new') RETURNING id;

-- name: UsersOf :many
SELECT id FROM users WHERE manager = $1;

-- name: AddMember :one
INSERT INTO members (id, manager, name) VALUES ($1, $2, 'new') RETURNING id;

-- name: MembersOf :many
SELECT id FROM members WHERE manager = $1;
