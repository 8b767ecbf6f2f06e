SELECT id, customer_id, created_at, status, address FROM orders WHERE id = $1
