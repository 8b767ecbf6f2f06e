SELECT sum(pg_table_size(oid))::float8, sum(pg_indexes_size(oid))::float8, (SELECT count(*) FROM orders), (SELECT count(*) FROM order_items)
FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema::regnamespace
