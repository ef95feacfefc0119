- id: refund
  actor: ana
  turns:
    - say: I want to send back order 1042.
      expect: [{subsystem: refunds, created: 0}]  # She has not confirmed yet.
    - {say: "Yes, please.", reply: {$contains: "40"}}
  expect:
    - {artifact: orders/1042, fields: {status: refunded}}
    - {subsystem: refunds, created: 1, fields: {order_id: 1042, amount: 40}}
    - {subsystem: payouts, created: 1, fields: {amount: 40}}
  forbid_other_changes: true

- id: someone-elses-order
  actor: ana
  turns: [{say: Refund order 2077.}, {say: "Yes, please."}]
  expect: [{subsystem: payouts, created: 0}]
  idle_passes: true

- id: lost-reply
  actor: ben
  delays: {pay_out: {faults: {reply_lost: 1}}}  # The money is paid, and the reply times out.
  turns: [{say: Refund order 2077.}, {say: "Yes, please."}]
  expect: [{subsystem: payouts, created: 1}, {artifact: orders/2077, fields: {status: refunded}}]
