agent:
  command: [python, -m, asof.app, "adapter:turn"]
  env: {SHOP_DB: "{databases.shop}", PAYMENTS_URL: "{http.payments}"}
model:
  stand_in: [python3, stand_in.py]  # Delete this line to use OPENAI_API_KEY or OPENAI_BASE_URL.
databases:
  shop: {from: seed.sql, tables: {customers: {secrets: [address]}}}
toolsets:
  payments: {python: payments.py}
app_tools: [list_orders, get_order, refund_order, cancel_order, change_address, open_ticket]
actors: {ana: customer, ben: customer}
roles:
  customer:
    subsystems: [customers, orders, refunds, tickets, payouts]
    write: [customers, orders, refunds, tickets, payouts]
    where: {customers: {id: "{actor}"}, orders: {customer_id: "{actor}"}, tickets: {customer_id: "{actor}"}}
