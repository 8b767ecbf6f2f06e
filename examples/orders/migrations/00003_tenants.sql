-- +goose Up
CREATE TABLE orgs (
    id   bigint PRIMARY KEY DEFAULT pgsnow.next_id() CHECK (id > 0),
    name text NOT NULL
);

-- Orders that are already there go to one organisation.
INSERT INTO orgs (name) SELECT 'first' WHERE EXISTS (SELECT FROM orders);
ALTER TABLE orders ADD COLUMN org_id bigint REFERENCES orgs;
UPDATE orders SET org_id = (SELECT id FROM orgs);
ALTER TABLE orders ALTER COLUMN org_id SET NOT NULL;

-- A foreign key sees past row security, so this one names the tenant too. The index serves paging.
ALTER TABLE orders ADD UNIQUE (org_id, id);
ALTER TABLE orders DROP CONSTRAINT orders_replaces_fkey;
ALTER TABLE orders ADD CONSTRAINT orders_replaces_fkey FOREIGN KEY (org_id, replaces) REFERENCES orders (org_id, id);

-- sqlc gives a Go type to a parameter that is cast to this.
CREATE DOMAIN order_ids AS bigint[];

-- Row security does not hold for a superuser or a table's owner, so requests take this role.
-- Roles belong to the whole server, where another database may be making it at this moment.
-- +goose StatementBegin
DO $$
BEGIN
    IF to_regrole('orders_tenant') IS NULL THEN
        CREATE ROLE orders_tenant ROLE CURRENT_USER;
    END IF;
EXCEPTION WHEN duplicate_object OR unique_violation THEN
    NULL;
END $$;
-- +goose StatementEnd
GRANT SELECT, INSERT ON orders TO orders_tenant;

ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON orders USING (org_id = current_setting('app.tenant')::bigint);

-- +goose Down
DROP POLICY tenant ON orders;
ALTER TABLE orders DISABLE ROW LEVEL SECURITY;
REVOKE ALL ON orders FROM orders_tenant;
DROP DOMAIN order_ids;
ALTER TABLE orders DROP COLUMN org_id;
ALTER TABLE orders ADD FOREIGN KEY (replaces) REFERENCES orders;
DROP TABLE orgs;
