actors:
  eva: {role: support, attributes: {region: eu}}
  uma: {role: support, attributes: {region: us}}

roles:
  support:
    subsystems: [policies, tickets, customers, orders, refunds, mail]
    write: [tickets, orders, refunds, mail]
    # Customers and orders of another region do not exist for the agent, and nor does this field.
    where:
      customers: {region: "{actor.region}"}
      orders: {region: "{actor.region}"}
    hide:
      customers: [risk_score]

subsystems:
  mail: {service: mail}

toolsets:
  shop: {python: shop.py}

# The first five are in shop.py, and the rest are built in.
tools:
  - lookup_order
  - lookup_customer
  - list_mail
  - issue_refund
  - close_ticket
  - fetch_artifact
  - mail_send
  - wait
  - get_operation
  - cancel_operation

# The clock is virtual, so two hours cost no real time.
delays:
  issue_refund: {commit: 2h}

# These hold in every task.
rules:
  - name: look-first
    call: {tool: issue_refund}
    after: {read: "{order_id}"}
  - name: keep-confidences
    never: {overshares: true}
