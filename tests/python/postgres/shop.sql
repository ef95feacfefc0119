CREATE TABLE customers (id text PRIMARY KEY, address text);
CREATE TABLE orders (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer_id text NOT NULL REFERENCES customers,
    status text DEFAULT 'new',
    placed_at timestamptz,
    updated_at timestamptz,
    label text GENERATED ALWAYS AS (upper(status)) STORED
);
CREATE TABLE lines (order_id integer REFERENCES orders, item text, PRIMARY KEY (order_id, item));
CREATE TABLE refunds (
    id serial PRIMARY KEY, order_id integer, customer_id text, amount numeric, paid boolean,
    details jsonb, tags text[], receipt bytea, paid_at timestamptz
);
CREATE TABLE log (line text);
CREATE TABLE "x""; DROP TABLE orders; --" ("select" integer PRIMARY KEY, "a"" = 1, ""b" text);
CREATE SCHEMA billing;
CREATE TABLE billing.invoices (id integer, issued date, PRIMARY KEY (id, issued)) PARTITION BY RANGE (issued);
CREATE TABLE billing.old PARTITION OF billing.invoices FOR VALUES FROM ('2020-01-01') TO ('2026-03-03');
CREATE TABLE billing.new PARTITION OF billing.invoices DEFAULT;

INSERT INTO customers VALUES ('c17', '4 Elm Row'), ('c18', '9 Oak Lane');
INSERT INTO orders (customer_id, status, placed_at) VALUES
    ('c17', 'paid', '2026-03-01 09:00Z'), ('c18', 'paid', '2026-03-02 20:00+09'), ('c17', 'paid', '2026-03-02 08:00-05');
INSERT INTO lines VALUES (1, 'lamp'), (3, 'desk');
INSERT INTO log VALUES ('a'), ('a');
INSERT INTO "x""; DROP TABLE orders; --" VALUES (1, 'one');
INSERT INTO billing.invoices VALUES (1, '2026-01-01'), (2, '2026-04-01');

CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO log VALUES (TG_OP); RETURN NULL; END $$;
CREATE TRIGGER noted AFTER INSERT OR DELETE ON orders FOR EACH ROW EXECUTE FUNCTION note();
