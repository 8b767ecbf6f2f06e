-- An order with three items, in one round trip. The blanks are the four new keys.
WITH placed AS (
  INSERT INTO orders (id, customer_id, status, address) VALUES (%s, $1, 'placed', $2) RETURNING id
)
INSERT INTO order_items (id, order_id, product_id, quantity, cents)
VALUES (%s, (TABLE placed), $3, 1, 1999), (%s, (TABLE placed), $4, 2, 499), (%s, (TABLE placed), $5, 1, 12900)
RETURNING order_id
