-- A shop. The blanks are the definition of a key, and the type of a reference to one.
CREATE TABLE customers (
  id         %[1]s PRIMARY KEY,
  email      text NOT NULL UNIQUE,
  name       text NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE products (
  id    %[1]s PRIMARY KEY,
  name  text NOT NULL,
  cents integer NOT NULL
);
CREATE TABLE orders (
  id          %[1]s PRIMARY KEY,
  customer_id %[2]s NOT NULL,
  created_at  timestamptz NOT NULL DEFAULT now(),
  status      text NOT NULL,
  address     text NOT NULL
);
CREATE TABLE order_items (
  id         %[1]s PRIMARY KEY,
  order_id   %[2]s NOT NULL,
  product_id %[2]s NOT NULL,
  quantity   integer NOT NULL,
  cents      integer NOT NULL
);
-- The indexes exist during the load, so that they grow as they would in service.
CREATE INDEX ON orders (customer_id, id);
CREATE INDEX ON order_items (order_id);
CREATE INDEX ON order_items (product_id);
