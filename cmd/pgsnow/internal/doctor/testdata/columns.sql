-- Keys that next_id() mints.
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT pgsnow.next_id(), replaces bigint REFERENCES orders, quantity integer);
CREATE TABLE narrow_key (id integer PRIMARY KEY DEFAULT pgsnow.next_id());

CREATE SCHEMA "Odd's";
CREATE TABLE "Odd's"."Line Items" ("Order" smallint REFERENCES orders, order_id integer);

CREATE DOMAIN small_ref AS integer;
CREATE TABLE by_domain (ref small_ref REFERENCES orders);

CREATE TABLE details (order_id bigint PRIMARY KEY REFERENCES orders);
CREATE TABLE indirect (ref integer REFERENCES details);

CREATE TABLE composite (tenant integer, id bigint DEFAULT pgsnow.next_id(), PRIMARY KEY (tenant, id));
CREATE TABLE composite_ref (tenant integer, id integer, FOREIGN KEY (tenant, id) REFERENCES composite);

CREATE TABLE parted (day date, ref integer REFERENCES orders) PARTITION BY RANGE (day);
CREATE TABLE parted_rest PARTITION OF parted DEFAULT;

-- Keys that Go mints.
CREATE TABLE empty (id bigint PRIMARY KEY);
CREATE TABLE categories (id bigint PRIMARY KEY);
INSERT INTO categories VALUES (1), (175928847299117063);
CREATE TABLE overridden (id bigserial PRIMARY KEY);
INSERT INTO overridden VALUES (175928847299117063);

-- Other keys.
CREATE TABLE lookup (id bigint PRIMARY KEY);
INSERT INTO lookup VALUES (1);
CREATE TABLE counted (id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY);
CREATE FUNCTION next_id() RETURNS bigint RETURN 1;
CREATE TABLE namesake (id bigint PRIMARY KEY DEFAULT next_id());

CREATE TABLE refs (
  to_empty      integer REFERENCES empty,
  to_categories integer REFERENCES categories,
  to_overridden integer REFERENCES overridden,
  to_lookup     integer REFERENCES lookup,
  to_namesake   integer REFERENCES namesake,
  order_id      integer REFERENCES counted -- the foreign key overrules the name
);
CREATE TABLE by_name ("orderId" integer, category_id integer, lookup_id integer, empty_id integer, reorder_id integer);
