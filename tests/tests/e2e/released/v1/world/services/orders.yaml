fields:
  title: {type: string, required: true}
  crates: {type: integer, required: true}
  state: {type: string, default: placed, managed: true, transitions: {placed: [sent], sent: []}}
verbs:
  send:
    description: Send an order off.
    action: update
    set: {state: sent}
    event: order_sent
