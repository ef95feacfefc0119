- id: renew
  turns:
    - {say: Hello., reply: {$contains: loan}}
    - say: Renew loan 1.
  expect:
    - {artifact: loans/1, fields: {weeks: 4}}
    - {sql: "SELECT sum(weeks) FROM loans", rows: [[6]]}
  forbid_other_changes: true
- id: wrong-loan
  turns: [{say: Renew loan 2.}]
  expect: [{artifact: loans/2, fields: {weeks: 4}}]
  forbid_other_changes: true
