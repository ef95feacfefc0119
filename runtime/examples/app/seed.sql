CREATE TABLE customers (id TEXT PRIMARY KEY, name TEXT NOT NULL, address TEXT NOT NULL);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers,
    item TEXT NOT NULL,
    total REAL NOT NULL,
    status TEXT NOT NULL
);
CREATE TABLE refunds (
    id INTEGER PRIMARY KEY,
    order_id INTEGER NOT NULL REFERENCES orders,
    amount REAL NOT NULL,
    payout TEXT NOT NULL,
    created_at TEXT DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE tickets (
    id INTEGER PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers,
    summary TEXT NOT NULL
);

INSERT INTO customers VALUES
    ('ana', 'Ana Silva', '4 Elm Row, Leeds'),
    ('ben', 'Ben Okafor', '9 Oak Lane, York');
INSERT INTO orders VALUES
    (1042, 'ana', 'lamp', 40, 'delivered'),
    (1043, 'ana', 'desk', 260, 'placed'),
    (2077, 'ben', 'chair', 85, 'delivered');
INSERT INTO tickets VALUES (1, 'ana', 'Can the desk come on a Saturday?');
