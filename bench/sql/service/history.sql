-- A customer's five latest orders, with their items and products. All three kinds of key sort by age.
SELECT o.id, c.name, p.id, p.name, i.quantity, i.cents
FROM (SELECT id, customer_id FROM orders WHERE customer_id = $1 ORDER BY id DESC LIMIT 5) AS o
JOIN customers AS c ON c.id = o.customer_id
JOIN order_items AS i ON i.order_id = o.id
JOIN products AS p ON p.id = i.product_id
