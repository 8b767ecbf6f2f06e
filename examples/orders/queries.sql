-- Row security keeps every query on orders within the tenant.

-- name: CreateOrg :one
INSERT INTO orgs (id, name) VALUES ($1, $2) RETURNING *;

-- name: CreateOrder :one
INSERT INTO orders (id, org_id, replaces, item, quantity) VALUES ($1, $2, $3, $4, $5) RETURNING *;

-- name: GetOrder :one
SELECT * FROM orders WHERE id = $1;

-- name: GetOrders :many
SELECT * FROM orders WHERE id = ANY(@ids::order_ids) ORDER BY id;

-- name: ListOrders :many
SELECT * FROM orders WHERE id > @after ORDER BY id LIMIT @page_size;
